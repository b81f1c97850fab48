"""Following the logs of running jobs: progress, metrics and alerts, all without a model."""
