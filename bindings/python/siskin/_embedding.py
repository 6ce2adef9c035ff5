"""Models that give vectors or scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

from . import _native
from ._arguments import StrPath, check_keywords, handle_of, to_handles
from ._cancel import Cancel
from ._loaded import _Loaded
from ._options import EmbedOptions, LoadOptions

# Importing NumPy takes longer than loading a small model, so it waits until it is needed.
if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray


class Embedder(_Loaded):
    """A model that turns texts into vectors of length 1. It is named as a `Model` is."""

    def __init__(self, model: StrPath, **options: Unpack[LoadOptions]) -> None:
        super().__init__("embedder", model, check_keywords(options, LoadOptions))

    def embed(
        self, texts: str | Sequence[str], **options: Unpack[EmbedOptions]
    ) -> NDArray[numpy.float32]:
        """A row for each text, or one vector for a str. Many texts in one call are much faster."""
        given = to_handles(check_keywords(options, EmbedOptions), cancel=Cancel)
        if isinstance(texts, str):
            return _array(_native.embed(self._handle, [texts], given)[0])
        values, width = _native.embed(self._handle, texts, given)
        return _array(values).reshape(-1, width)

    def embed_tokens(
        self, tokens: Sequence[Sequence[int]], **options: Unpack[EmbedOptions]
    ) -> NDArray[numpy.float32]:
        """A row for each list of exactly these tokens: no prompt or special token is added."""
        given = to_handles(check_keywords(options, EmbedOptions), cancel=Cancel)
        values, width = _native.embed_tokens(self._handle, tokens, given)
        return _array(values).reshape(-1, width)

    @property
    def dimensions(self) -> int:
        """The length of a whole vector."""
        return self._describe()["dimensions"]

    @property
    def prompts(self) -> dict[str, str]:
        """The prompts that it was trained with, by name."""
        return dict(self._describe()["prompts"])


@dataclass(frozen=True, eq=False)
class Ranking:
    """A score for each document."""

    scores: NDArray[numpy.float32]
    """In the documents' order. Higher is better, and the sigmoid of one is a probability."""
    best_first: list[int]
    """The documents' indices, from the highest score to the lowest."""
    tokens: int
    """The number of tokens that were read."""


class Reranker(_Loaded):
    """A model that says how well documents answer a query. It is named as a `Model` is."""

    def __init__(self, model: StrPath, **options: Unpack[LoadOptions]) -> None:
        super().__init__("reranker", model, check_keywords(options, LoadOptions))

    def rank(
        self,
        query: str,
        documents: Sequence[str],
        *,
        truncate: bool = False,
        cancel: Cancel | None = None,
    ) -> Ranking:
        """Scores each document. `truncate` cuts a pair that is too long, which is else an error."""
        flag = None if cancel is None else handle_of("cancel", cancel, Cancel)
        scores, best_first, tokens = _native.rank(self._handle, query, documents, truncate, flag)
        return Ranking(_array(scores), best_first, tokens)


def _array(values: bytearray) -> NDArray[numpy.float32]:
    import numpy

    return numpy.frombuffer(values, numpy.float32)
