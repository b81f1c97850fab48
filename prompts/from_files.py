"""Reads what a prompt takes from disk: skills, documents, research records and memory."""

import codecs
import os
from collections.abc import Collection
from pathlib import Path

from core import memory
from core.errors import Refusal
from core.files.boundary import Boundary
from core.files.home import Home
from core.quests.quests import Quest
from core.skills.library import Library, Skill, SkillSet
from core.text import headline, not_utf8
from core.tools.skills import instructions
from prompts.blocks import BUDGETS, cut
from prompts.context import FileTexts

DOCUMENTS = {"brief.md": 1800, "plan.md": 3000, "status.md": 1400, "SUMMARY.md": 1400}  # Bytes.
MOST_CARDS = 6
_SIGNS = (*DOCUMENTS, memory.FOLDER)


def has_any(home: Home, library: Library, quest: Quest) -> bool:
    """Whether there is anything to read. It opens no file, so it needs no thread."""
    folder = f"{home.path}/quests/{quest.id}"  # Every turn asks, and a `Path` is slow to make.
    return bool(
        quest.stage
        or quest.skill
        or library.has_custom(quest.person_id)
        or os.access(f"{home.path}/people/{quest.person_id}/{memory.FOLDER}", os.F_OK)
        or (
            os.access(folder, os.F_OK)
            and any(os.access(f"{folder}/{name}", os.F_OK) for name in _SIGNS)
        )
    )


def active_skills(available: SkillSet, quest: Quest, connectors: Collection[str]) -> list[Skill]:
    """The chosen skill, or else the stage's own, and then those whose conditions are met."""
    own = available.skills.get(quest.skill or "") or available.skills.get(quest.stage or "")
    others = (
        each for each in available.skills.values() if each.name not in (quest.stage, quest.skill)
    )
    triggered = [each for each in others if each.is_triggered(quest.stage, connectors)]
    return [own, *triggered] if own else triggered


def skill_list(library: Library, available: SkillSet | None) -> str:
    """A built-in skill's name says enough. A person's own needs its description to be found."""
    if available is None:
        return ", ".join(library.built_in_names)
    names = [
        name
        if each.folder.parent == library.built_in
        else f"{name} ({headline(each.description, 200)})"
        for name, each in available.skills.items()
    ]
    return cut(", ".join(names), 2200, "`skill` without a name")


def read(home: Home, quest: Quest, listed: str, skills: list[Skill], *, lean: bool) -> FileTexts:
    """Does blocking I/O. A `lean` prompt is for a routine look at a job, which needs little."""
    from core.memory.memory import Memory

    cards, folder = Memory(home, quest), home.quest(quest.id)
    rules = [card for card in cards.requirements() if card.body]
    share = (BUDGETS["requirements"] - 100) // max(1, len(rules))
    texts = (cut(rule.body, share, f"`memory_read` of {rule.id}") for rule in rules)
    files = FileTexts(listed, requirements="\n".join(texts))
    if lean:
        documents = (_document(folder, name) for name in ("plan.md", "status.md"))
        notes = (quest.contract or {}).get("notes")
        return files._replace(
            documents="\n\n".join(filter(None, documents)),
            delivery_policy=f"The user's notes: {notes}" if notes else "",
        )
    if quest.stage:
        from core.research.briefing import snapshot

        files = files._replace(**snapshot(quest, quest.boundary(home))._asdict())
    favoured = cards.priority(MOST_CARDS)
    share = BUDGETS["skill"] // max(1, len(skills)) - 2
    return files._replace(
        skills="\n\n".join(
            cut(instructions(each, folder), share, f"`skill` with the name {each.name}")
            for each in skills
        ),
        documents="\n\n".join(filter(None, (_document(folder, name) for name in DOCUMENTS))),
        memory="\n".join(map(str, favoured)),
        memory_cues="; ".join(headline(card.title, 60) for card in favoured[:3]),
    )


def _document(folder: Path, name: str) -> str:
    if not os.path.lexists(folder / name):
        return ""
    try:
        with Boundary(folder).open(name) as file:
            # Incremental, since the read may end inside a letter.
            text = codecs.getincrementaldecoder("utf-8-sig")().decode(
                file.read(2 * DOCUMENTS[name])
            )
    except UnicodeDecodeError:
        text = f"[{not_utf8(str(folder / name))}]"
    except (Refusal, OSError) as error:
        text = f"[It cannot be read: {error}]"
    if "\0" in text:
        text = f"[{not_utf8(str(folder / name))}]"
    text = cut(text.replace("\r\n", "\n").strip(), DOCUMENTS[name], str(folder / name))
    return text and f"<{name}>\n{text}\n</{name}>"
