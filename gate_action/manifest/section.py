"""What the models of all YAML files share: their base class and the types of their keys."""

import os
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)

from gate_action.manifest.values import argument, natural, parse_duration

FORMAT = 1

_LONGEST_QUOTE = 100
_NO_PLUGINS = "PYDANTIC_DISABLE_PLUGINS"


class Mistake(ValueError):
    """Raised by a validator. `keys` lead from the validated value to the line to blame."""

    def __init__(self, cause: str, fix: str, *keys: str | int) -> None:
        super().__init__(cause)
        self.cause, self.fix, self.keys = cause, fix, keys


class Section(BaseModel):
    """A mapping with known keys. Its validator is built on first use, to keep start-up short."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True
    )

    @classmethod
    def read(cls, value: Any) -> Self:
        """Validates without pydantic's plugins, which are slow to find and would see the values."""
        if not cls.__pydantic_complete__ and _NO_PLUGINS not in os.environ:
            os.environ[_NO_PLUGINS] = "1"
            try:
                cls.model_rebuild()
            finally:
                os.environ.pop(_NO_PLUGINS, None)  # The agent's own processes keep theirs.
        return cls.model_validate(value)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, value: Any) -> Any:
        """A known key with nothing after it is the same as no key."""
        if not isinstance(value, dict):
            return value
        known = cls.model_fields
        return {key: item for key, item in value.items() if item is not None or key not in known}

    def at_most_one(self, *keys: str) -> None:
        given = [key for key in keys if getattr(self, key)]
        if len(given) > 1:
            raise Mistake(
                f"`{given[0]}` and `{given[1]}` cannot both be set.",
                f"Keep one of {quoted(keys)}.",
                given[1],
            )


def quoted(names: Iterable[str]) -> str:
    """Long text is left out whole: cut short, half of a secret would escape masking."""
    return ", ".join(
        f"`{name}`" if len(name) <= _LONGEST_QUOTE else f"({len(name):,} characters)"
        for name in names
    )


def listed(value: Any) -> Any:
    """One item may be written without its brackets."""
    return value if isinstance(value, list | tuple) else [value]


def named(value: Any) -> Any:
    """A name alone is short for `{name: NAME}`."""
    return {"name": value} if isinstance(value, str) else value


def _duration(value: Any) -> float:
    try:
        return parse_duration(str(value))
    except ValueError as error:
        raise Mistake(str(error), "Write a number and its unit, as in `60s`.") from None


def _rate(value: Any) -> Any:
    if isinstance(value, str) and value.endswith("%"):
        return value[:-1].strip() + "e-2"
    return value


def _known_format(version: int) -> int:
    if version != FORMAT:
        raise Mistake(
            f"this file has version {version}; this release reads version {FORMAT}.",
            f"Write `version: {FORMAT}`, or upgrade gate-action.",
        )
    return version


def _number_or_text(pattern: str, **bounds: float) -> WithJsonSchema:
    return WithJsonSchema({"type": ["number", "string"], "pattern": pattern, **bounds})


Text = Annotated[str, Field(pattern=r"\S")]
Texts = Annotated[tuple[Text, ...], BeforeValidator(listed, json_schema_input_type=list[str] | str)]
Count = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Duration = Annotated[
    float, Field(gt=0), BeforeValidator(_duration), _number_or_text("^[0-9. hms]+$")
]
Rate = Annotated[
    float, Field(ge=0, le=1), BeforeValidator(_rate), _number_or_text("%$", minimum=0, maximum=1)
]
Rise = Annotated[
    float,
    Field(ge=0, allow_inf_nan=False),
    BeforeValidator(_rate),
    _number_or_text("%$", minimum=0),
]
Json = Annotated[Any, AfterValidator(natural)]
Arguments = dict[str, Annotated[Any, AfterValidator(argument)]]
Version = Annotated[int, AfterValidator(_known_format), Field(description="The file's format.")]
