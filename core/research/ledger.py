"""Reads and writes a quest's records. The agent can change these files, so none is trusted."""

import contextlib
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from core.errors import Refusal
from core.files.boundary import Boundary
from core.research.records import (
    Campaign,
    Idea,
    Measured,
    Note,
    Outline,
    Record,
    ResearchState,
    Result,
    is_name,
)
from core.secrets import scrub
from core.text import headline
from core.text.language import Phrase

R = TypeVar("R", bound=Record)

STATE = "research.json"
RUNS, CAMPAIGNS, IDEAS = "experiments/main", "experiments/analysis", "ideas"
OUTLINES, LITERATURE = "paper/outlines", "literature/arxiv"
METRIC_CONTRACT = "metric_contract.json"  # In a baseline's folder.

MOST_EVENTS, MOST_DECISIONS = 8, 5  # That the state remembers.
_LARGEST = 1 << 20

DAMAGED = Phrase(
    "{path} is damaged ({problem}). Correct it, or restore it from git.",
    "{path} 已损坏（{problem}）。请修正，或从 git 中恢复。",
)


class Ledger:
    """Every method blocks."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.files = folder, Boundary(folder)
        self._records: dict[str, tuple[tuple[int, ...], str]] = {}  # By path, with a stamp.

    @cached_property
    def state(self) -> ResearchState:
        return self.read(ResearchState, STATE) or ResearchState()

    def run(self, run_id: str) -> Result | None:
        return self._named(Result, f"{RUNS}/{run_id}/RESULT.json", run_id)

    def slice(self, campaign_id: str, slice_id: str) -> Result | None:
        path = f"{CAMPAIGNS}/{campaign_id}/{slice_id}/RESULT.json"
        return self._named(Result, path, campaign_id, slice_id)

    def result(self, result_id: str) -> Result | None:
        """A run, or CAMPAIGN/SLICE."""
        campaign_id, slash, slice_id = result_id.partition("/")
        return self.slice(campaign_id, slice_id) if slash else self.run(result_id)

    def results(self) -> list[Result]:
        """Every run in order, and then every slice, retracted or not."""
        runs = sorted(filter(None, map(self.run, self.names(RUNS))), key=lambda run: run.number)
        campaigns = filter(None, map(self.campaign, self.names(CAMPAIGNS)))
        slices = (self.slice(each.id, piece.id) for each in campaigns for piece in each.slices)
        return [*runs, *filter(None, slices)]

    def measurements(self, control: str) -> dict[str, Measured]:
        record = self.state.baseline if control == "baseline" else self.result(control)
        return record.measurements if record else {}

    def campaign(self, campaign_id: str) -> Campaign | None:
        return self._named(Campaign, f"{CAMPAIGNS}/{campaign_id}/campaign.json", campaign_id)

    def idea(self, idea_id: str) -> Idea | None:
        return self._named(Idea, f"{IDEAS}/{idea_id}/idea.json", idea_id)

    def outline(self, outline_id: str) -> Outline | None:
        return self._named(Outline, f"{OUTLINES}/{outline_id}.json", outline_id)

    def note(self, note_id: str) -> Note | None:
        kind = note_id.partition("-")[0]
        return self._named(Note, note_path(note_id), kind, note_id)

    def last_run(self) -> Result | None:
        return self.run(self.state.runs[-1]) if self.state.runs else None

    def run_of(self, branch: str) -> Result | None:
        """The run that this branch marks, or else the current idea's latest, or else the latest."""
        state = self.state
        if branch.startswith("run/") and (run := self.run(branch.removeprefix("run/"))):
            return None if run.retracted else run
        runs = filter(None, map(self.run, [*reversed(state.runs), state.best_run]))
        return next((run for run in runs if run.idea == state.idea), None) or self.last_run()

    def has(self, path: str | Path) -> bool:
        return self.files.resolve(path).is_file()

    def names(self, folder: str) -> list[str]:
        path = self.files.resolve(folder)
        names = os.listdir(path) if path.is_dir() else []  # noqa: PTH208
        return sorted(names, key=lambda name: (len(name), name))  # So that 10 follows 9.

    def text(self, path: str, most: int = _LARGEST) -> str:
        return self._text(path, most) if self.has(path) else ""

    def read(self, shape: type[R], path: str) -> R | None:
        if (text := self._record(path)) is None:
            return None
        try:
            return shape.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            problem = " ".join([*map(str, first["loc"]), first["msg"]])
            raise Refusal(DAMAGED(path=path, problem=problem)) from None

    def write(self, path: str, content: Record | str) -> None:
        text = content if isinstance(content, str) else content.model_dump_json(indent=2)
        if len(data := scrub(text).encode() + b"\n") > _LARGEST:
            raise Refusal(f"{path} would pass 1 MB. Keep bulky material in a file of its own.")
        self._records.pop(path, None)
        self.files.write(path, data)

    def next_id(self, kind: str) -> str:
        self.state.counts[kind] = number = self.state.counts.get(kind, 0) + 1
        return f"{kind}-{number}"

    def add_note(self, kind: str, summary: str, paths: Iterable[str] = (), **details: str) -> str:
        note = Note(
            id=self.next_id(kind),
            summary=summary,
            at=datetime.now(UTC).isoformat(timespec="seconds"),
            details={key: value for key, value in details.items() if value},
            paths=list(paths),
        )
        self.write(note_path(note.id), note)
        if kind == "decision":
            line = headline(f"{summary} ({details['reason']})", 200)
            self.state.decisions = [*self.state.decisions, line][-MOST_DECISIONS:]
        return note.id

    def remember(self, event: str) -> None:
        self.state.recent = [*self.state.recent, headline(event, 110)][-MOST_EVENTS:]

    def _text(self, path: str, most: int) -> str:
        with self.files.open(path) as file:
            return file.read(most).decode("utf-8-sig", "replace")

    def _record(self, path: str) -> str | None:
        """One call goes through the records several times, and opening one safely is slow."""
        stamp: tuple[int, ...] = ()
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(f"{self.folder}/{path}")  # noqa: PTH116
            stamp = (status.st_ino, status.st_ctime_ns, status.st_size)
        if not stamp or path not in self._records or self._records[path][0] != stamp:
            if not self.has(path):
                return None
            self._records[path] = stamp, self._text(path, _LARGEST)
        return self._records[path][1]

    def _named(self, shape: type[R], path: str, *names: str) -> R | None:
        """Nothing is read unless the names that make up the path are plain ones."""
        return self.read(shape, path) if all(map(is_name, names)) else None


def primary_metric(folder: Path) -> str:
    """The name of the metric that a quest is judged by, once it has a baseline."""
    try:
        baseline = Ledger(folder).state.baseline
    except (Refusal, OSError):
        return ""
    return baseline.metrics[0].name if baseline else ""


def result_folder(result_id: str) -> str:
    return f"{CAMPAIGNS if '/' in result_id else RUNS}/{result_id}"


def note_path(note_id: str) -> str:
    return f"artifacts/{note_id.partition('-')[0]}s/{note_id}.json"


def paper_path(paper_id: str) -> str:
    return f"{LITERATURE}/{paper_id.replace('/', '_')}.md"
