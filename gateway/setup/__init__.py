"""The wizard behind `questgate setup`: a model, the connectors, and a first message."""
