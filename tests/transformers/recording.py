"""What the recorders share. Run them where torch and transformers 5 are installed."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

Config = dict[str, Any]


def noise(name: str, shape: list[int]) -> torch.Tensor:
    """Small values for a matrix, and values near 1 for a vector. The tests compute the same."""
    places = torch.arange(torch.Size(shape).numel()) + 7 * sum(name.encode())
    values = ((places * places * 31 + places * 17) % 2003).reshape(shape) / 2003 - 0.5
    return values * 0.7 if len(shape) > 1 else values + 1


def fill(weights: Path) -> dict[str, list[int]]:
    """Replaces a file's values with noise, and gives its tensors' shapes."""
    shapes = {name: list(tensor.shape) for name, tensor in load_file(weights).items()}
    save_file({name: noise(name, shape) for name, shape in shapes.items()}, weights)
    return shapes


def describe(folder: Path) -> Config:
    """Fills the weights of a folder, and gives all that a test needs to make it again."""
    texts, weights = {}, {}
    for file in sorted(folder.rglob("*.*")):
        name = str(file.relative_to(folder))
        if file.suffix == ".safetensors":
            weights[name] = fill(file)
        elif file.suffix == ".json":
            texts[name] = json.loads(file.read_text())
        else:
            texts[name] = file.read_text()
    return {"texts": texts, "weights": weights}


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 4) for value in values.flatten().tolist()]


def write(name: str, records: list[Config]) -> None:
    lines = [json.dumps(record, separators=(",", ":")) for record in records]
    Path(__file__).with_name(name).write_text("[\n" + ",\n".join(lines) + "\n]\n")
