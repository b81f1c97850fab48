"""Skills: instructions for one kind of work, kept as Agent Skills folders."""
