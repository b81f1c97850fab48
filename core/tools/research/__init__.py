from core.tools.tool import Tool

TOOLS: tuple[type[Tool], ...] = ()


def for_stage(stage: str | None) -> tuple[type[Tool], ...]:
    return TOOLS
