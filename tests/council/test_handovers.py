import pytest

from core.council.handovers import Facts, Malformed, parse

BALLOT = '{"option": 2, "reason": "Cheap {and} quick"}'


@pytest.mark.parametrize(
    "text",
    [
        BALLOT,
        f"Here it is:\n```json\n{BALLOT}\n```\nAnything else?",
        f'<think>Perhaps {{"option": 1, "reason": "{"long " * 20}"}}</think>{BALLOT}',
        f'In the form {{"option": n}}: {BALLOT}',
        BALLOT.replace("2", '"2"').replace("{", '{"extra": 1, ', 1),
    ],
)
def test_a_reply_is_read_as_models_really_write_it(text):
    assert parse("ballot", text, Facts(options=2)) == {"option": 2, "reason": "Cheap {and} quick"}


@pytest.mark.parametrize(
    ("format", "text", "problem"),
    [
        ("ballot", "Two.", "no JSON object"),
        ("ballot", BALLOT[:-1], "its JSON is broken"),
        ("ballot", '{"option": 1, "reason": " "}', "reason"),
        ("review", '{"verdict": "fine", "findings": []}', "'approve', 'revise' or 'reject'"),
        ("research-note", '{"claims": [{"statement": "S", "confidence": "sure"}]}', "0.evidence"),
        ("critique", '{"risks": []}', "counter_examples: Field required"),
        ("plan", '{"tasks": [{"member": "lee", "task": "T"}]}', "the members are kim"),
        ("brief", '{"recommendation": {"action": "Go"}}', "reaches_outside: Field required"),
    ],
)
def test_a_malformed_one_says_what_to_repair(format, text, problem):
    with pytest.raises(Malformed, match=problem):
        parse(format, text, Facts(members=["kim"], options=2))
