"""Compares the `embed` example with ONNX Runtime: first its embeddings, then its speed.

    pip install huggingface_hub numpy onnxruntime 'tokenizers>=1,<2'
    cargo build --release -p siskin-ggml --example embed
    python peers/embed.py target/release/examples/embed

Both use every core, take one sentence at a time, and tokenise it. The example's start-up is timed
apart and taken away. The two take turns, and each keeps its best time.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCE = "The siskin is a small finch that feeds on the seeds of alder and birch. "
ROUNDS = 5

folder = Path(hf_hub_download(MODEL, "model.safetensors")).parent
settings = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
settings.padding = None
settings.truncation = Truncation(max_length=256)
tokenizer = settings.compile()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = os.cpu_count()
exported = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
session = onnxruntime.InferenceSession(exported, options)


def ours(sentences: list[str]) -> list[bytes]:
    environment = os.environ | {"MINILM": str(folder)}
    command = [sys.argv[1], *sentences]
    return subprocess.check_output(command, env=environment).splitlines()


def theirs(sentences: list[str]) -> list[list[float]]:
    embeddings = []
    for sentence in sentences:
        ids = np.array([tokenizer.encode(sentence).ids], dtype=np.int64)
        extras = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        embeddings.append(session.run(None, {"input_ids": ids} | extras)[0][0].mean(0).tolist())
    return embeddings


def seconds(embed: Callable[[list[str]], object], sentences: list[str]) -> float:
    time.sleep(0.3)  # The other side's threads may still be spinning.
    began = time.perf_counter()
    embed(sentences)
    return time.perf_counter() - began


samples = ["", "A small finch.", "Ein kleiner Fink frisst Körner. 小鳥 🐦", SENTENCE * 40]
for line, other in zip(ours(samples), theirs(samples), strict=True):
    own = json.loads(line)
    cosine = np.dot(own, other) / np.linalg.norm(own) / np.linalg.norm(other)
    print(f"1 - cosine: {1 - cosine:.1e}")
    assert cosine > 0.9999

for sentence, count in [(SENTENCE, 100), (SENTENCE * 7, 25)]:
    turns = [(ours, [sentence]), (ours, [sentence] * (count + 1)), (theirs, [sentence] * count)]
    rounds = [[seconds(embed, sentences) for embed, sentences in turns] for _ in range(ROUNDS)]
    start_up, whole, peer = np.min(rounds, axis=0) * 1e3 / count
    tokens, siskin = len(tokenizer.encode(sentence).ids), whole - start_up
    print(f"{tokens} tokens: {siskin:.2f} ms against {peer:.2f} ms, {peer / siskin:.2f}x")
