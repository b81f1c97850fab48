"""The process: it wires connectors, prompts and the core together, and serves HTTP."""
