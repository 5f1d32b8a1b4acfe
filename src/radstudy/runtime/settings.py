"""The base of every section of the study file, and its errors in plain words."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from radstudy.runtime.errors import Problem, raise_all, suggestion

Item = TypeVar("Item")

Several = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,)),
]
"""A list, for which a single value may be written."""


class Settings(BaseModel):
    """A frozen group of keys. An unknown key is an error that suggests the nearest known one."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggestion(key, cls.model_fields)}")
        return given

    def effective(self, key: str) -> Any:
        """A key's value in one form, for keys that can say the same thing in several ways."""
        return getattr(self, key)

    @classmethod
    def parse(cls, given: Mapping[str, Any], source: str) -> Self:
        """Validate `given`; `source` tells the user where it came from."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise_all(_problems(error, given, source))
            raise


def _problems(error: ValidationError, given: Mapping[str, Any], source: str) -> list[Problem]:
    """One sentence for each key at fault, although a union reports once for each member."""
    by_key: dict[str, str] = {}
    for detail in sorted(error.errors(), key=lambda detail: detail["type"] != "value_error"):
        key = _written_path(detail["loc"], given)
        if detail["type"] == "value_error":
            message = detail["msg"].removeprefix("Value error, ")
        elif detail["type"] == "missing":
            message = f"the key '{detail['loc'][-1]}' is required"
        else:
            message = f"{detail['msg'].replace('Input', 'the value')}, not {detail['input']!r}"
        by_key.setdefault(key, message)
    return [
        Problem(": ".join(filter(None, (source, key, message))), key=key or None)
        for key, message in by_key.items()
        if not any(other.startswith(f"{key}.") for other in by_key)
    ]


def _written_path(location: tuple[int | str, ...], given: Any) -> str:
    """The dotted key that the user wrote, without pydantic's names for union members."""
    keys = []
    for part in location:
        if isinstance(given, Mapping) and part in given:
            keys.append(str(part))
            given = given[part]
        elif isinstance(given, list) and isinstance(part, int):
            given = given[part]
    return ".".join(keys)
