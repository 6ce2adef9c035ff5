"""The devices that Vulkan offers."""

from dataclasses import dataclass

from . import _native
from ._arguments import StrPath


@dataclass(frozen=True)
class Gpu:
    """One of Vulkan's devices."""

    device: str
    """What to pass as `device`, such as "vulkan:0"."""
    name: str
    driver: str
    memory_bytes: int
    shares_memory: bool
    is_software: bool
    features: list[str]


def gpus(*, device_cache: StrPath | None = None) -> list[Gpu]:
    """The GPUs, best first. There are none where there is no Vulkan."""
    return [Gpu(**fields) for fields in _native.gpus(device_cache)]
