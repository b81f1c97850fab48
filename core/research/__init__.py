"""What a research quest keeps: its contract, records, baselines and git repository."""
