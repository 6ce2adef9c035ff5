"""Tools, and the model's calls of them."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ._arguments import to_json
from ._errors import InvalidAnswerError, InvalidInputError
from ._schema import Schema

Tool: TypeAlias = Mapping[str, Any] | Callable[..., Any]
"""A dict in OpenAI's form, a function with annotations, or a class such as a pydantic model."""


class OfferedTool:
    """A tool as the model is shown it, and the way to read its arguments."""

    def __init__(self, tool: Tool) -> None:
        self.is_function = not isinstance(tool, Mapping | type)
        if isinstance(tool, Mapping):
            self.json, self.arguments = dict(tool), Schema({})
            function = tool.get("function", tool)
            self.name = str(function.get("name")) if isinstance(function, Mapping) else ""
            return
        if not callable(tool) or not hasattr(tool, "__name__"):
            raise TypeError(f"a tool must be a dict, a named function or a class, not {tool!r}")
        self.name = tool.__name__
        self.arguments = Schema(_deferred(tool) if self.is_function else tool)
        parameters = self.arguments.json
        if parameters.get("type", "object") != "object":
            raise TypeError(f"the tool {self.name} must take its arguments by name")
        # The name and the description stand beside the parameters, and need not cost tokens twice.
        parameters = {k: v for k, v in parameters.items() if k not in ("title", "description")}
        description = inspect.cleandoc(tool.__doc__ or "")
        function = {"name": self.name, "description": description, "parameters": parameters}
        self.json = {"type": "function", "function": function}


def _deferred(function: Callable[..., Any]) -> Callable[..., Any]:
    """pydantic calls a function to check its arguments. This one only binds them."""

    @functools.wraps(function)
    def bind(*args: Any, **kwargs: Any) -> Any:
        return functools.partial(function, *args, **kwargs)

    return bind


@dataclass(frozen=True)
class ToolCall:
    """One call that an answer makes."""

    id: str
    name: str
    arguments: str
    """JSON, as the model wrote it. It is unfinished if the answer was cut short."""
    _tool: OfferedTool | None = field(default=None, repr=False, compare=False)

    @property
    def parsed(self) -> Any:
        """The checked arguments: an instance if the tool is a class, and otherwise a dict."""
        tool, parsed = self._parse()
        return parsed.keywords if tool.is_function else parsed

    def run(self) -> Any:
        """Checks the arguments, calls the tool's function with them, and returns its result."""
        tool, parsed = self._parse()
        if not tool.is_function:
            raise InvalidInputError(f"the tool {self.name} is not a function; use `parsed`")
        return parsed()

    def message(self, result: object) -> dict[str, Any]:
        """The message that tells the model the result, which is text or is written as JSON."""
        content = result if isinstance(result, str) else to_json("result", result)
        return {"role": "tool", "tool_call_id": self.id, "name": self.name, "content": content}

    def _parse(self) -> tuple[OfferedTool, Any]:
        if self._tool is None:
            raise InvalidAnswerError(f"the model called {self.name!r}, which was not offered")
        return self._tool, self._tool.arguments.parse(self.arguments, f"the call of {self.name}")
