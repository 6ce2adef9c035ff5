"""What a generation gives back."""

import enum
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from ._errors import InvalidAnswerError
from ._schema import Schema
from ._tools import OfferedTool, ToolCall

T = TypeVar("T")


class Finish(enum.StrEnum):
    """Why an answer ended."""

    END_TOKEN = "end_token"
    STOP_STRING = "stop_string"
    TOKEN_LIMIT = "token_limit"
    CONTEXT_FULL = "context_full"
    CANCELLED = "cancelled"
    TOOL_CALLS = "tool_calls"

    @property
    def reason(self) -> str:
        """OpenAI's name for it: "stop", "length" or "tool_calls"."""
        if self in (Finish.TOKEN_LIMIT, Finish.CONTEXT_FULL):
            return "length"
        return "tool_calls" if self is Finish.TOOL_CALLS else "stop"


@dataclass(frozen=True)
class Usage:
    """The tokens and the seconds that an answer took."""

    prompt_tokens: int
    cached_tokens: int
    """How many of the prompt's tokens did not have to be read again."""
    generated_tokens: int
    reasoning_tokens: int
    drafted_tokens: int
    accepted_tokens: int
    prompt_time: float
    """From the start until the first token was chosen."""
    generation_time: float
    """From the first token to the latest."""


@dataclass(frozen=True)
class Logprob:
    """A token and the natural logarithm of its probability, before any sampler."""

    token: int
    value: float
    alternatives: "list[Logprob]"
    """The likeliest tokens in its place, likeliest first."""


@dataclass(frozen=True)
class ToolCallPart:
    """The next part of a call. Only the first has the name."""

    index: int
    name: str | None
    arguments: str


@dataclass(frozen=True)
class _Text:
    text: str
    reasoning: str
    tokens: list[int] = field(repr=False)
    logprobs: list[Logprob] = field(repr=False)
    prompt_logprobs: list[Logprob] = field(repr=False)
    """One for each of the prompt's tokens but its first."""
    stop_string: str | None = field(repr=False)
    usage: Usage = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Piece(_Text):
    """The next part of an answer, in whole characters. It prints as its text."""

    tool_calls: list[ToolCallPart]
    finish: Finish | None
    """Set in the last piece."""


@dataclass(frozen=True)
class Answer(_Text, Generic[T]):
    """A whole answer. It prints as its text."""

    tool_calls: list[ToolCall]
    finish: Finish
    seed: int
    """The seed that repeats it."""
    _schema: Schema | None = field(repr=False, compare=False)

    @cached_property
    def parsed(self) -> T:
        """The text, read as `json_schema` says. It raises `InvalidAnswerError` if it cannot be."""
        if self._schema is None:
            raise InvalidAnswerError("the answer was asked for without a json_schema")
        if self.finish is not Finish.END_TOKEN:
            raise InvalidAnswerError(f"the answer holds no whole JSON: it ended by {self.finish}")
        return cast(T, self._schema.parse(self.text, "the answer"))

    @property
    def message(self) -> dict[str, Any]:
        """The assistant's message, to add to the conversation."""
        calls = [
            {
                "id": it.id,
                "type": "function",
                "function": {"name": it.name, "arguments": it.arguments},
            }
            for it in self.tool_calls
        ]
        extras = {"reasoning_content": self.reasoning, "tool_calls": calls}
        return {"role": "assistant", "content": self.text} | {k: v for k, v in extras.items() if v}


def read_piece(fields: dict[str, Any]) -> Piece:
    _read_shared(fields)
    if fields["tool_calls"]:
        fields["tool_calls"] = [ToolCallPart(*part) for part in fields["tool_calls"]]
    fields["finish"] = fields["finish"] and Finish(fields["finish"])
    return _with_fields(Piece, fields)


def read_answer(
    fields: dict[str, Any], seed: int, schema: Schema | None, tools: Mapping[str, OfferedTool]
) -> Answer[Any]:
    _read_shared(fields)
    parts = fields["tool_calls"]
    fields["tool_calls"] = [
        ToolCall(
            f"call_{os.urandom(12).hex()}",
            name,
            "".join(text for other, _, text in parts if other == index),
            tools.get(name),
        )
        for index, name, _ in parts
        if name is not None
    ]
    fields["finish"] = Finish(fields["finish"] or Finish.CANCELLED)
    return Answer(**fields, seed=seed, _schema=schema)


def _read_shared(fields: dict[str, Any]) -> None:
    fields["usage"] = _with_fields(Usage, fields["usage"])
    for name in ("logprobs", "prompt_logprobs"):
        if fields[name]:
            fields[name] = [
                Logprob(token, value, [Logprob(other, its, []) for other, its in alternatives])
                for (token, value), alternatives in fields[name]
            ]


def _with_fields(kind: type[T], fields: dict[str, Any]) -> T:
    # A frozen dataclass sets its fields by a call each, and every token empties the CPU's caches.
    made = object.__new__(kind)
    object.__setattr__(made, "__dict__", fields)
    return made
