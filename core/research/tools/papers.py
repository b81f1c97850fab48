"""Outlines, and the bundle in which a paper is handed over."""

from typing import Literal

from pydantic import Field

from core.errors import Refusal
from core.research import bundle, evidence, prose, results
from core.research.folder import ResearchFolder
from core.research.ledger import OUTLINES
from core.research.prose import Written
from core.research.records import Claim, Name, Outcome, Outline, bullets, page
from core.research.tools.base import ResearchAction, ResearchQuery
from core.text.language import Phrase, join

MOST_FLAGGED = 40

UNSUPPORTED = Phrase(
    "No record supports these numbers in it: {numbers}", "文中这些数字没有记录支持：{numbers}"
)
EXPLAINED = Phrase(
    "These are in no record, and the claim map says how they were derived: {numbers}",
    "这些数字不在记录中，推导方式见论断证据表：{numbers}",
)
READY = {
    "draft_checkpoint": Phrase("A draft is saved: {title}", "草稿已保存：{title}"),
    "review_package": Phrase("Ready for review: {title}", "论文可以审阅了：{title}"),
    "submission_package": Phrase("Ready to submit: {title}", "论文可以投稿了：{title}"),
}
GO_ON = {
    "review_package": Phrase("Go on to its review", "继续，开始审阅"),
    "submission_package": Phrase("Go on to closing", "继续，开始收尾"),
}
REVISE = Phrase("Revise it first", "先修改")


class SubmitPaperOutline(ResearchAction):
    """Save an outline with its claim-evidence map. select makes it the paper's and moves you to
    the paper branch; revise changes the fields given, by default in the selected one."""

    name = "artifact_submit_paper_outline"

    mode: Literal["candidate", "select", "revise"] = "candidate"
    outline_id: Name | None = None
    title: str = ""
    story: str = ""
    sections: list[str] = Field([])
    claims: list[Claim] = Field([], max_length=40, description="All that the paper asserts")

    def act(self, research: ResearchFolder) -> Outcome:
        state, outline = research.state, self._outline(research)
        outcome = Outcome(text=f"Saved {outline.id}.", commit=f"{outline.id}: {outline.title}")
        if self.mode != "candidate":
            if not state.paper_branch:
                branch = f"paper/{state.runs[-1] if state.runs else 'draft'}"
                research.repository.fork(branch, research.save_work().head, outcome.commit)
                state.paper_branch = branch
            outcome.worktree = research.repository.worktree(state.paper_branch)
            outcome.stage = None if research.quest.stage == "write" else "write"
            state.outline = outline.id
            outcome.text += f" Each result's record and files are in {results.FOR_WRITER}/."
        if state.outline == outline.id:
            research.write("paper/selected_outline.json", outline)
        research.write(f"{OUTLINES}/{outline.id}.json", outline)
        research.write(f"{OUTLINES}/{outline.id}-v{outline.revision}.md", _page(outline))
        results.refresh(research)
        if gaps := evidence.unsupported(research, outline.claims):
            outcome.text += f" These claims still lack evidence:\n{bullets(gaps)}"
        return outcome

    def _outline(self, research: ResearchFolder) -> Outline:
        fields = {key: getattr(self, key) for key in ("title", "story", "sections", "claims")}
        given = {key: value for key, value in fields.items() if value}
        if self.outline_id or self.mode == "revise":
            if not (old := research.outline(self.outline_id or research.state.outline)):
                raise Refusal("There is no such outline. A new one takes no outline_id.")
            return old.model_copy(update=given | {"revision": old.revision + bool(given)})
        if missing := [key for key in fields if key not in given]:
            raise Refusal(f"A new outline needs: {', '.join(missing)}.")
        return Outline(id=research.next_id("outline"), **given)


class ListPaperOutlines(ResearchQuery):
    """The outlines, and the selected one in full."""

    name = "artifact_list_paper_outlines"

    def read(self, research: ResearchFolder) -> str:
        files = (name for name in research.names(OUTLINES) if name.endswith(".json"))
        names = [name.removesuffix(".json") for name in files]
        outlines = filter(None, map(research.outline, names[-20:]))
        listed = bullets(f"{each.id}, revision {each.revision}: {each.title}" for each in outlines)
        if selected := research.outline(research.state.outline):
            return f"{listed}\nSelected: {selected.id}\n\n{_page(selected)}"
        return listed or "There are no outlines yet."


class SubmitPaperBundle(ResearchAction):
    """Send the user the paper as one document with its figures, and the bundle as an archive.
    Refused while a claim lacks evidence. Numbers in the draft that no record supports are
    flagged, and stop all but a draft_checkpoint."""

    name = "artifact_submit_paper_bundle"

    package_type: Literal["draft_checkpoint", "review_package", "submission_package"]
    draft_path: str
    references_path: str = Field("", description="Needed to submit LaTeX")
    pdf_path: str = Field("", description="Needed unless the draft is Markdown")
    other_paths: list[str] = Field([], description="Figures, writing plan, supplements")
    derivations: dict[str, str] = Field(
        {}, description="For a flagged number that is right: where it comes from"
    )

    def act(self, research: ResearchFolder) -> Outcome:
        if not (outline := research.outline(research.state.outline)):
            raise Refusal("Select an outline first, with artifact_submit_paper_outline.")
        if gaps := evidence.unsupported(research, outline.claims):
            raise Refusal(
                f"These claims have no recorded evidence:\n{bullets(gaps)}\n"
                "Record the evidence, or take the claim out of both the outline and the draft."
            )
        is_latex = self.draft_path.endswith(".tex")
        if self.package_type == "submission_package" and is_latex and not self.references_path:
            raise Refusal("A submission in LaTeX needs references_path.")
        paths = research.evidence(filter(None, [self.draft_path, self.pdf_path]))
        if len(paths) != 1 + bool(self.pdf_path):
            raise Refusal("draft_path and pdf_path each name one file.")
        paths += research.evidence(filter(None, [self.references_path, *self.other_paths]))
        draft = bundle.text_of(research, paths[0])
        flagged = evidence.unsupported_numbers(research, research.boundary, outline, draft)
        unexplained = [each for each in flagged if not self._derivation(each)]
        warning = _warning(unexplained)
        if warning and self.package_type in GO_ON:  # The agent mends them before anyone waits.
            raise Refusal(f"Nothing was sent.{warning}")
        notes = {
            each.text: self._derivation(each) or f"unsupported, in “{each.context}”"
            for each in flagged
        }
        pdf = paths[1] if self.pdf_path else ""
        sent = bundle.write(research, outline, self.package_type, paths, pdf, notes)
        title = f"Bundle the {self.package_type.replace('_', ' ')}"
        worktree = research.repository.worktree(research.state.paper_branch)
        work = research.repository.commit(research.repository.workspace(worktree), title)
        research.state.bundle, research.state.delivered = self.package_type, [*sent, paths[0]]
        explained = [each for each in flagged if each not in unexplained]
        remarks = (
            phrase(numbers=", ".join(each.text for each in some[:12]) + "…" * (len(some) > 12))
            for phrase, some in ((UNSUPPORTED, unexplained), (EXPLAINED, explained))
            if some
        )
        again = " Give the same `derivations` with each later bundle." * bool(explained)
        waits = self.package_type in GO_ON and research.contract.decision_policy == "user_gated"
        return Outcome(
            text=f"Wrote {results.CLAIMS}, and sent {' and '.join(sent)}. {work}{again}{warning}",
            commit=title,
            stage="finalize" if self.package_type == "submission_package" else "write",
            skill="review" if self.package_type == "review_package" else None,
            milestone=join([READY[self.package_type](title=outline.title), *remarks]),
            options=[GO_ON[self.package_type], REVISE] if waits else [],
            attachments=[str(research.folder / path) for path in sent],
        )

    def _derivation(self, number: Written) -> str:
        """A key may be the number as it was flagged, or as the draft has it: "p = 0.004"."""
        as_drafted = {
            each.text: derivation
            for key, derivation in self.derivations.items()
            for each in prose.numbers_in(key)
        }
        given = as_drafted | self.derivations
        return (given.get(number.text) or given.get(f"{number.value:g}", "")).strip()


def _warning(flagged: list[Written]) -> str:
    listed = bullets(f"{each.text}, in “{each.context}”" for each in flagged[:MOST_FLAGGED])
    return listed and (
        f"\nNo record supports these numbers:\n{listed}\nCorrect or drop each, or cite a report "
        "whose data file holds it. For a setting or plain arithmetic, give `derivations`."
    )


def _page(outline: Outline) -> str:
    claims = (f"{c.claim} [{', '.join(c.evidence) or 'no evidence'}]" for c in outline.claims)
    sections = {"Story": outline.story, "Sections": bullets(outline.sections)}
    return page(outline.title, sections | {"Claims": bullets(claims)})


TOOLS = (SubmitPaperOutline, ListPaperOutlines, SubmitPaperBundle)
