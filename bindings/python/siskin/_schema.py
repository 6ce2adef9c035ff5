"""JSON schemas, as dicts or as types that pydantic describes."""

import json
from collections.abc import Mapping
from typing import Any

from ._errors import InvalidAnswerError


class Schema:
    """A JSON schema, and the way to read what fits it."""

    def __init__(self, source: Any) -> None:
        self._adapter = None
        if isinstance(source, Mapping):
            self.json = dict(source)
            return
        if isinstance(source, str | bytes):
            raise TypeError("a schema must be a dict or a type; use json.loads on text")
        try:
            import pydantic
        except ImportError as error:
            message = "a schema or a tool that is not a dict needs pydantic: pip install pydantic"
            raise ImportError(message, name="pydantic") from error
        self._adapter = pydantic.TypeAdapter[Any](source)
        self.json = self._adapter.json_schema()

    def parse(self, text: str, name: str) -> Any:
        try:
            return json.loads(text) if self._adapter is None else self._adapter.validate_json(text)
        except ValueError as error:
            raise InvalidAnswerError(f"{name} does not fit its schema: {error}") from error
