"""Pictures for messages."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import InvalidInputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._arguments import StrPath


class Picture:
    """A picture, for a part such as `{"type": "image", "image": picture}`.

    The source is a file's path or its bytes, in PNG, JPEG, WebP, GIF or BMP, or an array of uint8
    with the shape (height, width), (height, width, 3) or (height, width, 4). A part takes a source
    too, other than a `str`, but then reads it again for each answer.
    """

    def __init__(self, source: StrPath | bytes | bytearray | NDArray[Any]) -> None:
        if isinstance(source, str | os.PathLike):
            read = _native.open_picture(source)
        elif isinstance(source, bytes | bytearray):
            read = _native.picture_from_bytes(bytes(source))
        else:
            read = _from_array(source)
        self._url, self._width, self._height = read

    @property
    def width(self) -> int:
        """In pixels."""
        return self._width

    @property
    def height(self) -> int:
        """In pixels."""
        return self._height

    def to_data_url(self) -> str:
        """For an `image_url` part, which can be written as JSON."""
        return self._url

    def __repr__(self) -> str:
        return f"<siskin.Picture {self.width}x{self.height}>"


def _from_array(array: NDArray[Any]) -> tuple[str, int, int]:
    import numpy

    if not isinstance(array, numpy.ndarray):
        raise TypeError(f"a picture must be a path, bytes or an array, not {type(array).__name__}")
    if array.dtype != numpy.uint8 or array.ndim < 2 or array.shape[2:] not in [(), (3,), (4,)]:
        raise InvalidInputError(
            "a picture's array must be of uint8, with the shape (height, width), (height, width, 3)"
            f" or (height, width, 4), but this is of {array.dtype}, with the shape {array.shape}"
        )
    height, width, channels = (*array.shape, 1)[:3]
    return _native.picture_from_pixels(width, height, channels, array.tobytes())
