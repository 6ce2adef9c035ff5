"""Packed models, which are mapped in place and serve instead of their GGUF files."""

from collections.abc import Callable

from . import _native
from ._arguments import StrPath, handle_of
from ._cancel import Cancel
from ._loaded import Progress, to_observer


def pack(
    model: StrPath,
    output: StrPath,
    *,
    on_progress: Callable[[Progress], object] | None = None,
    cancel: Cancel | None = None,
) -> None:
    """Writes a packed model, and checks that it gives its GGUF file back."""
    _write(True, model, output, on_progress, cancel)


def unpack(
    model: StrPath,
    output: StrPath,
    *,
    on_progress: Callable[[Progress], object] | None = None,
    cancel: Cancel | None = None,
) -> None:
    """Writes the GGUF file that a packed model was made from, byte for byte."""
    _write(False, model, output, on_progress, cancel)


def _write(
    packs: bool, model: StrPath, output: StrPath, on_progress: object, cancel: Cancel | None
) -> None:
    flag = None if cancel is None else handle_of("cancel", cancel, Cancel)
    observer = None if on_progress is None else to_observer(on_progress)
    _native.pack(packs, model, output, observer, flag)
