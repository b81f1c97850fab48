"""What a council's member is told. The shipped personas and councils lie beside these pages."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from string import Template
from typing import NamedTuple

from core.council.graph import TaskGraph
from core.council.handovers import FORMATS
from core.council.personas import Format, Persona
from core.council.runs import Node
from core.council.templates import DECIDE
from core.files.boundary import Boundary
from core.messaging.messages import Capabilities
from core.secrets import redact
from core.text import abridge, headline
from core.text.language import Language

FOLDER = Path(__file__).parent
LONGEST_RECORD = 24_000
_LANGUAGES = {"en": "the language of the question", "zh": "Chinese (简体中文)"}


class Reader(NamedTuple):
    """Where the brief will be read, and in what language."""

    contract: str
    limits: Capabilities | None
    language: Language


@cache
def pages() -> Mapping[str, str]:
    return {path.stem: path.read_text(encoding="utf-8").strip() for path in FOLDER.glob("*.md")}


def instruct(
    pages: Mapping[str, str],
    reader: Reader,
    graph: TaskGraph,
    node: Node,
    boundary: Boundary | None,
) -> tuple[str, str]:
    """The system message and the task. `boundary` is None for a member without tools."""
    step, persona = graph.setup.steps[node.step], graph.setup.personas[node.member]
    assert step.output
    duty = {"review": "gate", "ballot": "ballot"}[step.output] if step.id == DECIDE else step.role
    names = {"name": persona.name, "id": persona.id, "role": step.role, "step": step.id}
    system = [
        Template(pages["member"]).substitute(names),
        _headed("Who you are", persona.text),
        _headed("Your part", f"{pages[duty]}\n{step.instructions}".strip()),
        _headed("Files", _folders(graph, boundary)) if boundary else "",
        _headed("Where the summary is read", _surface(reader)) if step.output == "brief" else "",
        _headed(f"Hand-over: {step.output}", f"{pages['handover']}\n{_schema(step.output)}"),
    ]
    task = [
        _headed("The question", graph.run.question),
        _headed("Background", graph.setup.background),
        _headed("The members", _members(graph)) if step.output == "plan" else "",
        _headed("Open seats", _openings(pages, graph, node)),
        _headed("This is a rework", _rework(graph)),
        *(_record(graph, other) for other in graph.inputs(node)),
        _headed("The options", _options(graph)) if step.output == "ballot" else "",
        Template(pages["now"]).substitute(names, language=_LANGUAGES[reader.language]),
    ]
    return redact("\n\n".join(filter(None, system))), redact("\n\n".join(filter(None, task)))


def _headed(heading: str, text: str) -> str:
    return text and f"# {heading}\n{text}"


@cache
def _schema(format: Format) -> str:
    return json.dumps(FORMATS[format].model_json_schema(), separators=(",", ":"))


def _folders(graph: TaskGraph, boundary: Boundary) -> str:
    lines = [f"You can read {' and '.join(map(str, boundary.roots))}."]
    lines.append(f"The quest's folder is {boundary.folder}.")
    lines.append(f"Relative paths start in {boundary.cwd}.")
    if (boundary.worktree or "").startswith(f"{graph.folder}/"):
        lines.append("That folder is your own, and the only place where you may change anything.")
    return " ".join(lines)


def _surface(reader: Reader) -> str:
    lines = [reader.contract, "That is for `summary` alone, and you have no tools."]
    lines.append("The gateway attaches the full brief, and adds your recommendation and options.")
    if limits := reader.limits:
        style = "Markdown works." if limits.markdown else "Use plain text."
        lines.append(
            f"Keep the summary under {min(600, limits.max_chars // 2)} characters. {style}"
        )
    return "\n".join(filter(None, lines))


def _members(graph: TaskGraph) -> str:
    personas, seats = graph.setup.personas, graph.setup.seats
    return "\n".join(f"- {s.member}, {s.role}: {_profile(personas[s.member])}" for s in seats)


def _openings(pages: Mapping[str, str], graph: TaskGraph, node: Node) -> str:
    if not (openings := graph.openings(node).values()):
        return ""
    seats = (
        f"The seat of {each.member} can go to: {', '.join(each.candidates)}" for each in openings
    )
    able = dict.fromkeys(id for each in openings for id in each.candidates)
    profiles = (f"- {id}: {_profile(graph.setup.personas[id])}" for id in able)
    return "\n".join([pages["invitations"], *seats, *profiles])


def _profile(persona: Persona) -> str:
    """Many personas have only a name and a text."""
    labels = ", ".join([*persona.team.capabilities, *persona.tags])
    parts = persona.name, persona.description, labels, persona.text
    return headline("; ".join(filter(None, parts)), 300)


def _rework(graph: TaskGraph) -> str:
    if graph.run.round < 2 or (brief := graph.brief(graph.run.round - 1)) is None:
        return ""
    earlier = brief.model_dump_json(exclude={"provenance"})
    return f"The last brief was: {earlier}\nWhy it came back: {graph.run.feedback}"


def _record(graph: TaskGraph, node: Node) -> str:
    if node.output is None:
        return _headed(f"Nothing from {node.member} ({node.role})", f"The reason: {node.error}")
    text = abridge(json.dumps(node.output, ensure_ascii=False), LONGEST_RECORD)
    if node.output.get("files"):
        text += f"\nIts folder is {graph.folder_of(node)}, inside the quest's folder."
    return _headed(f"{node.artifact}: {graph.format(node)} by {node.member}", text)


def _options(graph: TaskGraph) -> str:
    options = brief.options if (brief := graph.brief()) else []
    return "\n".join(f"{number}. {each.action}" for number, each in enumerate(options, 1))
