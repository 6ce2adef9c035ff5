"""Compares the speed of a streamed answer in Python with that of `llm-cli run`.

    python bindings/python/tools/overhead.py target/release/llm-cli MODEL

Both must be release builds. They take turns, each in a process of its own, and write the same
tokens with no drafting. Python prints each piece, as the command does. A rate is that of decoding,
by the same clock in both, which runs on while Python has the piece.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys

import siskin

QUESTION = "Why is the sky blue?"


def stream(model: str, tokens: int) -> None:
    """Prints a report in the form of `llm-cli run --output json`."""
    pieces = siskin.Model(model).stream(QUESTION, max_tokens=tokens, temperature=0, ignore_eos=True)
    with open(os.devnull, "w", encoding="utf-8") as sink:
        for piece in pieces:
            print(piece, end="", flush=True, file=sink)
    answer = pieces.answer()
    rate = (answer.usage.generated_tokens - 1) / answer.usage.generation_time
    print(json.dumps({"text": answer.text, "timings": {"predicted_per_second": rate}}))


def compare(cli: str, model: str, tokens: int, rounds: int) -> None:
    flags = ["--temp", "0", "--ignore-eos", "--no-draft", "--device", "cpu", "--output", "json"]
    commands = {
        "llm-cli": [cli, "run", "-m", model, "-p", QUESTION, "-n", str(tokens), *flags],
        "Python": [sys.executable, __file__, cli, model, "--tokens", str(tokens), "--stream"],
    }
    rates: dict[str, list[float]] = {name: [] for name in commands}
    texts = set()
    for turn in range(rounds):
        for name in sorted(commands, reverse=turn % 2 == 0):
            report = json.loads(subprocess.check_output(commands[name], stdin=subprocess.DEVNULL))
            rates[name].append(report["timings"]["predicted_per_second"])
            texts.add(report["text"])
    if len(texts) > 1:
        sys.exit("error: the answers differ, so their speeds cannot be compared")
    medians = {name: statistics.median(all_rates) for name, all_rates in rates.items()}
    for name, found in rates.items():
        print(f"{name:8} {medians[name]:.1f} tokens/s, from {min(found):.1f} to {max(found):.1f}")
    print(f"Python takes {medians['llm-cli'] / medians['Python'] - 1:+.1%} for each token")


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
