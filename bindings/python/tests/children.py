"""What the tests of signals and forks run in a process of their own: `children.py NAME`."""

import os
import signal
import sys
import threading
import time

import pytest
from support import ENDLESS_PROMPT, GREEDY, MODELS, PATIENCE, TINY

import siskin


def wait_until(condition):
    while not condition():
        time.sleep(0.005)


def interrupted(is_busy, work):
    """Tells the parent when the work is well under way, and expects its Ctrl-C."""

    def report():
        wait_until(is_busy)
        print("busy", flush=True)

    threading.Thread(target=report, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        work()


def in_session(work):
    model = siskin.Model(TINY, threads=2)
    session, cancel = model.session(), siskin.Cancel()
    interrupted(lambda: model.cache_stats().used_bytes > 1 << 18, lambda: work(session, cancel))
    tokens = session.tokens
    found = session.generate("Hi", cancel=cancel, **GREEDY)
    assert found.tokens == model.generate("Hi", **GREEDY).tokens
    return tokens


def prompt():
    in_session(lambda session, cancel: next(session.stream(ENDLESS_PROMPT, cancel=cancel)))


def answer():
    in_session(lambda session, cancel: session.generate("Hi", ignore_eos=True, cancel=cancel))


def stream():
    in_session(lambda session, _: list(session.stream("Hi", ignore_eos=True)))


def evaluation():
    assert in_session(lambda session, _: session.eval([7] * 1_000_000)) == []


def waiting():
    """For a session that another thread has, whose answer must go on."""
    model = siskin.Model(TINY, threads=1)
    session, cancel = model.session(), siskin.Cancel()
    options = {"ignore_eos": True, "cancel": cancel}
    other = threading.Thread(target=session.generate, args=["Hi"], kwargs=options)
    other.start()
    wait_until(lambda: model.cache_stats().used_bytes)
    interrupted(lambda: model.cache_stats().used_bytes > 1 << 18, lambda: session.rewind(0))
    assert other.is_alive()
    cancel.cancel()
    other.join()
    assert len(session.tokens) > 100


def download():
    stages = []
    interrupted(
        lambda: "downloading" in stages,
        lambda: siskin.Model("hf:owner/tiny", on_progress=lambda it: stages.append(it.stage)),
    )
    print("stopped", flush=True)
    assert siskin.Model("hf:owner/tiny").generate("Hi", **GREEDY).usage.generated_tokens == 24


def load():
    # So many adapters take far longer to load than the signal takes to come.
    reports, adapters = [], [MODELS / "adapter.gguf"] * 20_000
    start = time.process_time()
    interrupted(
        lambda: time.process_time() > start + 0.1,
        lambda: siskin.Model(TINY, adapters=adapters, on_progress=reports.append),
    )
    assert not reports or reports[-1].done < reports[-1].total


def embedding():
    embedder, texts = siskin.Embedder(MODELS / "embedder.gguf"), ["a bad cab " * 5] * 500_000
    expected, start = embedder.embed(texts[:1]), time.process_time()
    interrupted(lambda: time.process_time() > start + 0.5, lambda: embedder.embed(texts))
    assert (embedder.embed(texts[:1]) == expected).all()


def fork():
    """Forks while another thread is in a pass, and so holds the model's locks."""
    model, cancel = siskin.Model(TINY, threads=2), siskin.Cancel()
    expected, session = model.generate("Hi", **GREEDY).tokens, model.session()
    prompt, begun = model.chat_prompt("Hi"), model.stream("Hi", ignore_eos=True)
    next(begun)
    other = threading.Thread(
        target=session.generate, args=[ENDLESS_PROMPT], kwargs={"cancel": cancel}
    )
    other.start()
    wait_until(lambda: model.cache_stats().used_bytes > 1 << 18)
    if (child := os.fork()) == 0:
        signal.alarm(PATIENCE)
        for use in [model.session, model.cache_stats, session.fork, begun.__next__]:
            with pytest.raises(siskin.InvalidInputError, match="os.fork"):
                use()
        model.close()
        assert siskin.Model(TINY, threads=2).generate(prompt, **GREEDY).tokens == expected
        return
    assert os.waitpid(child, 0)[1] == 0
    cancel.cancel()
    other.join()
    assert session.generate("Hi", **GREEDY).tokens == expected


def exit_while_busy():
    model = siskin.Model(TINY, threads=2)
    for read in (list, siskin.Generation.answer):
        pieces = model.stream("Hi", ignore_eos=True)
        threading.Thread(target=read, args=[pieces], daemon=True).start()
    wait_until(lambda: model.cache_stats().used_bytes > 1 << 18)


if __name__ == "__main__":
    # A shell that runs the tests in the background has them ignore the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.alarm(PATIENCE)
    globals()[sys.argv[1]]()
