"""What models of every kind have."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from . import _native
from ._arguments import StrPath, to_handles
from ._cancel import Cancel
from ._tokenizer import Tokenizer


@dataclass(frozen=True)
class Progress:
    """How many of a file's bytes are done. "waiting" is for another process, and has no total."""

    stage: Literal["waiting", "downloading", "writing", "loading"]
    name: str
    done: int
    total: int


def to_observer(on_progress: object) -> Callable[..., object]:
    if not callable(on_progress):
        raise TypeError("on_progress must be a function")
    return lambda *fields: on_progress(Progress(*fields))


@dataclass(frozen=True)
class ModelInfo:
    """A model's family and sizes."""

    architecture: str
    parameters: int
    weight_bytes: int
    layers: int
    width: int
    vocabulary_size: int
    trained_context: int


class _Loaded:
    def __init__(self, kind: str, model: StrPath, options: dict[str, Any]) -> None:
        options = to_handles(options, cancel=Cancel, context=_Loaded)
        if "on_progress" in options:
            options["on_progress"] = to_observer(options["on_progress"])
        self._handle, self._path = _native.load(kind, model, options)
        self._info = ModelInfo(**self._describe()["info"])
        self._tokenizer = Tokenizer(self._handle)
        self._is_closed = False

    @property
    def path(self) -> Path:
        """The GGUF file, which for a hub model or a converted folder is in the cache."""
        return self._path

    @property
    def info(self) -> ModelInfo:
        """Its family and sizes."""
        return self._info

    @property
    def tokenizer(self) -> Tokenizer:
        """Turns text into this model's tokens, and back."""
        return self._tokenizer

    @property
    def device(self) -> str:
        """Where it runs now. It becomes "cpu" if the GPU fails."""
        return self._describe()["device"]

    @property
    def token_limit(self) -> int:
        """The most tokens that one input may have."""
        return self._describe()["token_limit"]

    def release_memory(self) -> int:
        """Gives idle memory back, and says about how many bytes. Sessions keep what they hold."""
        return _native.release_memory(self._handle)

    def close(self) -> None:
        """Frees the model, once any call that another thread is making has ended."""
        self._is_closed = True
        _native.close(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"<siskin.{type(self).__name__} {str(self.path)!r}: {self.info.architecture}, "
            f"{self.info.parameters:,} parameters{', closed' if self._is_closed else ''}>"
        )

    def _describe(self) -> "_native.ModelFacts":
        return _native.describe(self._handle)
