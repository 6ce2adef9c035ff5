import inspect
import pickle

import pytest
from support import GREEDY, MODELS, TINY, user

import siskin
from siskin import InvalidInputError, Prompt


def test_a_misspelt_keyword_is_an_error(model):
    embedder = siskin.Embedder(MODELS / "embedder.gguf")
    for call, meant in [
        (lambda: siskin.Model(TINY, thread=2), "threads"),
        (lambda: model.generate("Hi", temprature=0), "temperature"),
        (lambda: model.stream("Hi", max_token=None), "max_tokens"),
        (lambda: model.chat_prompt("Hi", tool=[]), "tools"),
        (lambda: model.session().prefill("Hi", reasonin=True), "reasoning"),
        (lambda: embedder.embed("a", dimension=2), "dimensions"),
    ]:
        with pytest.raises(TypeError, match=f"did you mean '{meant}'"):
            call()
    with pytest.raises(TypeError, match="adapters"):
        siskin.Embedder(MODELS / "embedder.gguf", adapters=[])


@pytest.mark.parametrize(
    ("load", "options"),
    [(True, siskin.ModelOptions), (False, siskin.GenerateOptions)],
)
def test_every_keyword_is_read(model, load, options):
    for name in inspect.get_annotations(options):
        with pytest.raises(TypeError) as raised:
            if load:
                siskin.Model(TINY, **{name: object()})
            else:
                model.stream("Hi", **{name: object()})
        assert "unexpected keyword" not in str(raised.value), name


@pytest.mark.parametrize(
    ("path", "options", "error", "cause"),
    [
        (MODELS / "missing.gguf", {}, siskin.IoError, "missing.gguf"),
        (MODELS / "picture.png", {}, siskin.InvalidFileError, "picture.png"),
        ("https://huggingface.co/owner/tiny", {}, InvalidInputError, "write hf:owner/tiny"),
        (TINY, {"device": "gpu"}, InvalidInputError, "not a device"),
        (TINY, {"cache_types": "q1"}, InvalidInputError, "cache_types"),
        (TINY, {"threads": -1}, InvalidInputError, "threads"),
        (TINY, {"threads": "2"}, TypeError, "threads"),
        (TINY, {"adapters": "adapter.gguf"}, TypeError, "a list"),
        (None, {}, TypeError, "model"),
    ],
)
def test_a_bad_load_names_its_cause(path, options, error, cause):
    with pytest.raises(error, match=cause):
        siskin.Model(path, **options)


@pytest.mark.parametrize(
    ("prompt", "options", "error", "cause"),
    [
        ("Hi" * 200, {}, siskin.PromptTooLongError, "256"),
        ("Hi", {"top_p": 2}, InvalidInputError, "top.p"),
        ("Hi", {"max_tokens": -1}, InvalidInputError, "max_tokens"),
        ("Hi", {"grammar": "root ::= missing"}, InvalidInputError, "missing"),
        ("Hi", {"json_schema": '{"type": "null"}'}, TypeError, "json.loads"),
        ("Hi", {"logit_bias": {999: 1.0}}, InvalidInputError, "999"),
        ("\ud800", {}, InvalidInputError, "surrogate"),
        ([{"content": "Hi"}], {}, InvalidInputError, "role"),
        ([user(b"Hi")], {}, TypeError, "bytes"),
        (user("Hi"), {}, TypeError, "a list of messages"),
        (Prompt.tokens([999]), {}, InvalidInputError, "999"),
        (Prompt.text("Hi"), {"tools": []}, TypeError, "tools cannot go with a Prompt"),
    ],
)
def test_a_bad_request_names_its_cause_and_loses_nothing(prompt, options, error, cause):
    session = siskin.Model(TINY, context_size=256).session()
    session.generate("Hello", **GREEDY)
    before = session.tokens
    with pytest.raises(error, match=cause):
        session.generate(prompt, **options)
    assert session.tokens == before


def test_a_failed_stream_has_no_answer():
    pieces = siskin.Model(TINY, context_size=8).stream("Hello")
    for read in (pieces.__next__, pieces.answer):
        with pytest.raises(siskin.PromptTooLongError):
            read()


def test_errors_are_pythons_too_and_can_cross_processes():
    model = siskin.Model(TINY, chat_template="{{ raise_exception('no, thanks') }}")
    with pytest.raises(siskin.TemplateError, match="no, thanks") as raised:
        model.generate("Hi")
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), siskin.Error)
    with pytest.raises(OSError):
        siskin.SavedSession(MODELS / "missing")
    with pytest.raises(ValueError):
        model.tokenizer.decode([999])
