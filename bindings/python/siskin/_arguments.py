"""Checking arguments, and putting them as the native module takes them."""

import difflib
import json
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from ._errors import InvalidInputError

StrPath: TypeAlias = str | os.PathLike[str]


def check_keywords(given: Mapping[str, object], known: type) -> dict[str, Any]:
    """The options that are not None. A name that the `TypedDict` lacks is an error."""
    names = known.__annotations__
    for name in given:
        if name not in names:
            hint = "".join(
                f"; did you mean {it!r}?" for it in difflib.get_close_matches(name, names, 1)
            )
            raise TypeError(f"unexpected keyword argument {name!r}{hint}")
    return {name: value for name, value in given.items() if value is not None}


def handle_of(name: str, value: Any, kind: type) -> Any:
    """The native value behind one of Siskin's objects."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} cannot be of type {type(value).__name__}")
    return vars(value)["_handle"]


def to_handles(options: dict[str, Any], **kinds: type) -> dict[str, Any]:
    """The options, with a native value for each of those named."""
    found = kinds.keys() & options.keys()
    return options | {name: handle_of(name, options[name], kinds[name]) for name in found}


def to_json(name: str, value: object) -> str:
    def plain(item: object) -> object:
        if isinstance(item, Mapping):
            return dict(item)
        raise TypeError(f"{name}: a value of type {type(item).__name__} is not JSON")

    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=plain)
    except ValueError as error:
        raise InvalidInputError(f"{name}: {error}") from None
