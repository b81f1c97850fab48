"""Scheduled looks at quests whose jobs are running."""

from core.watch.settings import PatrolSettings
from gateway.patrol.patrols import Patrols

__all__ = ["PatrolSettings", "Patrols"]
