"""The keyword arguments that several calls share. `None` leaves one unset."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

if TYPE_CHECKING:
    from ._arguments import StrPath
    from ._cancel import Cancel
    from ._draft import Draft
    from ._embedding import Embedder, Reranker
    from ._loaded import Progress
    from ._model import CacheGroup, Model
    from ._tools import Tool

CacheType: TypeAlias = Literal["f16", "q8_0", "q4_0"]


class LoadOptions(TypedDict, total=False):
    """How to load a model of any kind."""

    threads: int | None
    """The default is the fast cores that this process may use."""
    kernels: str | None
    """Pins a tier of kernels, such as "neon"."""
    cpu_mask: str | None
    """Keeps the threads on these cores, such as "0xf0" for cores 4 to 7."""
    device: str | None
    """Where to run: "cpu", which is the default, "auto", "vulkan" or "vulkan:N"."""
    gpu_layers: int | None
    """Puts only the last so many layers on the GPU."""
    device_cache: StrPath | None
    """The folder for what is learnt of each GPU."""
    share_threads: Model | Embedder | Reranker | None
    """Runs on another model's threads. It decides `threads`, `kernels`, `cpu_mask` and `device`."""
    context_size: int | None
    """The most tokens that a session may hold. The default is the trained length."""
    batch_size: int | None
    """The most tokens that one pass reads. The default is 512."""
    packed_cache: StrPath | None
    """Keeps the packed weights in this folder and maps them, so that processes share them."""
    expand_codebooks: bool | None
    """Holds IQ1, IQ2 and IQ3 weights as 4-bit codes, which take more memory and decode faster."""
    on_progress: Callable[[Progress], object] | None
    """Is called on the calling thread. An exception from it ends the load."""
    cancel: Cancel | None


class ModelOptions(LoadOptions, total=False):
    """How to load a `Model`."""

    cache_types: CacheType | tuple[CacheType, CacheType] | None
    """How the KV cache stores keys and values. The default is "f16" for both."""
    cache_memory: int | None
    """The most bytes that the KV caches of all sessions may take together."""
    cache_group: CacheGroup | None
    """Counts the caches of all the models in the group against this one's budget."""
    share_prefixes: bool | None
    """Lets each session go on from the longest prefix that any other has read."""
    expert_memory: int | None
    """Leaves a mixture's experts in the file, and holds at most this many bytes of them."""
    draft_head: bool | None
    """Also loads the model's head for multi-token prediction, for `Draft.ngrams`."""
    adapters: Sequence[StrPath | tuple[StrPath, float]] | None
    """LoRA adapters, as GGUF files or PEFT folders, each with its scale if that is not 1."""
    projector: StrPath | Literal[False] | None
    """The `mmproj` file. The default is that of a hub model or a folder, and False is none."""
    picture_tokens: int | None
    """The most tokens that a picture may take."""
    chat_template: str | None
    """A Jinja template, or a name such as "chatml", in place of the file's."""


class ChatOptions(TypedDict, total=False):
    """How the chat template lays a conversation out."""

    tools: Sequence[Tool] | None
    tool_choice: str | Mapping[str, Any] | None
    """One of "auto", "none" and "required", a tool's name, or OpenAI's object."""
    parallel_tool_calls: bool | None
    reasoning: bool | None
    """Whether a model that can think does. By default the template decides."""
    reasoning_effort: str | None
    chat_template_kwargs: Mapping[str, Any] | None
    """Variables for the template."""
    add_generation_prompt: bool | None
    """Whether the prompt ends by inviting the model's turn."""
    continue_final_message: bool | None


class GenerateOptions(ChatOptions, total=False):
    """How to answer. The samplers are llama.cpp's, and by default are as the model's file says."""

    max_tokens: int | None
    stop: str | Sequence[str] | None
    """Strings that end the answer, and are left out of it."""
    ignore_eos: bool | None
    control_tokens: bool | None
    """Spells out control tokens, which otherwise give no text."""
    split_reasoning: bool | None
    """Moves thoughts from `text` to `reasoning`. It is the default for a conversation."""
    grammar: str | None
    """GBNF that the whole answer must fit."""
    logprobs: int | None
    """Gives each token's logprob, with this many alternatives."""
    prompt_logprobs: int | None
    """The same for the prompt's tokens."""
    draft: Draft | None
    adapter_scales: Sequence[float] | None
    """The scale of each adapter, in place of the session's."""
    cancel: Cancel | None
    seed: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    typical_p: float | None
    top_n_sigma: float | None
    min_keep: int | None
    repeat_last_n: int | None
    repeat_penalty: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    dry_multiplier: float | None
    dry_base: float | None
    dry_allowed_length: int | None
    dry_penalty_last_n: int | None
    dry_sequence_breakers: Sequence[str] | None
    xtc_probability: float | None
    xtc_threshold: float | None
    dynatemp_range: float | None
    dynatemp_exponent: float | None
    mirostat: int | None
    mirostat_tau: float | None
    mirostat_eta: float | None
    logit_bias: dict[int, float] | None
    samplers: Sequence[str] | None
    """Which samplers run, and in what order."""


class EmbedOptions(TypedDict, total=False):
    """How to embed."""

    dimensions: int | None
    """Keeps the first so many values, which suits models that were trained for it."""
    prompt: str | None
    """The name of one of the model's `prompts`, such as "query"."""
    truncate: bool | None
    """Cuts the end off a text that is too long, which is otherwise an error."""
    cancel: Cancel | None
