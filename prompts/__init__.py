"""The words that an agent is given, and the builder that lays them out."""
