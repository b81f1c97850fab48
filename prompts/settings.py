"""The `[prompts]` table."""

from core.settings import Section

LATEST = "latest"


class PromptSettings(Section):
    version: str = LATEST  # Or a release number, or a backup's id.
