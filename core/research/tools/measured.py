"""What the tools that record numbers share."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Annotated

from pydantic import Field, PrivateAttr

from core.errors import Refusal
from core.research import matching, measuring
from core.research.folder import ResearchFolder
from core.research.records import Direction, Given, Measured
from core.research.result_files import Found
from core.research.tools.base import ResearchAction
from core.text.language import join
from core.tools.tool import ToolContext
from core.watch import loading
from core.watch.comparison import DEFAULTS, OUTCOMES

Jobs = Annotated[list[int | str], Field(max_length=100)]


class MeasuredAction(ResearchAction):
    jobs: Jobs = Field([], description="Ended jobs to read by seed: 7, 7-9 or s1")
    evidence_paths: list[str] = Field([], description="Files that hold the numbers you give")
    derivations: dict[str, str] = Field({}, description="By metric, for one that is in no file")

    _unread: list[loading.Unread] = PrivateAttr([])
    _settings: dict[str, dict[str, Measured]] = PrivateAttr({})  # Where the jobs had several.
    _chosen_by: str = PrivateAttr("")

    async def run(self, context: ToolContext) -> str:
        self._unread = await find_jobs(context, self.jobs)
        return await super().run(context)

    @property
    def commands(self) -> list[str]:
        return [f"#{job.id}: {job.command}" for job, *_ in self._unread]

    @property
    def job_ids(self) -> list[int]:
        return [job.id for job, *_ in self._unread]

    def measure(
        self,
        research: ResearchFolder,
        given: Mapping[str, Given],
        names: Sequence[str],
        directions: Mapping[str, Direction],
        paths: Sequence[str],
        control: Mapping[str, Measured],
        arm: matching.Arm,
    ) -> dict[str, Measured]:
        """Read `names` from the jobs, and hold what is given to the jobs or else to the files."""
        read: dict[str, Measured] = {}
        if self._unread:
            wanted = list(dict.fromkeys([*names, *given]))
            read, table = measuring.from_jobs(self._unread, wanted, directions, control)
            self._chosen_by = table.names[0] if table.names[0] != next(iter(read), "") else ""
            rows = measuring.settings(table)
            self._settings = {
                join([row.label or DEFAULTS, f"#{row.ids}", OUTCOMES[row.outcome]], " ").en: {
                    name: measuring.of_row(table, row, name)
                    for name in filter(None, [*read, self._chosen_by])
                    if row in table.ranked and measuring.is_sound(row, name)
                }
                for row in (rows if rows[1:] else ())
            }
        elif given and not paths and given.keys() - self.derivations.keys():
            raise Refusal("Name the evidence_paths that hold these numbers, or the jobs.")
        of_jobs = [
            Found((name,), value, seed)
            for name, each in read.items()
            for seed, value in zip(each.seed_ids or map(str, count(1)), each.seeds, strict=False)
        ]
        restated = matching.check(
            {n: given[n] for n in given if n in read}, of_jobs, self.derivations
        )
        rest = {name: given[name] for name in given if name not in read}
        found = measuring.read(research.boundary, paths) if rest else []
        values = read | {name: each for name, each in restated.items() if each.derivation}
        values |= matching.check(rest, found, self.derivations, arm)
        for name in measuring.in_other_units(values, control):
            if not self.derivations.get(name, "").strip():
                raise Refusal(
                    f"{name} is {values[name].mean:g} here and {control[name].mean:g} in the "
                    "control, like a percentage beside a fraction. Give it in the control's unit, "
                    "and say how in `derivations`. If the units do agree, say that there."
                )
        return values


async def find_jobs(context: ToolContext, given: Jobs) -> list[loading.Unread]:
    home, words = context.services.home, [str(each) for each in given]
    return await context.run(measuring.find_jobs, home, context.quest.id, words) if words else []
