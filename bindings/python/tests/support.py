import os
from pathlib import Path

import numpy

ROOT = Path(__file__).parents[3]
MODELS = Path(os.environ["SISKIN_TEST_MODELS"])
TINY = MODELS / "tiny.gguf"
BOS, EOS, END_OF_THOUGHT = 1, 2, 263
GREEDY = {"temperature": 0, "max_tokens": 24, "ignore_eos": True}

# Only a hang takes so many seconds.
PATIENCE = 60

# The tiny model would take many minutes to read it.
ENDLESS_PROMPT = "Siskins feed in alders. " * 40_000


def byte_token(char):
    return 259 if char == " " else 3 + ord(char)


def byte_tokens(text):
    return [BOS, *map(byte_token, text)]


def reciting(*tokens):
    """Options under which any tiny model says these tokens, each once, and then ends."""
    biases = {token: 1000.0 - 100 * place for place, token in enumerate([*tokens, EOS])}
    penalty = {"presence_penalty": 5000, "repeat_last_n": len(tokens)}
    return {"temperature": 0, "logit_bias": biases} | penalty


def recorded(name):
    """What transformers gave."""
    return numpy.loadtxt(MODELS / f"{name}.txt")


def log_softmax(logits):
    logits = logits.astype(numpy.float64)
    return logits - numpy.log(numpy.exp(logits).sum(-1, keepdims=True))


def user(content):
    return {"role": "user", "content": content}
