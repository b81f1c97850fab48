"""`questgate council` and `questgate persona`, which work through the running gateway."""

import json
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from core.council.translations import translated
from core.errors import Refusal
from core.text import storable
from core.text.language import Phrase, Text, duration, join
from gateway.cli import client
from gateway.cli.terminal import QUESTS, AsJson, said, show_answer, show_json, text_of
from gateway.councils import CANCELLED, JUDGED

NO_RUNS = Phrase("no runs", "尚无记录")
RECORD = Phrase(
    "{runs} run(s), {accepted} of {judged} accepted, {reworks} reworked, {failures} failed "
    "step(s); a run takes {time}, {each:,} tokens",
    "运行 {runs} 次，{judged} 次评价中采纳 {accepted} 次，重议 {reworks} 次，失败 {failures} 步；"
    "平均每次 {time}、{each:,} token",
)
COST = Phrase("cost {cost:.3g}", "费用 {cost:.3g}")
GO_ON = Phrase("Go on?", "继续吗？")
SWITCHED = {
    True: Phrase("{id} is enabled.", "已启用 {id}。"),
    False: Phrase("{id} is disabled.", "已停用 {id}。"),
}
NOT_TOML = Phrase(
    "{file} cannot be read as TOML in UTF-8: {cause}", "{file} 不是 UTF-8 编码的 TOML：{cause}"
)
SAVED = Phrase("Saved {id}.", "已保存 {id}。")
SAVED_AS = Phrase("Saved {id}, as version {version}.", "已保存 {id}，为第 {version} 版。")
DELETED = Phrase("Deleted {id}.", "已删除 {id}。")
RESTORED = Phrase("Deleted {id}. The shipped one is back.", "已删除 {id}，并恢复为自带的版本。")
LAST_RUN = Phrase("last run {id}: {state}", "上次运行 {id}：{state}")
OFF = Phrase("disabled", "已停用")
CHANGED = Phrase("v{version} (changed {keys})", "v{version}（改动了 {keys}）")
ASKED = Phrase(
    "Asked in quest {quest_id}. `questgate council run {id}` shows its steps.",
    "已在任务 {quest_id} 中提问。`questgate council run {id}` 可查看各步骤。",
)
SUGGESTED = Phrase("  suggested tags: {words}", "  建议的标签：{words}")
UNCONFIRMED = Phrase("  unconfirmed capabilities: {words}", "  未确认的能力：{words}")
NOT_FOUND = Phrase("No persona has the name or tag {word}.", "没有名字或标签为 {word} 的角色。")
NEEDS_OPTION = Phrase(
    "Give --tag, --capability or --dismiss.", "请指定 --tag、--capability 或 --dismiss。"
)
CONFIRMED = Phrase(
    "Tags: {tags}\nCapabilities: {capabilities}", "标签：{tags}\n能力：{capabilities}"
)
NONE = Phrase("none", "无")

verbs = typer.Typer()
councils = typer.Typer(help="Ask and manage councils.", no_args_is_help=True)
personas = typer.Typer(help="Manage the personas that sit on councils.", no_args_is_help=True)
verbs.add_typer(councils, name="council", rich_help_panel=QUESTS)
verbs.add_typer(personas, name="persona", rich_help_panel=QUESTS)

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Words = list[str] | None


def _path(kind: str, id: str, rest: str = "") -> str:
    return f"/api/{kind}s/{quote(storable(id).lstrip('@'), safe='')}{rest}"


def _show(answer: Any, as_json: bool, lines: list[Text]) -> None:
    lines += [f"! {why}" for why in answer.get("broken", {}).values()]
    show_answer(answer, join(lines), as_json)


def _figures(record: dict[str, Any]) -> Phrase:
    if not (runs := record["runs"]):
        return NO_RUNS
    usual = RECORD(**record, time=duration(record["seconds"] / runs), each=record["tokens"] // runs)
    return join([usual, COST(cost=record["cost"] / runs) if record["cost"] else None], ", ")


def _entry(id: str, facts: list[Text | None], about: str) -> Phrase:
    return join([f"{id} (", join(facts, ", "), "): ", translated(about)], "")


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _add_file_verbs(group: typer.Typer, kind: str) -> None:
    def warn(id: str, change: str, is_sure: bool, as_json: bool) -> None:
        """Name the councils that would change. Only a person at a terminal is asked."""
        affected = kind == "persona" and client.call("GET", _path(kind, id, "/effects"))[change]
        if affected:
            typer.echo(said(join(affected.values())), err=as_json)
            if not is_sure and sys.stdin.isatty():
                typer.confirm(said(GO_ON), abort=True, err=as_json)

    def switch(id: str, enabled: bool, as_json: bool) -> None:
        found = client.call("GET", _path(kind, id))
        path = _path(kind, id, f"?revision={found['revision']}")
        answer = client.call("PUT", path, found[kind] | {"enabled": enabled})
        show_answer(answer, SWITCHED[enabled](id=found[kind]["id"]), as_json)

    @group.command(help=f"Print a {kind} as TOML, to edit and save.")
    def show(id: str, as_json: AsJson = False) -> None:
        import tomlkit

        answer = client.call("GET", _path(kind, id))
        if as_json:
            show_json(answer)
        else:  # Letter for letter, since it is to be saved again.
            print(tomlkit.dumps(_without_nulls(answer[kind])).rstrip())

    @group.command(
        help=f"Check a TOML file and save it. Its id, or else its name, names the {kind}."
    )
    def save(
        file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], as_json: AsJson = False
    ) -> None:
        try:
            table = {"id": file.stem} | tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise Refusal(NOT_TOML(file=file, cause=error)) from None
        body = json.loads(json.dumps(table, default=str))  # TOML has dates, and JSON has none.
        answer = client.call("PUT", _path(kind, str(table["id"])), body)
        if not answer[kind]["enabled"]:
            warn(answer[kind]["id"], "if_disabled", True, as_json)
        saved = SAVED_AS if "version" in answer else SAVED
        show_answer(answer, saved(id=answer[kind]["id"], version=answer.get("version")), as_json)

    @group.command(help=f"Delete your file of a {kind}.")
    def delete(id: str, yes: Yes = False, as_json: AsJson = False) -> None:
        warn(id, "if_deleted", yes, as_json)
        answer = client.call("DELETE", _path(kind, id))
        show_answer(answer, (RESTORED if answer["restored"] else DELETED)(id=id), as_json)

    @group.command(help=f"Let a {kind} be used again.")
    def enable(id: str, as_json: AsJson = False) -> None:
        switch(id, True, as_json)

    @group.command(help=f"Keep a {kind} from being used.")
    def disable(id: str, yes: Yes = False, as_json: AsJson = False) -> None:
        warn(id, "if_disabled", yes, as_json)
        switch(id, False, as_json)


@councils.command("list")
def list_councils(as_json: AsJson = False) -> None:
    """List your councils."""
    answer, lines = client.call("GET", "/api/councils"), list[Text]()
    for row in answer["councils"]:
        last = row["last_run"] and LAST_RUN(**row["last_run"])
        facts = [f"v{row['version']}", row["mode"], row["policy"], last]
        lines.append(_entry(row["id"], [*facts, None if row["enabled"] else OFF], row["purpose"]))
    _show(answer, as_json, lines)


@councils.command()
def members(
    id: str, question: Annotated[Words, typer.Argument()] = None, as_json: AsJson = False
) -> None:
    """Show who would be chosen now, for a question if you give one, and why."""
    query = quote(text_of(question or []), safe="")
    answer = client.call("GET", _path("council", id, f"/members?question={query}"))
    seats = (f"{each['role']}: {each['member']} ({each['why']})" for each in answer["members"])
    _show(answer, as_json, [*seats, *answer["notes"]])


@councils.command()
def compare(id: str, as_json: AsJson = False) -> None:
    """Compare how a council's versions have done."""
    answer, lines = client.call("GET", _path("council", id, "/versions")), list[Text]()
    for each in answer["versions"]:
        version, keys = each["version"], ", ".join(each["changed"])
        name = CHANGED(version=version, keys=keys) if keys else f"v{version}"
        lines.append(join([name, _figures(each["record"])], ": "))
    _show(answer, as_json, lines)


@councils.command()
def ask(
    question: Annotated[list[str], typer.Argument(help="What to ask; - reads it in.")],
    use: Annotated[str, typer.Option(help="The council.")] = "default",
    quest: Annotated[int | None, typer.Option(help="The quest. Left out: a new one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Put a question to a council. The brief and its choice go to your chats."""
    body = {"question": text_of(question), "council": use, "quest": quest}
    answer = client.call("POST", "/api/council-runs", body)
    show_answer(answer, ASKED(**answer["run"]), as_json)


@councils.command()
def run(id: int, as_json: AsJson = False) -> None:
    """Show a run: what it ran with, and each step's state, time, cost and failure."""
    answer = client.call("GET", f"/api/council-runs/{id}")
    show_answer(answer, answer["report"], as_json)


@councils.command()
def cancel(id: int, as_json: AsJson = False) -> None:
    """End a run and its commands."""
    answer = client.call("POST", f"/api/council-runs/{id}/cancel", {})
    show_answer(answer, CANCELLED(id=id), as_json)


@councils.command()
def accept(id: int, as_json: AsJson = False) -> None:
    """Accept a brief that a policy decided without you."""
    _judge(id, True, as_json)


@councils.command()
def reject(id: int, as_json: AsJson = False) -> None:
    """Reject a brief that a policy decided without you, which withdraws the decision."""
    _judge(id, False, as_json)


def _judge(id: int, accepted: bool, as_json: bool) -> None:
    answer = client.call("POST", f"/api/council-runs/{id}/judge", {"accepted": accepted})
    show_answer(answer, JUDGED[accepted], as_json)


@personas.command("list")
def list_personas(
    find: Annotated[str, typer.Argument(help="@name or @tag.")] = "", as_json: AsJson = False
) -> None:
    """List your personas, with their records and what waits for your confirmation."""
    answer, lines = client.call("GET", f"/api/personas?find={quote(storable(find))}"), list[Text]()
    for row in answer["personas"]:
        persona = row["persona"]
        facts = [
            persona["category_name"] or persona["category"],
            None if persona["enabled"] else OFF,
        ]
        lines.append(_entry(persona["id"], facts, persona["description"]))
        lines.append(join(["  ", _figures(row["record"])], ""))
        waiting = {SUGGESTED: row["suggested_tags"], UNCONFIRMED: persona["team"]["claimed"]}
        lines += [line(words=", ".join(words)) for line, words in waiting.items() if words]
    _show(answer, as_json, lines or [NOT_FOUND(word=find)])


@personas.command()
def confirm(
    id: str,
    tag: Annotated[Words, typer.Option(help="A tag to give it.")] = None,
    capability: Annotated[Words, typer.Option(help="A capability that you vouch for.")] = None,
    dismiss: Annotated[Words, typer.Option(help="A suggested tag to drop.")] = None,
    as_json: AsJson = False,
) -> None:
    """Confirm a persona's tags or capabilities."""
    if not (tag or capability or dismiss):
        raise Refusal(NEEDS_OPTION)
    body = {"tags": tag or [], "capabilities": capability or [], "dismiss": dismiss or []}
    answer = client.call("POST", _path("persona", id, "/confirm"), body)
    tags, able = answer["persona"]["tags"], answer["persona"]["team"]["capabilities"]
    text = CONFIRMED(tags=", ".join(tags) or NONE, capabilities=", ".join(able) or NONE)
    show_answer(answer, text, as_json)


_add_file_verbs(councils, "council")
_add_file_verbs(personas, "persona")
