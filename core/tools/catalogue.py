"""Which tools there are, and who is offered them."""

from core.tools.files import Edit, Read, Write
from core.tools.interact import CompleteQuest, Interact
from core.tools.shell import Bash, BashExec
from core.tools.tool import Tool

# An outside agent brings its own file tools and shell.
WORKBENCH: tuple[type[Tool], ...] = (Read, Write, Edit, Bash)
SHARED: tuple[type[Tool], ...] = (BashExec, Interact, CompleteQuest)
