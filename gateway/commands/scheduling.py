"""/every and /zone."""

from collections.abc import Callable

from core.people import zones
from core.quests import recurrence, schedules
from core.quests.quests import Quest
from core.text.language import Phrase, join
from core.text.numerals import parse_number
from gateway.actions import scheduling
from gateway.commands.arguments import OFF
from gateway.commands.call import Call, Reply, command

NONE = Phrase("You have no schedules.", "你还没有定时任务。")
HOW_TO_END = Phrase("/every N off ends one.", "/every 编号 关闭 可取消。")


def every(
    call: Call, is_known: Callable[[str], bool], name_in: Callable[[str], str | None]
) -> Reply:
    """The list of commands declares this one, and lends it the means to recognise the others."""
    others = [word.lstrip("#") for word in call.words if word not in OFF]
    if not others:
        return _listing(call)
    if len(call.words) == 2 and len(others) == 1 and (number := parse_number(others[0])):
        return scheduling.end(call, number)
    when, text = recurrence.parse(call.argument)
    if text.startswith("!") and is_known(f"/{text[1:]}"):  # As Slack's users write one.
        text = f"/{text[1:]}"
    quest: Quest | None
    if call.addressee or call.is_unclear:
        quest = call.quest()
    else:
        quest = None if name_in(text) else call.quest_or_new(text)
    made = scheduling.add(call, call.chat, quest, when, text, name_in(text))
    return scheduling.confirmation(call, made)


@command(
    "/zone [ZONE]", Phrase("Set your time zone", "设置时区"), "时区", aliases=("timezone", "tz")
)
def zone(call: Call) -> Reply:
    if call.argument:
        scheduling.set_zone(call, None if call.words[0] in OFF else zones.parse(call.argument))
    return scheduling.describe_zone(call)


def _listing(call: Call) -> Phrase:
    """A group sees only those that were made in it."""
    own = schedules.of_person(call.tx, call.person.id)
    shown = [each for each in own if each.chat_id == call.chat.id or not call.chat.is_group]
    lines = [scheduling.describe(each, call.person.zone) for each in shown]
    return join([*lines, HOW_TO_END] if lines else [NONE, recurrence.USAGE])
