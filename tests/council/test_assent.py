import pytest

from core.quests import assent

YES = """LGTM|Looks good, go ahead|yes please|OK 👍🏻|ok👍|yup|+1|Sounds good to me, thanks!|
I approve|let's go with that|That’s fine|go ahead with it|works for me|好的，就这样|好的～|嗯嗯|
ＯＫ|可以的|我同意|没问题，开始吧|就按这个来|行，就这么办！|看起来不错|ok好的|好的ok"""
NO = "no|No, thanks.|nope|reject|不行|不了|我不同意|不要"
OTHER = """ok but what about cost?|ok?|don't go ahead|do not proceed|no, go ahead|not good|
yes and no|looks good except step 2|go back|I do it|okish|no problem|thanks|我去做|我执行|好贵|
不好|不是|行不行|先别开始|可以吗|好的，但是成本呢？|不要开始|不太行|"""


@pytest.mark.parametrize(
    ("said", "meaning"),
    [
        (said.strip(), meaning)
        for meaning, answers in ((True, YES), (False, NO), (None, OTHER))
        for said in answers.split("|")
    ],
)
def test_only_a_plain_yes_or_no_is_one(said, meaning):
    assert assent.read(said) is meaning
