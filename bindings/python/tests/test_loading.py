import importlib.metadata
import logging
import os
import shutil
import threading

import pytest
from support import GREEDY, MODELS, ROOT, TINY

import siskin


def test_the_installed_wheel_is_abi3_and_typed():
    wheel = importlib.metadata.distribution("siskin")
    names = {file.name for file in wheel.files}
    assert "Tag: cp311-abi3-" in wheel.read_text("WHEEL")
    assert {"py.typed", "_native.pyi", "LICENSE-MIT", "LICENSE-APACHE"} <= names
    assert siskin.__version__ == wheel.version
    assert not siskin.__file__.startswith(str(ROOT / "bindings"))


def test_a_model_says_what_it_is():
    options = {"threads": 3, "context_size": 99, "batch_size": 7, "kernels": "portable"}
    model = siskin.Model(str(TINY), **options)
    assert {name: getattr(model, name) for name in options} == options
    info = model.info
    assert (info.architecture, info.layers, info.vocabulary_size) == ("llama", 2, 283)
    assert (model.path, model.device, model.gpu, model.token_limit) == (TINY, "cpu", None, 99)
    assert "<|im_start|>" in model.chat_template and not model.reads_pictures
    assert "tiny.gguf': llama" in repr(model)
    assert siskin.Model(TINY, share_threads=model).threads == 3
    with pytest.raises(TypeError, match="threads cannot go with"):
        siskin.Model(TINY, share_threads=model, threads=1)


def test_a_folder_gives_its_model_and_its_projector(tmp_path):
    for name in ["vision.gguf", "mmproj.gguf"]:
        shutil.copy(MODELS / name, tmp_path)
    model = siskin.Model(tmp_path)
    assert (model.path, model.reads_pictures) == (tmp_path / "vision.gguf", True)
    assert not siskin.Model(tmp_path, projector=False).reads_pictures
    assert not siskin.Model(tmp_path / "vision.gguf").reads_pictures


def test_warnings_go_to_logging(tmp_path, caplog):
    shutil.copy(TINY, tmp_path)
    (tmp_path / "mmproj.gguf").write_text("not a projector")
    assert not siskin.Model(tmp_path).reads_pictures
    [(name, level, message)] = [it for it in caplog.record_tuples if it[1] >= logging.WARNING]
    assert (name, level) == ("siskin", logging.WARNING) and "only text" in message


def test_a_hub_model_is_downloaded_once(hub, model, monkeypatch):
    seen = []
    pulled = siskin.Model(
        "hf:owner/tiny", on_progress=lambda it: seen.append((it, threading.current_thread()))
    )
    assert pulled.generate("Hi", **GREEDY).tokens == model.generate("Hi", **GREEDY).tokens
    last = {progress.stage: progress for progress, _ in seen}
    assert last["downloading"].done == len(hub.file)
    assert last["loading"].done == last["loading"].total > 0
    assert {thread for _, thread in seen} == {threading.current_thread()}
    with pytest.raises(siskin.NetworkError):
        siskin.Model("hf:owner/missing")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert siskin.Model("hf:owner/tiny").path == pulled.path


def test_a_load_can_be_stopped():
    cancel = siskin.Cancel()
    with pytest.raises(siskin.CancelledError):
        siskin.Model(TINY, cancel=cancel, on_progress=lambda _: cancel.cancel())
    with pytest.raises(ZeroDivisionError):
        siskin.Model(TINY, on_progress=lambda _: 1 / 0)


def test_packed_weights_are_kept(model, tmp_path):
    packed = siskin.Model(TINY, packed_cache=tmp_path / "packed")
    assert list((tmp_path / "packed").iterdir())
    assert packed.generate("Hi", **GREEDY).tokens == model.generate("Hi", **GREEDY).tokens


def test_expanded_codebooks_take_more_room(tmp_path):
    sizes, answers = [], []
    for expand in [False, True]:
        file, folder = MODELS / "codebooks.gguf", tmp_path / str(expand)
        model = siskin.Model(file, packed_cache=folder, expand_codebooks=expand)
        sizes.append(next(folder.iterdir()).stat().st_size)
        answers.append(model.generate("Hi", **GREEDY).tokens)
    assert sizes[1] > sizes[0] and answers[1] == answers[0]


def test_closing_a_model_closes_all_that_it_gave():
    with siskin.Model(TINY) as model:
        session, pieces, tokenizer = model.session(), model.stream("Hi"), model.tokenizer
        next(pieces)
    for use in [model.session, session.fork, pieces.__next__, lambda: tokenizer.encode("a")]:
        with pytest.raises(siskin.InvalidInputError, match="is closed"):
            use()
    assert "closed" in repr(model) and "closed" in repr(session)
    model.close()


@pytest.mark.skipif(os.environ.get("SISKIN_TEST_DEVICE") != "vulkan", reason="needs a GPU")
def test_a_gpu_gives_the_logits_of_the_cpu(model):
    gpu = siskin.gpus()[0]
    offloaded = siskin.Model(TINY, device=gpu.device, gpu_layers=1, context_size=256)
    found, expected = (it.session().eval([1, 70, 80, 90]) for it in (offloaded, model))
    assert found == pytest.approx(expected, abs=0.05)
    assert (offloaded.device, offloaded.gpu, offloaded.gpu_layers) == (gpu.device, gpu, 1)


def test_a_packed_model_answers_and_gives_its_file_back(model, tmp_path):
    packed, again, seen = tmp_path / "packed", tmp_path / "again", []
    siskin.pack(TINY, packed, on_progress=seen.append)
    assert seen[-1].done == seen[-1].total > 0
    answer = siskin.Model(packed).generate("Hi", **GREEDY)
    assert answer.tokens == model.generate("Hi", **GREEDY).tokens

    cancel = siskin.Cancel()
    cancel.cancel()
    with pytest.raises(siskin.CancelledError):
        siskin.unpack(packed, again, cancel=cancel)
    assert not again.exists()
    siskin.unpack(packed, again)
    assert again.read_bytes() == TINY.read_bytes()
