"""Runs quantised GGUF language models on the CPU, or on a GPU through Vulkan.

A streamed answer:

    for piece in siskin.Model("model.gguf").stream("Why is the sky blue?"):
        print(piece, end="", flush=True)
"""

from . import _native
from ._answer import Answer, Finish, Logprob, Piece, ToolCallPart, Usage
from ._cancel import Cancel
from ._draft import Draft
from ._embedding import Embedder, Ranking, Reranker
from ._errors import (
    CancelledError,
    Error,
    InternalError,
    InvalidAnswerError,
    InvalidFileError,
    InvalidInputError,
    IoError,
    NetworkError,
    OutOfMemoryError,
    PromptTooLongError,
    TemplateError,
    UnsupportedError,
)
from ._generation import Generation
from ._gpu import Gpu, gpus
from ._loaded import ModelInfo, Progress
from ._model import Adapter, CacheGroup, CacheStats, Model
from ._options import ChatOptions, EmbedOptions, GenerateOptions, LoadOptions, ModelOptions
from ._packing import pack, unpack
from ._picture import Picture
from ._prompt import Message, Prompt
from ._session import SavedSession, Session
from ._tokenizer import Tokenizer
from ._tools import Tool, ToolCall

__version__: str = _native.VERSION

__all__ = [
    "Adapter",
    "Answer",
    "CacheGroup",
    "CacheStats",
    "Cancel",
    "CancelledError",
    "ChatOptions",
    "Draft",
    "EmbedOptions",
    "Embedder",
    "Error",
    "Finish",
    "GenerateOptions",
    "Generation",
    "Gpu",
    "InternalError",
    "InvalidAnswerError",
    "InvalidFileError",
    "InvalidInputError",
    "IoError",
    "LoadOptions",
    "Logprob",
    "Message",
    "Model",
    "ModelInfo",
    "ModelOptions",
    "NetworkError",
    "OutOfMemoryError",
    "Picture",
    "Piece",
    "Progress",
    "Prompt",
    "PromptTooLongError",
    "Ranking",
    "Reranker",
    "SavedSession",
    "Session",
    "TemplateError",
    "Tokenizer",
    "Tool",
    "ToolCall",
    "ToolCallPart",
    "UnsupportedError",
    "Usage",
    "__version__",
    "gpus",
    "pack",
    "unpack",
]
