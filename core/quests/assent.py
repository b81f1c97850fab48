"""Whether a person's words are a plain yes or a plain no, which they are only with no others."""

import re
import unicodedata

_LONGEST = 80
_YES = (
    "yes|yeah|yep|yup|y|okay|ok|sure|alright|all right|lgtm|sgtm|[+]1|👍|👌|✅|"
    "(?:i )?(?:accept(?:ed)?|approved?|agreed?|confirm(?:ed)?)|"
    "go(?: ahead(?: with (?:it|that))?| for it| with (?:it|that|the recommendation))?|proceed|"
    "let['’]?s go(?: ahead| with (?:it|that))?|(?:let['’]?s )?do (?:it|that)|ship it|"
    "(?:(?:that |this |it )?(?:looks|sounds) |that['’]?s |all )?(?:good|great|fine|perfect)"
    "(?: (?:to|by|with) me)?|(?:looks|sounds) right|(?:that )?works for me|no objections?|"
    "是的?|好[的呀嘞滴哒]?|嗯|可以的?|行|我?(?:同意|采纳|批准|确认)|没问题|没意见|不错|很好|"
    "挺好的?|就这[么样][办做定]?|就?[按照](?:这个|建议|推荐|你说的)[来办做]|开始|执行|去做"
)
_NO = "no|nope|nah|n|👎|(?:i )?reject(?:ed)?|skip|否|不行|我?(?:不同意|不采纳|拒绝)|不要|不|跳过"
_COURTESY = re.compile(r"\b(?:please|thanks|thank you)\b|看起来|谢谢|[吧啊了]")
_MARKS = re.compile(r"[\s,.!~。、\ufe0f\U0001f3fb-\U0001f3ff]+")  # With an emoji's skin tones.


def read(text: str) -> bool | None:
    """None for other words, such as a yes with a condition or a question."""
    if len(text) > _LONGEST:
        return None
    said = _COURTESY.sub(" ", unicodedata.normalize("NFKC", text).casefold())
    said = _MARKS.sub(" ", said).strip()
    for meaning, words in ((True, _YES), (False, _NO)):
        if re.fullmatch(rf"(?:(?:{words})(?!(?<=[a-z])[a-z]) ?)+", said):
            return meaning
    return None
