"""Says why a `config.toml` does not parse, in terms of the slips that people really make."""

import re
import tomllib
import unicodedata

_GENERAL = "Put text in straight double quotes, and give each key and table once."
_SLIPS = (
    (r"^\s*```", "Remove the ``` lines, which came along with a pasted example."),
    (r"^\s*(//|;)", "A comment starts with #."),
    (r"^\s*[\w.]+\s*:", "Write = between a key and its value, not a colon."),
    (r"=\s*(True|False|TRUE|FALSE|yes|no|on|off)\s*(#|$)", "Write true or false, in lower case."),
    (r"=\s*(#|$)", "Give the key a value, or remove its line."),
    (r'=.*"[^"]*\\', "Put text that has backslashes in single quotes."),
)


def advice(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Never quotes the line, which may hold a secret."""
    if re.search("overwrite|twice", str(error)):
        return "That key or table is given twice. Keep one of them."
    lines, place = text.split("\n"), re.search(r"line (\d+), column (\d+)", str(error))
    line = lines[int(place[1]) - 1] if place else lines[-1]
    culprit = line[int(place[2]) - 1 :][:1] if place else ""
    for found in (culprit, *line.partition("#")[0]):
        if not found.isascii() and not found.isalnum():
            name = unicodedata.name(found, f"U+{ord(found):04X}").lower()
            return f"That line has a {name}. Retype it in ASCII, with straight double quotes."
    return next((cure for slip, cure in _SLIPS if re.search(slip, line)), _GENERAL)
