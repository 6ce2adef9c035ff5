"""Times embeddings, pictures, speech and ResNet beside their peers, and compares their answers.

    pip install onnx onnxruntime pillow torch torchvision transformers
    cargo build --release --bin llm-cli --example resnet --example whisper
    python peers/race.py minilm smolvlm whisper resnet

It needs `llama-server`, `whisper-cli` and `espeak-ng` on the PATH. Debian's builds use all that the
CPU has, where conda-forge's whisper.cpp stops at SSE3. All use every core. The runners take turns,
and each keeps its best time. Loading a model is not timed.
"""

import base64
import io
import json
import os
import random
import re
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
import whisper_cpp
from huggingface_hub import hf_hub_download, snapshot_download
from PIL import Image

ROOT = Path(__file__).parent.parent
BUILT, SCRATCH = ROOT / "target/release", ROOT / "target/peers"
ROUNDS, THREADS = int(os.environ.get("ROUNDS", "5")), str(os.cpu_count())
SPEECH = (
    "It was the best of times, it was the worst of times. It was the age of wisdom, it was the age "
    "of foolishness. It was the season of light, it was the season of darkness. It was the spring "
    "of hope, it was the winter of despair. We had everything before us, we had nothing before us."
)


def race(title: str, runners: dict[str, Callable[[], float]]) -> None:
    """Each runner gives its seconds. The first is ours."""
    best = dict.fromkeys(runners, float("inf"))
    for _ in range(ROUNDS):
        for name, runner in runners.items():
            time.sleep(0.3)  # Another's threads may still be spinning.
            best[name] = min(best[name], runner())
    ours = next(iter(best.values()))
    for name, seconds in best.items():
        print(f"{title}: {name} {seconds * 1e3:.1f} ms, {seconds / ours:.2f}x", flush=True)


def timed(work: Callable[[], object]) -> Callable[[], float]:
    def seconds() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return seconds


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, check=True, capture_output=True, text=True)


def download(repository: str) -> str:
    wanted = ["*.json", "*.txt", "model.safetensors"]
    return str(snapshot_download(repository, allow_patterns=wanted, ignore_patterns="onnx/*"))


def convert(folder: str, name: str, *flags: str) -> Path:
    if not (SCRATCH / name).exists():
        run(BUILT / "llm-cli", "convert", folder, SCRATCH / name, "--type", "Q8_0", *flags)
    return SCRATCH / name


def onnx_session(path: str | Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(THREADS)
    return onnxruntime.InferenceSession(path, options)


@contextmanager
def server(*command: str | Path) -> Iterator[Callable[[str, object], Any]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])

    def post(route: str, body: object) -> Any:
        data = None if body is None else json.dumps(body).encode()
        url, headers = f"http://127.0.0.1:{port}{route}", {"Content-Type": "application/json"}
        return json.load(urllib.request.urlopen(urllib.request.Request(url, data, headers)))

    line = [*command, "--port", port, "-t", THREADS]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                try:
                    post("/health", None)
                    break
                except urllib.error.URLError:
                    time.sleep(0.1)
            yield post
        finally:
            process.kill()


def minilm() -> None:
    """ONNX Runtime has batches of 32 sentences of like length, as sentence-transformers makes."""
    folder, chance = download("sentence-transformers/all-MiniLM-L6-v2"), random.Random(1)
    file, words = convert(folder, "minilm.gguf"), SPEECH.split()
    lengths = [min(int(chance.lognormvariate(2.8, 0.7)) + 1, 150) for _ in range(1000)]
    texts = [" ".join(chance.choices(words, k=length)) for length in lengths]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    session = onnx_session(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))

    def onnx() -> Any:
        vectors = np.zeros((len(texts), 384))
        for batch in np.array_split(np.argsort(lengths), len(texts) // 32):
            inputs = dict(tokenizer([texts[at] for at in batch], padding=True, return_tensors="np"))
            sums = np.einsum("btv,bt->bv", session.run(None, inputs)[0], inputs["attention_mask"])
            vectors[batch] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return vectors

    def ask(post: Callable[[str, object], Any]) -> Any:
        data = post("/v1/embeddings", {"input": texts, "encoding_format": "base64"})["data"]
        return np.stack([np.frombuffer(base64.b64decode(it["embedding"]), "<f4") for it in data])

    flags = ["--embeddings", "-np", "16", "-c", "4096", "-b", "256", "-ub", "256"]
    with (
        server(BUILT / "llm-cli", "serve", "-m", file) as ours,
        server("llama-server", "-m", file, *flags) as theirs,
    ):
        print("least cosines:", [(ask(it) * onnx()).sum(1).min() for it in (ours, theirs)])
        servers = {"Siskin": timed(partial(ask, ours)), "llama.cpp": timed(partial(ask, theirs))}
        race("MiniLM", servers | {"ONNX": timed(onnx)})


def picture(seed: int) -> Image.Image:
    coarse = np.random.default_rng(seed).integers(256, size=(6, 8, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((1024, 768))


def smolvlm() -> None:
    """Each request has a new picture, so that nothing is cached."""
    folder, seeds = download("HuggingFaceTB/SmolVLM-256M-Instruct"), iter(range(1000))
    files: list[str | Path] = ["-m", convert(folder, "smolvlm.gguf")]
    files += ["--mmproj", convert(folder, "mmproj.gguf", "--mmproj")]

    def ask(post: Callable[[str, object], Any]) -> float:
        picture(next(seeds)).save(file := io.BytesIO(), "JPEG")
        url = "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
        parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "Hm?"}]
        request = {"messages": [{"role": "user", "content": parts}], "max_tokens": 1}
        began, usage = time.perf_counter(), post("/v1/chat/completions", request)["usage"]
        print("tokens read:", usage["prompt_tokens"])
        return time.perf_counter() - began

    with (
        server(BUILT / "llm-cli", "serve", *files) as ours,
        server("llama-server", *files) as theirs,
    ):
        race("SmolVLM", {"Siskin": partial(ask, ours), "llama.cpp": partial(ask, theirs)})


def whisper() -> None:
    """Both have F16 matrices, find the language, and decode greedily."""
    folder, sound, file = download("openai/whisper-tiny"), SCRATCH / "a.wav", SCRATCH / "tiny.bin"
    run("espeak-ng", "-s", "125", "-v", "en-us", "-w", sound, SPEECH)
    with wave.open(str(sound)) as spoken:
        samples, rate = np.frombuffer(spoken.readframes(-1), "<i2"), spoken.getframerate()
    samples = np.resize(samples, 30 * rate)
    samples = np.fft.irfft(np.fft.rfft(samples), 30 * 16000) * 16000 / rate
    samples = samples.clip(-32768, 32767).astype("<i2")
    with wave.open(str(sound), "w") as resampled:
        resampled.setparams((1, 2, 16000, 0, "NONE", ""))
        resampled.writeframes(samples.tobytes())

    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    whisper_cpp.write(model, processor, file)
    inputs = processor(samples / 32768, sampling_rate=16000, return_tensors="pt")
    expected = processor.decode(model.generate(**inputs)[0], skip_special_tokens=True).strip()

    def ours() -> float:
        ended = run(BUILT / "examples/whisper", folder, sound)
        assert ended.stdout.strip() == expected, (ended.stdout, expected)
        return float(ended.stderr.split()[0]) / 1e3

    def theirs() -> float:
        flags = ["-l", "en", "-nt", "-nf", "-bs", "1", "-bo", "1", "-t", THREADS]
        log = run("whisper-cli", "-m", file, "-f", sound, *flags).stderr
        times = dict(re.findall(r"(\w+) time = +([\d.]+) ms", log))
        return (float(times["total"]) - float(times["load"])) / 1e3

    race("Whisper", {"Siskin": ours, "whisper.cpp": theirs})


def resnet() -> None:
    """A turn is the best of 20 runs."""
    folder, photo, file = download("microsoft/resnet-50"), SCRATCH / "a.png", SCRATCH / "50.onnx"
    # At this size neither resizes it, which they round differently.
    (scene := picture(1).resize((320, 256))).save(photo)
    model = transformers.AutoModelForImageClassification.from_pretrained(folder)
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    pixels = processor(scene, return_tensors="pt")["pixel_values"]
    torch.onnx.export(model, (pixels,), file, input_names=["pixels"], dynamo=False)
    session = onnx_session(file)
    once = partial(session.run, None, {"pixels": pixels.numpy()})
    chances, classes = torch.tensor(once()[0][0]).softmax(0).topk(1)
    print(f"ONNX Runtime sees: {chances[0]:.4f}  {model.config.id2label[int(classes)]}")
    example = partial(run, BUILT / "examples/resnet", folder, photo, "20")
    print("Siskin sees:", example().stdout.splitlines()[0])

    def ours() -> float:
        return float(example().stderr.split()[0]) / 1e3

    race("ResNet-50", {"Siskin": ours, "ONNX": lambda: min(timed(once)() for _ in range(20))})


SCRATCH.mkdir(exist_ok=True)
for chosen in sys.argv[1:]:
    {it.__name__: it for it in (minilm, smolvlm, whisper, resnet)}[chosen]()
