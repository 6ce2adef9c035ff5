"""A model that generates text."""

import contextlib
import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from . import _native
from ._arguments import StrPath, check_keywords, to_handles
from ._generation import _Answering
from ._gpu import Gpu
from ._loaded import _Loaded
from ._options import CacheType, ChatOptions, ModelOptions
from ._prompt import Chat, Message, Prompt
from ._session import Session


@dataclass(frozen=True)
class Adapter:
    """A LoRA adapter, and its scale where a session or an answer does not say."""

    path: Path
    scale: float


@dataclass(frozen=True)
class CacheStats:
    """What a model's KV cache holds, and how it has fared."""

    used_bytes: int
    budget_bytes: int
    prefixes: int
    hits: int
    misses: int
    evictions: int


class CacheGroup:
    """Models whose KV caches share one budget. Give it to each as `cache_group`."""

    def __init__(self) -> None:
        self._handle = _native.new_cache_group()


class Model(_Loaded, _Answering):
    """A language model, from a GGUF file, a hub-style folder, or `hf:OWNER/REPO[:TYPE]`.

    `ModelOptions` lists the keywords. Any thread may use it. Its own `generate` and `stream` take
    a new session each time, so a conversation is faster in one `session()`.
    """

    def __init__(self, model: StrPath, **options: Unpack[ModelOptions]) -> None:
        given = to_handles(check_keywords(options, ModelOptions), cache_group=CacheGroup)
        adapters = given.get("adapters", [])
        if isinstance(adapters, str | os.PathLike):
            raise TypeError("adapters must be a list")
        given["adapters"] = [it if isinstance(it, tuple) else (it, 1.0) for it in adapters]
        self._cache_types: CacheType | tuple[CacheType, CacheType] = given.get("cache_types", "f16")
        self._sessions: weakref.WeakSet[Session] = weakref.WeakSet()
        super().__init__("generator", model, given)

    def session(self) -> Session:
        """Starts an empty session. Its memory grows with the tokens that it reads."""
        return Session(self, _native.new_session(self._handle))

    def chat_prompt(
        self, messages: str | Sequence[Message], **options: Unpack[ChatOptions]
    ) -> Prompt:
        """A conversation as the chat template lays it out."""
        return Chat(messages, check_keywords(options, ChatOptions)).prompt(self._handle)

    def count_tokens(self, prompt: str | Sequence[Message] | Prompt) -> int:
        """How much of the context a prompt takes up. A str is a user's message here too."""
        laid_out = prompt if isinstance(prompt, Prompt) else self.chat_prompt(prompt)
        return _native.count_tokens(self._handle, laid_out._handle)

    def fit_chat(
        self, messages: Sequence[Message], room: int, **options: Unpack[ChatOptions]
    ) -> list[Message]:
        """The conversation without its oldest turns, if it leaves fewer than `room` tokens free.

        System messages and the last turn always stay.
        """
        chat = Chat(messages, check_keywords(options, ChatOptions))
        count = _native.fit_chat(self._handle, chat.json, chat.reasoning, room)
        turns = [at for at, it in enumerate(messages) if it["role"] not in ("system", "developer")]
        dropped = set(turns[:count])
        return [message for at, message in enumerate(messages) if at not in dropped]

    def state_bytes(self, tokens: int) -> int:
        """About how much memory a session of so many tokens takes."""
        return _native.state_bytes(self._handle, tokens, self._cache_types)

    def cache_stats(self) -> CacheStats:
        """What the KV cache holds now."""
        return CacheStats(**_native.cache_stats(self._handle))

    @property
    def context_size(self) -> int:
        """The most tokens that a session may hold. `token_limit` is less if the budget is short."""
        return self._describe()["context_size"]

    @property
    def batch_size(self) -> int:
        """The most tokens that one pass reads."""
        return self._describe()["batch_size"]

    @property
    def threads(self) -> int:
        """The number of threads that share a pass."""
        return self._describe()["threads"]

    @property
    def kernels(self) -> str:
        """The name of the CPU's tier of kernels."""
        return self._describe()["kernels"]

    @property
    def gpu(self) -> Gpu | None:
        """The GPU that it runs on now."""
        fields = self._describe()["gpu"]
        return None if fields is None else Gpu(**fields)

    @property
    def gpu_layers(self) -> int:
        """How many of its layers are on the GPU now."""
        return self._describe()["gpu_layers"]

    @property
    def adapters(self) -> list[Adapter]:
        """The LoRA adapters that it was loaded with, in their order."""
        return [Adapter(*fields) for fields in self._describe()["adapters"]]

    @property
    def reads_pictures(self) -> bool:
        """Whether it has a projector."""
        return self._describe()["reads_pictures"]

    @property
    def chat_template(self) -> str | None:
        """The source of its chat template."""
        return self._describe()["chat_template"]

    def close(self) -> None:
        """Frees the model and its sessions, once the calls of other threads have ended."""
        super().close()
        # Iterating would fail if another thread added one meanwhile.
        with contextlib.suppress(KeyError):
            while True:
                self._sessions.pop().close()

    def _session_for_answer(self) -> Session:
        return self.session()
