import pytest

from core.council.learning import Tally
from core.council.personas import Persona
from core.council.selection import Candidates, flaw, score, select
from core.council.templates import Council, Role
from core.errors import Refusal


def persona(id="kim", **fields):
    return Persona(id=id, name=id.title(), text="…", **fields)


def council(*others, **researcher):
    roles = [
        {"role": "researcher"} | researcher,
        *others,
        {"role": "synthesizer", "members": ["ed"]},
    ]
    return Council(id="c", name="C", roles=roles)


def pool(*personas, **facts):
    editor = persona("ed", team={"roles": ["synthesizer"]})
    return Candidates({each.id: each for each in (*personas, editor)}, **facts)


def seated(roster, role="researcher"):
    return [seat.member for seat in roster.seats if seat.role == role]


@pytest.mark.parametrize(
    ("fields", "record", "held", "expected"),
    [
        pytest.param({}, Tally(), [], 0, id="nothing"),
        pytest.param({"category": "science"}, Tally(), [], 20, id="category"),
        pytest.param({"category": "custom", "category_name": "Law"}, Tally(), [], 20, id="custom"),
        pytest.param({"team": {"capabilities": ["cuda"]}}, Tally(), [], 50, id="capability"),
        pytest.param({"tags": ["cuda"]}, Tally(), [], 0, id="a tag proves no capability"),
        pytest.param({"tags": ["a", "b", "z"]}, Tally(), [], 10, id="each preferred tag"),
        pytest.param({}, Tally(runs=9, judged=4, accepted=3), [], 15, id="past success"),
        pytest.param({}, Tally(runs=2, tokens=1000), [], -5, id="cost"),
        pytest.param({}, Tally(), ["coordinator"], -15, id="a second seat"),
        pytest.param({}, Tally(), ["researcher"], -40, id="judging its own work"),
    ],
)
def test_score(fields, record, held, expected):
    role = Role(
        role="critic",
        categories=["science", "law"],
        capabilities=["cuda"],
        preferred_tags=["a", "b"],
    )
    assert sum(n for _, n in score(persona(**fields), role, record, 1000, held)) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, None),
        ({"enabled": False}, "is disabled"),
        ({"team": {"lifecycle": "deprecated"}}, "is deprecated"),
        ({"team": {"roles": ["critic"]}}, "does not take this role"),
        ({"tags": ["Hype"]}, "has the excluded tag hype"),
        ({"team": {"formats": ["ballot"]}}, "does not hand over a research-note"),
        ({"team": {"constraints": {"concurrency": 1}}}, "is busy in other councils"),
        ({"team": {"constraints": {"concurrency": 2}}}, None),
    ],
)
def test_flaw(fields, expected):
    template = council(excluded_tags=["hype"])
    found = flaw(template, template.roles[0], pool(persona(**fields), busy={"kim": 1}), "kim")
    assert (found and found.en) == expected


def test_other_categories_only_fill_seats_that_would_stay_empty():
    people = pool(persona("star", tags=list("abcde")), persona("kim", category="science"))
    wanted = {"categories": ["science"], "preferred_tags": list("abcde")}
    assert seated(select(council(**wanted), people)) == ["kim"]
    roster = select(council(count=3, **wanted), people)
    assert seated(roster) == ["kim", "star"]
    assert [note.en for note in roster.notes] == ["Only 2 of 3 found as researcher."]


def test_a_critic_is_not_the_author_while_anyone_else_will_do():
    roster = select(council({"role": "critic"}), pool(persona("a"), persona("b")))
    assert (seated(roster), seated(roster, "critic")) == (["a"], ["b"])


@pytest.mark.parametrize(
    ("question", "expected"),
    [("Ask @Zed.", "zed"), ("请 ＠zed 看看", "zed"), ("@gpu?", "zed"), ("me@zed.org", "amy")],
)
def test_mentions(question, expected):
    people = pool(persona("amy"), persona("zed", tags=["gpu"], team={"roles": ["researcher"]}))
    assert seated(select(council(), people, question)) == [expected]


def test_only_a_required_role_must_be_filled():
    people = pool(persona(team={"roles": ["researcher"]}))
    assert not seated(select(council({"role": "critic", "required": False}), people), "critic")
    with pytest.raises(Refusal, match="No persona can be the critic"):
        select(council({"role": "critic"}), people)


EXPERTS = {
    "lex": {"description": "A lawyer"},
    "kim": {"description": "精通显卡性能优化"},
    "doc": {"category": "custom", "category_name": "Medicine"},
    "bee": {"description": "Keeps bees and knows hives; 养蜂三十年"},
    "fan": {"team": {"claimed": ["baking"]}},
    "off": {"tags": ["baking"], "enabled": False},
}


@pytest.mark.parametrize(
    ("question", "expected", "why"),
    [
        ("Is this allowed under GDPR?", "lex", "knows law, and you ask about “GDPR”"),
        ("这份合同有问题吗", "lex", "knows law, and you ask about “合同”"),
        ("Why is my CUDA kernel slow?", "kim", "knows GPUs, and you ask about “CUDA”"),
        ("为什么ＣＵＤＡ这么慢", "kim", "knows GPUs, and you ask about “ＣＵＤＡ”"),
        (
            "What dose suits older patients?",
            "doc",
            "knows medicine, and you ask about “dose”, “patients”",
        ),
        ("Where should the hive go?", "bee", "its profile covers “hive”"),
        ("我想学养蜂", "bee", "its profile covers “养蜂”"),
        ("How long do I bake it? Who knows?", "amy", "usual in this role"),
    ],
)
def test_the_question_chooses(question, expected, why):
    experts = (persona(id, **fields) for id, fields in EXPERTS.items())
    people = pool(persona("amy", category="science"), *experts)
    seat = select(council(categories=["science"]), people, question).seats[0]
    assert (seat.member, seat.briefly.en) == (expected, why)


@pytest.mark.parametrize(
    ("text", "question", "why"),
    [
        ("You are a penetration tester.", "Is a JWT safe here?", "knows security"),
        ("你是心内科主任医师。", "Is this blood pressure high?", "ask about “blood pressure”"),
        ("You think about cash and runway.", "这轮融资够不够？", "knows finance"),
        ("You are patient and kind.", "What dose is safe?", "usual in this role"),
        ("A small step teaches more.", "Too much homework?", "usual in this role"),
    ],
)
def test_a_text_shows_a_field_by_its_name_or_by_two_terms(text, question, why):
    people = pool(persona("amy", category="science"), Persona(id="zed", name="Zed", text=text))
    assert why in select(council(categories=["science"]), people, question).seats[0].briefly.en


def test_only_seats_that_the_question_left_undecided_are_open():
    lawyer, tagged = persona("lex", description="A lawyer"), persona("tig", tags=["zoo"])
    people = pool(persona("amy"), persona("bob"), lawyer, tagged, persona("zed"))
    template = council(count=4, members=["bob"])
    assert select(template, people, "GDPR? @zoo").openings == [("researcher", "amy", ["zed"])]
