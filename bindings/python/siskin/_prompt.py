"""What a model is asked to continue."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

from . import _native
from ._arguments import to_json
from ._picture import Picture
from ._tools import OfferedTool

Message: TypeAlias = Mapping[str, Any]
"""A dict in OpenAI's form. A user's content may also have parts of the type "image"."""


class Prompt:
    """A whole input. `Model.chat_prompt` makes one of a conversation."""

    _handle: _native.Handle
    _kind: str
    _tools: Mapping[str, OfferedTool]

    def __init__(self) -> None:
        raise TypeError("use Prompt.text, Prompt.raw, Prompt.tokens or Model.chat_prompt")

    @classmethod
    def text(cls, text: str) -> Self:
        """Text to continue. All of it stays text, even where it spells a control token."""
        return cls._of("text", _native.text_prompt(text, False), {})

    @classmethod
    def raw(cls, text: str) -> Self:
        """Text in which spellings such as `<|im_start|>` are control tokens. It must be trusted."""
        return cls._of("raw", _native.text_prompt(text, True), {})

    @classmethod
    def tokens(cls, tokens: Sequence[int]) -> Self:
        """Exactly these tokens: not even BOS is added."""
        return cls._of("tokens", _native.token_prompt(tokens), {})

    @classmethod
    def _of(cls, kind: str, handle: _native.Handle, tools: Mapping[str, OfferedTool]) -> Self:
        prompt = cls.__new__(cls)
        prompt._kind, prompt._handle, prompt._tools = kind, handle, tools
        return prompt

    def __repr__(self) -> str:
        return f"<siskin.Prompt kind={self._kind!r}>"


class Chat:
    """A conversation and its `ChatOptions`, as the JSON of a request."""

    def __init__(self, messages: str | Sequence[Message], options: Mapping[str, Any]) -> None:
        request = {**options, "messages": [_with_urls(it) for it in _as_messages(messages)]}
        self.reasoning = request.pop("reasoning", None)
        if not isinstance(options.get("tools", []), Sequence):
            raise TypeError("tools must be a list")
        tools = [OfferedTool(tool) for tool in options.get("tools", [])]
        self.tools = {tool.name: tool for tool in tools}
        request["tools"] = [tool.json for tool in tools]
        choice = options.get("tool_choice")
        if isinstance(choice, str) and choice not in ("auto", "none", "required"):
            request["tool_choice"] = {"type": "function", "function": {"name": choice}}
        self.json = to_json("the conversation", request)

    def prompt(self, model: _native.Handle) -> Prompt:
        return Prompt._of("chat", _native.chat_prompt(model, self.json, self.reasoning), self.tools)

    def prefix(self, model: _native.Handle) -> Prompt:
        return Prompt._of("chat", _native.chat_prefix(model, self.json, self.reasoning), self.tools)


def _as_messages(given: object) -> Sequence[Message]:
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if not isinstance(given, Sequence) or not all(isinstance(it, Mapping) for it in given):
        raise TypeError("a conversation must be a str, or a list of messages that are dicts")
    return given


def _with_urls(message: Message) -> Message:
    def convert(part: Any) -> Any:
        if not isinstance(part, Mapping) or part.get("type") != "image":
            return part
        source: Any = part.get("image")
        # Messages often come from a stranger's JSON, which must not name this machine's files.
        if isinstance(source, str):
            raise TypeError("an image part takes a pathlib.Path or a siskin.Picture, and no str")
        picture = source if isinstance(source, Picture) else Picture(source)
        return {"type": "image_url", "image_url": {"url": picture.to_data_url()}}

    content = message.get("content")
    if not isinstance(content, list | tuple):
        return message
    return {**message, "content": [convert(part) for part in content]}
