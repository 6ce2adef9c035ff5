"""Compares the speed of a streamed answer in Python with that of `llm-cli run`.

    python bindings/python/tools/overhead.py target/release/llm-cli MODEL

Both must be release builds. They take turns, each in a process of its own, and write the same
tokens with no drafting. Each prints every piece to a file as it comes. A rate is that of decoding,
by the same clock in both, which runs on while the piece is printed.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile

import siskin

QUESTION = "Why is the sky blue?"


def stream(model: str, tokens: int) -> None:
    """Prints what `llm-cli run` would: the answer, and then its rate."""
    pieces = siskin.Model(model).stream(QUESTION, max_tokens=tokens, temperature=0, ignore_eos=True)
    for piece in pieces:
        print(piece, end="", flush=True)
    usage = pieces.answer().usage
    rate = (usage.generated_tokens - 1) / usage.generation_time
    print(f"new tokens: {usage.generated_tokens} at {rate}/s", file=sys.stderr)


def run(command: list[str]) -> tuple[bytes, float]:
    """The answer and its rate. A pipe would wake this process for each piece."""
    with tempfile.TemporaryFile() as answer:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=answer, stderr=subprocess.PIPE, check=True
        )
        answer.seek(0)
        (rate,) = re.findall(rb"new tokens: \d+ at ([\d.]+)/s", done.stderr)
        return answer.read().strip(), float(rate)


def compare(cli: str, model: str, tokens: int, rounds: int) -> None:
    flags = ["--temp", "0", "--ignore-eos", "--no-draft", "--device", "cpu"]
    commands = {
        "llm-cli": [cli, "run", "-m", model, "-p", QUESTION, "-n", str(tokens), *flags],
        "Python": [sys.executable, __file__, cli, model, "--tokens", str(tokens), "--stream"],
    }
    rates: dict[str, list[float]] = {name: [] for name in commands}
    texts = set()
    for turn in range(rounds):
        for name in sorted(commands, reverse=turn % 2 == 0):
            text, rate = run(commands[name])
            rates[name].append(rate)
            texts.add(text)
    if len(texts) > 1:
        sys.exit("error: the answers differ, so their speeds cannot be compared")
    for name, found in rates.items():
        median = statistics.median(found)
        print(f"{name:8} {median:.1f} tokens/s, from {min(found):.1f} to {max(found):.1f}")
    # A machine's speed drifts, so each run is compared with the one next to it.
    costs = [own / python - 1 for own, python in zip(*rates.values(), strict=True)]
    low, median, high = statistics.quantiles(costs, n=4)
    print(f"Python takes {median:+.1%} for each token (quartiles {low:+.1%}, {high:+.1%})")


parser = argparse.ArgumentParser(description="Python's cost for each token, beside llm-cli")
parser.add_argument("cli")
parser.add_argument("model")
parser.add_argument("--tokens", type=int, default=256)
parser.add_argument("--rounds", type=int, default=10)
parser.add_argument("--stream", action="store_true", help=argparse.SUPPRESS)
args = parser.parse_args()
if args.stream:
    stream(args.model, args.tokens)
else:
    compare(args.cli, args.model, args.tokens, args.rounds)
