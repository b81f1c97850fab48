"""Markdown for the pages that are written beside the records."""

from collections.abc import Iterable, Mapping


def page(title: str, sections: Mapping[str, str]) -> str:
    """A document, without its empty sections."""
    parts = (f"## {heading}\n\n{body}" for heading, body in sections.items() if body)
    return "\n\n".join([f"# {title}", *parts])


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
