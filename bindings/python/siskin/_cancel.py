"""Stopping work from another thread."""

from . import _native


class Cancel:
    """A flag that any thread may raise, to stop the calls that were given it as `cancel`.

    An answer then ends with `Finish.CANCELLED`, and other calls raise `CancelledError`.
    """

    def __init__(self) -> None:
        self._handle = _native.new_cancel()

    def cancel(self) -> None:
        """Raises the flag."""
        _native.set_cancelled(self._handle, True)

    def reset(self) -> None:
        """Lowers the flag, so that it can be used again."""
        _native.set_cancelled(self._handle, False)

    @property
    def is_cancelled(self) -> bool:
        """Whether the flag is raised."""
        return _native.is_cancelled(self._handle)

    def __repr__(self) -> str:
        return f"<siskin.Cancel is_cancelled={self.is_cancelled}>"
