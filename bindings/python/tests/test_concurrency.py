import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import children
import pytest
from support import ENDLESS_PROMPT, GREEDY, MODELS, PATIENCE, TINY

import siskin


def start(name):
    """The child's alarm ends it if it hangs."""
    command = [sys.executable, children.__file__, name]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@pytest.mark.parametrize(
    "name", ["prompt", "answer", "stream", "evaluation", "waiting", "load", "embedding"]
)
def test_ctrl_c_ends_a_long_call_and_leaves_the_session_usable(name):
    with start(name) as child:
        assert child.stdout.readline() == "busy\n"
        child.send_signal(signal.SIGINT)
    assert child.returncode == 0


def test_ctrl_c_ends_a_stalled_download(hub):
    hub.flowing.clear()
    with start("download") as child:
        assert child.stdout.readline() == "busy\n" and hub.stalled.wait(PATIENCE)
        child.send_signal(signal.SIGINT)
        assert child.stdout.readline() == "stopped\n"
        hub.flowing.set()
    assert child.returncode == 0


@pytest.mark.parametrize("name", ["fork", "exit_while_busy"])
def test_a_process_survives(name):
    with start(name) as child:
        assert child.wait() == 0


@pytest.mark.parametrize(
    "work",
    [
        lambda model: model.generate("Hi", max_tokens=300, ignore_eos=True),
        lambda model: model.session().eval([7] * 3000),
        lambda model: model.tokenizer.encode(ENDLESS_PROMPT[:60_000]),
        lambda _: siskin.Model(TINY),
        lambda _: siskin.Embedder(MODELS / "embedder.gguf"),
    ],
    ids=["generate", "eval", "encode", "load", "load_embedder"],
)
def test_another_thread_runs_during_a_call(model, work):
    assert_releases_the_gil(lambda: work(model))


def test_another_thread_runs_during_each_token_and_each_embedding(model):
    stream = model.stream("Hi", ignore_eos=True)
    next(stream)
    assert_releases_the_gil(lambda: next(stream))
    embedder = siskin.Embedder(MODELS / "embedder.gguf")
    assert_releases_the_gil(lambda: embedder.embed(["a bad cab"] * 50))


def assert_releases_the_gil(work):
    """With no forced switches, the other thread can run only if the work lets go of the GIL."""
    work()
    go, ran, interval = threading.Event(), [], sys.getswitchinterval()
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(2000):
            work()
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("prompt", [ENDLESS_PROMPT, "Hi"], ids=["prefill", "decode"])
@pytest.mark.parametrize("by_flag", [True, False])
def test_another_thread_can_stop_an_answer(model, prompt, by_flag):
    cancel = siskin.Cancel()
    stream = model.stream(prompt, ignore_eos=True, cancel=cancel)
    with ThreadPoolExecutor() as pool:
        pieces = pool.submit(list, stream)
        children.wait_until(lambda: model.cache_stats().used_bytes > 1 << 17)
        cancel.cancel() if by_flag else stream.close()
        pieces.result(PATIENCE)
    assert (stream.answer().finish, cancel.is_cancelled) == (siskin.Finish.CANCELLED, by_flag)
    cancel.reset()
    assert model.generate("Hi", cancel=cancel, **GREEDY).finish == siskin.Finish.TOKEN_LIMIT


def test_threads_share_a_model_and_a_session(model):
    session, prompts = model.session(), [f"Question {number}" for number in range(12)]
    expected = [model.generate(prompt, **GREEDY).text for prompt in prompts]
    with ThreadPoolExecutor(4) as pool:
        for ask in [
            lambda prompt: "".join(map(str, model.stream(prompt, **GREEDY))),
            lambda prompt: session.generate(prompt, **GREEDY).text,
        ]:
            assert list(pool.map(ask, prompts, timeout=PATIENCE)) == expected


def test_a_model_can_be_closed_under_a_stream(model):
    with ThreadPoolExecutor() as pool:
        pieces = pool.submit(list, model.stream("Hi", ignore_eos=True))
        children.wait_until(lambda: model.cache_stats().used_bytes)
        model.close()
        with pytest.raises(siskin.InvalidInputError, match="closed"):
            pieces.result(PATIENCE)
