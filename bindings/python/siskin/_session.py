"""One conversation's tokens, and their KV cache."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

from . import _native
from ._answer import Usage
from ._arguments import StrPath, check_keywords
from ._cancel import Cancel
from ._generation import Generation, _Answering
from ._options import ChatOptions
from ._prompt import Chat, Message, Prompt

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    from ._model import Model


class Session(_Answering):
    """One conversation with a model, from `Model.session`.

    A prompt is always the whole input, and only what has changed is read again. A session stays
    usable after an error or Ctrl-C. Calls from several threads take turns.
    """

    def __init__(self, _model: Model, _handle: _native.Handle) -> None:
        self._model, self._handle, self._is_closed = _model, _handle, False
        _model._sessions.add(self)

    @property
    def model(self) -> Model:
        """The model that it runs on."""
        return self._model

    @property
    def tokens(self) -> list[int]:
        """The tokens so far, prompts and answers alike. A picture's are 2**31 or more."""
        return _native.tokens(self._handle)

    @property
    def adapter_scales(self) -> Sequence[float]:
        """The scale of each of the model's adapters. Those that are left out get 0."""
        return tuple(_native.adapter_scales(self._handle))

    @adapter_scales.setter
    def adapter_scales(self, scales: Sequence[float]) -> None:
        _native.set_adapter_scales(self._handle, scales)

    def prefill(
        self,
        prompt: str | Sequence[Message] | Prompt,
        *,
        cancel: Cancel | None = None,
        **options: Unpack[ChatOptions],
    ) -> Usage:
        """Reads the start of a conversation ahead of its question, to answer that sooner.

        It stops where the user's next words will go, so a last message of theirs may still grow.
        `add_generation_prompt` and `continue_final_message` choose another end. A cancel keeps
        what has been read.
        """
        given: dict[str, Any] = check_keywords(options, ChatOptions)
        has_end = given.keys() & {"add_generation_prompt", "continue_final_message"}
        if not isinstance(prompt, Prompt) and not has_end:
            prompt, given = Chat(prompt, given).prefix(self._model._handle), {}
        given |= {"max_tokens": 0, "cancel": cancel}
        return Generation[Any](self, prompt, None, given).answer().usage

    def fork(self) -> Session:
        """A session with the same tokens, which goes on by itself. It takes no time or memory."""
        return Session(self._model, _native.fork(self._handle))

    def eval(self, tokens: Sequence[int], keep: int = 1) -> NDArray[numpy.float32]:
        """Appends tokens, and returns a row of logits for each of the last `keep` of them."""
        import numpy

        logits = numpy.frombuffer(_native.eval(self._handle, tokens, keep), numpy.float32)
        return logits.reshape(keep, self._model.info.vocabulary_size)

    def rewind(self, length: int) -> None:
        """Keeps only the first so many tokens."""
        _native.rewind(self._handle, length)

    def checkpoint(self) -> None:
        """Makes it cheap to rewind to here, on a model with recurrent or sliding layers."""
        _native.checkpoint(self._handle)

    def save(self, path: StrPath, *, notes: str = "") -> None:
        """Writes the tokens, their KV cache and any notes. The file appears whole or not at all."""
        _native.save(self._handle, path, notes)

    def restore(self, saved: StrPath) -> int:
        """Takes a saved session's tokens, and says how many need not be read again."""
        return _native.restore(self._handle, saved)

    def close(self) -> None:
        """Frees its memory, once any call that another thread is making has ended."""
        self._is_closed = True
        _native.close(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"<siskin.Session of {self._model.path.name!r}{', closed' if self._is_closed else ''}>"
        )

    def _session_for_answer(self) -> Session:
        return self


class SavedSession:
    """What a session's file says, read without a model. `Session.restore` takes it as a path."""

    def __init__(self, path: StrPath) -> None:
        self._path = os.fspath(path)
        self._notes, self._tokens = _native.read_saved(path)

    @property
    def notes(self) -> str:
        """What `Session.save` was given."""
        return self._notes

    @property
    def tokens(self) -> list[int]:
        """The session's tokens."""
        return list(self._tokens)

    def __fspath__(self) -> str:
        return self._path

    def __repr__(self) -> str:
        return f"siskin.SavedSession({self._path!r})"
