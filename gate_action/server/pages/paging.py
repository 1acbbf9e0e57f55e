"""What the filtered, paged lists share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, model_validator

from gate_action.server.summary import MAX_LINES

PAGE_SIZE = 50


class Listing[T](NamedTuple):
    rows: Sequence[T]
    more: bool


class ListQuery(BaseModel):
    page: int = Field(1, ge=1, le=MAX_LINES // PAGE_SIZE)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, query: dict[str, Any]) -> dict[str, Any]:
        """A form sends the fields that were left empty, too."""
        trimmed = {k: v.strip() if isinstance(v, str) else v for k, v in query.items()}
        return {name: value for name, value in trimmed.items() if value != ""}

    @property
    def filters(self) -> dict[str, Any]:
        """Those that are set."""
        return self.model_dump(exclude={"page"}, exclude_none=True)

    @property
    def window(self) -> tuple[int, int]:
        """Offset and limit: one row more shows whether a next page exists."""
        return (self.page - 1) * PAGE_SIZE, PAGE_SIZE + 1


def listing[T](rows: Sequence[T]) -> Listing[T]:
    return Listing(rows[:PAGE_SIZE], len(rows) > PAGE_SIZE)
