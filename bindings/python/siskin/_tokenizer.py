"""Text to tokens, and back."""

from collections.abc import Mapping, Sequence

from . import _native


class Tokenizer:
    """A model's `tokenizer`. It works for as long as the model is open."""

    def __init__(self, _model: "_native.Handle") -> None:
        self._model, self._facts = _model, _native.describe_tokenizer(_model)

    def encode(self, text: str, *, add_bos: bool = True, parse_special: bool = False) -> list[int]:
        """The tokens of a text, after BOS if the model wants one.

        With `parse_special`, spellings such as `<|im_end|>` become control tokens.
        """
        return _native.encode(self._model, text, add_bos, parse_special)

    def decode(self, tokens: Sequence[int]) -> str:
        """The text, without control tokens. Bytes that make no character become U+FFFD."""
        return _native.decode(self._model, tokens)

    def infill(self, prefix: str, suffix: str, files: Mapping[str, str] | None = None) -> list[int]:
        """The tokens that ask for what lies between two texts, given other files by name."""
        return _native.infill(self._model, prefix, suffix, list((files or {}).items()))

    def spelling(self, token: int) -> str | None:
        """How the file spells a token, or None if it has no such token."""
        return _native.describe_token(self._model, token)["spelling"]

    def token_bytes(self, token: int) -> bytes:
        """The bytes that a token adds to a text, which may be part of a character."""
        return _native.describe_token(self._model, token)["bytes"]

    def is_control(self, token: int) -> bool:
        """Whether a token marks the structure of a prompt, and is no part of its text."""
        return _native.describe_token(self._model, token)["is_control"]

    @property
    def vocabulary_size(self) -> int:
        """How many tokens there are."""
        return self._facts["vocabulary_size"]

    @property
    def bos(self) -> int | None:
        """The token that begins a sequence."""
        return self._facts["bos"]

    @property
    def eos(self) -> int | None:
        """The token that ends a sequence."""
        return self._facts["eos"]

    @property
    def adds_bos(self) -> bool:
        """Whether the model wants its prompts to start with `bos`."""
        return self._facts["adds_bos"]

    @property
    def end_tokens(self) -> list[int]:
        """The tokens that end an answer."""
        return list(self._facts["end_tokens"])

    def __repr__(self) -> str:
        return f"<siskin.Tokenizer vocabulary_size={self.vocabulary_size}>"
