"""Speculative decoding."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from . import _native
from ._arguments import handle_of
from ._loaded import _Loaded

if TYPE_CHECKING:
    from ._model import Model


class Draft:
    """How to guess the next tokens, so that one pass checks several. The answer stays the same.

    `max_tokens` is the most guesses for a pass: 15 by default, and at most 63. A token is guessed
    only if its chance is above `min_chance`, whose default suits the model and the CPU.
    """

    _handle: _native.Handle
    _source: str

    def __init__(self) -> None:
        raise TypeError("use Draft.ngrams or Draft.model")

    @classmethod
    def ngrams(cls, *, max_tokens: int | None = None, min_chance: float | None = None) -> Self:
        """Guesses that text which has begun to repeat the context will go on doing so."""
        return cls._of("ngrams", _native.new_draft(None, max_tokens, min_chance))

    @classmethod
    def model(
        cls,
        target: Model,
        small: Model,
        *,
        max_tokens: int | None = None,
        min_chance: float | None = None,
    ) -> Self:
        """Also asks a much smaller model, and keeps it loaded. Give that `share_threads=target`."""
        models = handle_of("target", target, _Loaded), handle_of("small", small, _Loaded)
        return cls._of(small.path.name, _native.new_draft(models, max_tokens, min_chance))

    @classmethod
    def _of(cls, source: str, handle: _native.Handle) -> Self:
        draft = cls.__new__(cls)
        draft._source, draft._handle = source, handle
        return draft

    def __repr__(self) -> str:
        return f"<siskin.Draft from {self._source}>"
