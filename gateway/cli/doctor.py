"""`questgate doctor`."""

import contextlib
import textwrap
from typing import TYPE_CHECKING

import typer

from core.files.home import Home
from core.secrets import redact
from core.text.language import Phrase, Text
from gateway.cli import client
from gateway.cli.terminal import CHECKING, AsJson, progress, said, show, show_json

if TYPE_CHECKING:
    from gateway.doctor.findings import Finding

READING = Phrase("Reading the whole database…", "正在读取整个数据库…")
SUMMARY = Phrase("Failures: {failed}. Warnings: {warned}.", "{failed} 项失败，{warned} 项警告。")
ALL_WELL = Phrase("All is well.", "一切正常。")
_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red")}
_INDENT = 17

verbs = typer.Typer()


@verbs.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the settings, model, connectors and machine, and say how to fix what is wrong."""
    client.keep_to_this_home()
    shown: list[Finding] = []

    def meanwhile(found: "list[Finding]") -> None:
        if not as_json:
            spinner.close()
            _show(found)
            shown.extend(found)
            spinner.enter_context(progress(READING))

    with contextlib.ExitStack() as spinner:
        spinner.enter_context(progress(CHECKING))
        import asyncio

        from gateway.doctor.checks import run_all

        findings = asyncio.run(run_all(Home.locate(), meanwhile))
    levels = [each.level.value for each in findings]
    failed, warned = levels.count("failed"), levels.count("warning")
    if as_json:
        checks = [f._asdict() | {"cause": _safe(f.cause), "fix": _safe(f.fix)} for f in findings]
        show_json({"ok": not failed, "checks": checks})
    else:
        _show(findings[len(shown) :])
        show()
        show(SUMMARY(failed=failed, warned=warned) if failed or warned else ALL_WELL, bold=True)
    raise typer.Exit(1 if failed else 0)


def _show(findings: "list[Finding]") -> None:
    for each in findings:
        mark, colour = _MARKS[each.level]
        heading = typer.style(said(f"{mark} {each.check} ".ljust(_INDENT)), colour)
        body = _safe(each.cause) + (f"\n{said('→')} {_safe(each.fix)}" if each.fix else "")
        typer.echo(heading + textwrap.indent(body, " " * _INDENT).lstrip())


def _safe(text: Text) -> str:
    return redact(said(text))
