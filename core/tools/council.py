from core.tools.tool import Tool

TOOLS: tuple[type[Tool], ...] = ()
