"""Memory: Markdown cards, kept for one quest or for all the quests of one person."""

from typing import Literal

Kind = Literal["papers", "ideas", "decisions", "episodes", "knowledge", "templates"]
Scope = Literal["quest", "global"]

FOLDER = "memory"
REQUIREMENTS = f"{FOLDER}/knowledge/active-user-requirements.md"  # Joins every prompt.
