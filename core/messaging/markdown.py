"""Between Markdown and plain text, for where the one must travel as the other."""

import re
from collections.abc import Sequence

_MARK = r"[*`~\\<\[]|(?<![^\W_])_|_(?![^\W_])"
_MARKUP = re.compile(rf"{_MARK}|&\w+;|([$|]).*\1|^[^\S\n]*(#+ |>|[-=]+$)|^ {{4}}", re.MULTILINE)
_CODE = r"```[^\n`]*\n(?P<block>(?s:.*?))```|`(?P<span>[^`\n]+)`"
_LINK = r"!?\[(?P<label>[^\[\]\n]+)\]\((?P<address>[^()\s]+)\)"
_STRESS = (
    r"(?<![0-9A-Za-z*])(?P<mark>\*{1,3}|(?P<struck>~~))(?=[^\s.])"
    r"(?P<words>(?(struck)(?:(?!~~)[^*\n])++|[^*\n]++))(?<=[^\s\\])(?P=mark)"
)
_LAYOUT = r"^#{1,6} +|^ *\|[-:| ]+\| *\n"
_PIECE = re.compile(
    rf"{_CODE}|\\(?P<escaped>[*`~\\<\[_])|{_LINK}|{_STRESS}|{_LAYOUT}", re.MULTILINE
)


def is_literal(text: str) -> bool:
    """Whether a plain text reads the same when it is rendered as Markdown."""
    return _MARKUP.search(text) is None


def escaped(line: str) -> str:
    return re.sub(_MARK, r"\\\g<0>", line)


def plain(markdown: str, *, spoken: bool = False) -> str:
    """Without the marks that only get in the way. The eye still needs code's, and addresses."""

    def words(piece: re.Match[str]) -> str:
        if (code := piece["block"] or piece["span"]) is not None:
            code = code.rstrip(" ").removesuffix("\n") if piece["block"] else code
            return code if spoken else piece[0]
        if label := piece["label"]:
            is_enough = spoken or label == piece["address"]
            return plain(label, spoken=spoken) + ("" if is_enough else f" ({piece['address']})")
        return plain(piece["words"], spoken=spoken) if piece["words"] else piece["escaped"] or ""

    return _PIECE.sub(words, markdown)


def blend(pieces: Sequence[tuple[str, bool]]) -> tuple[list[str], bool]:
    """Bring texts, each Markdown or not, to one form, and say whether that is Markdown.

    A log must arrive exactly, and some platforms have no escapes, so it is Markdown that gives way.
    """
    is_rich = any(marked for _, marked in pieces) and all(
        marked or is_literal(text) for text, marked in pieces
    )
    return [plain(text) if marked and not is_rich else text for text, marked in pieces], is_rich
