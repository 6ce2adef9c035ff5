"""One exception for each kind of error."""


class Error(Exception):
    """The base of Siskin's exceptions. A value of the wrong type is a plain `TypeError`."""


class IoError(Error, OSError):
    """A file could not be read or written."""


class NetworkError(Error, OSError):
    """The hub could not be reached, or refused a request."""


class InvalidFileError(Error):
    """A file is damaged, incomplete, or not what it should be."""


class UnsupportedError(Error):
    """Valid, but not something that Siskin or this machine can do."""


class InvalidInputError(Error, ValueError):
    """A value cannot be used."""


class PromptTooLongError(InvalidInputError):
    """A prompt is longer than the context."""


class TemplateError(Error):
    """A chat template is missing or faulty, or refused the conversation."""


class InvalidAnswerError(Error):
    """An answer or a call does not fit its schema. Asking again may give one that does."""


class OutOfMemoryError(Error, MemoryError):
    """The memory could not be had, or other sessions hold the cache's budget."""


class CancelledError(Error):
    """The call's `Cancel` was raised."""


class InternalError(Error):
    """A fault in Siskin itself."""


# Tracebacks then give the names by which to catch them.
for _class in (Error, *Error.__subclasses__(), PromptTooLongError):
    _class.__module__ = "siskin"
