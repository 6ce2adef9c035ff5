"""Asking for an answer, and reading it as it comes."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, Unpack, overload

from . import _native
from ._answer import Answer, Piece, read_answer, read_piece
from ._arguments import check_keywords, to_handles, to_json
from ._cancel import Cancel
from ._draft import Draft
from ._errors import Error
from ._options import ChatOptions, GenerateOptions
from ._prompt import Chat, Message, Prompt
from ._schema import Schema

if TYPE_CHECKING:
    from ._session import Session

T = TypeVar("T")


class Generation(Generic[T]):
    """An answer that is being written, from `stream`. It runs only while it is iterated."""

    def __init__(self, _session: Session, _prompt: Any, _schema: Any, _options: Any) -> None:
        options = to_handles(check_keywords(_options, GenerateOptions), cancel=Cancel, draft=Draft)
        chat = {name: options.pop(name) for name in ChatOptions.__annotations__ if name in options}
        model = _session.model._handle
        prompt = _prompt if isinstance(_prompt, Prompt) else Chat(_prompt, chat).prompt(model)
        if chat and prompt is _prompt:
            raise TypeError(f"{', '.join(chat)} cannot go with a Prompt, which is laid out already")
        options.setdefault("split_reasoning", prompt._kind == "chat")
        if isinstance(options.get("stop"), str):
            options["stop"] = [options["stop"]]
        self._schema = None if _schema is None else Schema(_schema)
        if self._schema is not None:
            options["json_schema"] = to_json("json_schema", self._schema.json)
        self._handle = _native.new_generation(model, prompt._handle, options)
        self._tools = prompt._tools
        # It is let go at the end, since it may be this answer's own, and hold much memory.
        self._session: Session | None = _session
        self._outcome: Answer[T] | Error | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Piece:
        if (session := self._session) is None:
            raise StopIteration
        try:
            fields = _native.next_piece(self._handle, session._handle)
        except BaseException as error:
            del session  # The traceback would keep its KV cache.
            self._fail(error)
            raise
        if fields is None:
            self._session = None
            raise StopIteration
        if fields["finish"] is not None:
            self._session = None
        return read_piece(fields)

    def answer(self) -> Answer[T]:
        """Writes what is left, and returns the whole answer, from its first piece.

        After `close`, that is what had been written, with `Finish.CANCELLED`.
        """
        if self._outcome is None:
            session = self._session
            handle = None if session is None else session._handle
            try:
                fields, seed = _native.whole_answer(self._handle, handle)
            except BaseException as error:
                del session, handle  # The traceback would keep its KV cache.
                self._fail(error)
                raise
            self._session = None
            self._outcome = read_answer(fields, seed, self._schema, self._tools)
        if isinstance(self._outcome, Error):
            raise copy.copy(self._outcome)
        return self._outcome

    def close(self) -> None:
        """Stops the answer. Any thread may call it."""
        _native.stop(self._handle)
        self._session = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<siskin.Generation {'ended' if self._session is None else 'unfinished'}>"

    def _fail(self, error: BaseException) -> None:
        self.close()
        if isinstance(error, Error):
            # A copy has no traceback, which would make a cycle that keeps the model loaded.
            self._outcome = copy.copy(error)


class _Answering:
    """`generate` and `stream`, for both a model and a session."""

    def _session_for_answer(self) -> Session:
        raise NotImplementedError

    @overload
    def generate(
        self,
        prompt: str | Sequence[Message] | Prompt,
        *,
        json_schema: type[T],
        **options: Unpack[GenerateOptions],
    ) -> Answer[T]: ...

    @overload
    def generate(
        self,
        prompt: str | Sequence[Message] | Prompt,
        *,
        json_schema: Mapping[str, Any] | None = None,
        **options: Unpack[GenerateOptions],
    ) -> Answer[Any]: ...

    def generate(
        self,
        prompt: str | Sequence[Message] | Prompt,
        *,
        json_schema: Any = None,
        **options: Unpack[GenerateOptions],
    ) -> Answer[Any]:
        """Answers a user's message or a conversation, or continues a `Prompt`.

        `json_schema` is a dict, or a type such as a pydantic model. The text then fits it, and
        `Answer.parsed` is its value. `GenerateOptions` lists the other keywords.
        """
        return Generation[Any](self._session_for_answer(), prompt, json_schema, options).answer()

    @overload
    def stream(
        self,
        prompt: str | Sequence[Message] | Prompt,
        *,
        json_schema: type[T],
        **options: Unpack[GenerateOptions],
    ) -> Generation[T]: ...

    @overload
    def stream(
        self,
        prompt: str | Sequence[Message] | Prompt,
        *,
        json_schema: Mapping[str, Any] | None = None,
        **options: Unpack[GenerateOptions],
    ) -> Generation[Any]: ...

    def stream(
        self,
        prompt: str | Sequence[Message] | Prompt,
        *,
        json_schema: Any = None,
        **options: Unpack[GenerateOptions],
    ) -> Generation[Any]:
        """As `generate`, but a piece at a time."""
        return Generation(self._session_for_answer(), prompt, json_schema, options)
