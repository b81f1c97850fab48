"""The shapes that several routes share."""

import io
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Annotated, Generic, TypeVar

from pydantic import AfterValidator, Base64Bytes, BaseModel, ConfigDict, Field

from core.messaging.spool import Spool
from core.text import storable
from core.tools.tool import Arguments
from core.views import NEWEST

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

T = TypeVar("T")
R = TypeVar("R")

Time = Annotated[float, Field(description="Seconds since 1970")]
Words = Annotated[str, AfterValidator(storable)]
Limit = Annotated[int, Field(ge=1, le=200)]
Number = Annotated[int, Field(ge=1, le=NEWEST)]


class View(BaseModel):
    """A response. Every field is always there."""

    model_config = ConfigDict(
        defer_build=True, from_attributes=True, json_schema_serialization_defaults_required=True
    )


class Page(View, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The `before` of the next page, if there is one")


class Paging(Arguments):
    before: Number = Field(NEWEST, description="The `next` of the page before")
    limit: Limit = 50


class Result(View):
    result: str = Field(description="What happened, in words")


class Upload(Arguments):
    name: str
    content: Base64Bytes

    def keep(self, spool: Spool) -> str:
        return spool.add(self.name, io.BytesIO(self.content))


def paged(
    rows: Sequence[R], limit: int, cursor: Callable[[R], object]
) -> tuple[Sequence[R], str | None]:
    """Split the rows of a query for one more than `limit` into a page and its `next`."""
    return rows[:limit], str(cursor(rows[limit - 1])) if len(rows) > limit else None


def as_html(markdown: str) -> str:
    # The page's policy forbids the inline style that aligns a table's column.
    return str(_renderer().render(markdown)).replace(' style="text-align:', ' class="align-')


@cache
def _renderer() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # This preset shows HTML as text. An image would make the browser call another host.
    return MarkdownIt("js-default", {"breaks": True}).disable("image")
