"""Scheduled looks at quests whose jobs are running."""

from gateway.patrol.patrols import Patrols, PatrolSettings

__all__ = ["PatrolSettings", "Patrols"]
