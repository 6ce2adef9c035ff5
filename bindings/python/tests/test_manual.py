import re
import shutil

from support import MODELS, ROOT

import siskin


def test_the_snippets_of_the_manual_run(tmp_path, monkeypatch):
    """In their order, with a tiny model for each that they name, and short seeded answers."""
    load, new_generation = siskin._native.load, siskin._native.new_generation

    def load_tiny(kind, name, options):
        if "VLM" in name:
            return load(kind, MODELS / "vision.gguf", {"projector": MODELS / "mmproj.gguf"})
        return load(kind, MODELS / f"{'tools' if kind == 'generator' else kind}.gguf", options)

    def new_short(model, prompt, options):
        return new_generation(model, prompt, {"max_tokens": 150, "seed": 1} | options)

    monkeypatch.setattr(siskin._native, "load", load_tiny)
    monkeypatch.setattr(siskin._native, "new_generation", new_short)
    monkeypatch.chdir(tmp_path)
    shutil.copy(MODELS / "picture.png", "bird.png")
    manual, names = (ROOT / "docs/python.md").read_text("utf-8"), {"__name__": __name__}
    for snippet in re.findall(r"^```python\n(.*?)^```", manual, re.DOTALL | re.MULTILINE):
        exec(snippet, names)  # noqa: S102
    assert isinstance(names["bird"], names["Bird"]) and names["vectors"].shape[0] == 2
