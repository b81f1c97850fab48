"""Which tools there are, and who is offered them."""

from collections.abc import Iterable
from functools import cache, lru_cache

from core.quests.quests import Quest
from core.research import tools as research
from core.tools import memory
from core.tools.access import RequestAccess
from core.tools.files import Edit, Read, Write
from core.tools.interact import CompleteQuest, Interact
from core.tools.metrics import JobMetrics
from core.tools.shell import Bash, BashExec
from core.tools.skills import LoadSkill
from core.tools.tool import Tool

Tools = tuple[type[Tool], ...]

# An outside agent brings its own file tools and shell.
FILES_AND_SHELL: Tools = (Read, Write, Edit, Bash)
_ESSENTIAL: Tools = (BashExec, JobMetrics, Interact, CompleteQuest)
SHARED: Tools = (*_ESSENTIAL, *memory.TOOLS, LoadSkill, RequestAccess)
FOR_REVIEW: Tools = FILES_AND_SHELL + _ESSENTIAL


@cache
def by_name() -> dict[str, type[Tool]]:
    """Every tool. The ones that a plain chat does without are imported only now."""
    from core.council.tool import AskCouncil

    tools: Tools = (*FILES_AND_SHELL, *SHARED, *research.every(), AskCouncil)
    return {tool.name: tool for tool in tools}


def offered(quest: Quest, unlocked: Iterable[str] = ()) -> Tools:
    """What the built-in agent gets: the tools of its quest's kind, and what skills unlock."""
    return _offered(bool(quest.stage), frozenset(unlocked))


@lru_cache(maxsize=64)
def _offered(is_research: bool, unlocked: frozenset[str]) -> Tools:
    from core.council.tool import AskCouncil  # An idle gateway does without it.

    tools: Tools = (*FILES_AND_SHELL, *SHARED, AskCouncil)
    if is_research:
        tools += tuple(research.every())
    tools += tuple(tool for name in sorted(unlocked) if (tool := by_name().get(name)))
    return tuple(dict.fromkeys(tools))
