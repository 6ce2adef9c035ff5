import dataclasses

import numpy
import pytest
from support import (
    BOS,
    END_OF_THOUGHT,
    GREEDY,
    MODELS,
    ROOT,
    TINY,
    byte_token,
    byte_tokens,
    log_softmax,
    reciting,
    user,
)

import siskin
from siskin import Draft, Finish, Prompt

X, Y, Z = map(byte_token, "XYZ")


def test_logits_are_those_of_llama_cpp():
    text = "Siskins feed in alders, upside down"
    lines = map(str.split, (ROOT / "tests/src/answers.txt").read_text().splitlines())
    expected = next(list(map(float, words[1:])) for words in lines if words[0] == "llama")
    logits = siskin.Model(TINY, batch_size=5).session().eval(byte_tokens(text), len(text) - 1)
    assert (logits.shape, logits.dtype) == ((len(text) - 1, 283), numpy.float32)
    places = [(2, "ab"), (15, "cd"), (27, "ef"), (len(text), "gh")]
    found = [logits[row - 2, byte_token(char)] for row, chars in places for char in chars]
    assert found == pytest.approx(expected, abs=0.03)


def test_a_greedy_answer_takes_the_highest_logits(model):
    answer = model.generate(Prompt.text("Once"), temperature=0, max_tokens=12)
    tokens = byte_tokens("Once") + answer.tokens[:-1]
    assert model.session().eval(tokens, keep=12).argmax(1).tolist() == answer.tokens
    assert (answer.finish, answer.finish.reason) == (Finish.TOKEN_LIMIT, "length")
    assert (answer.usage.prompt_tokens, answer.usage.generated_tokens) == (5, 12)


def test_a_stream_gives_the_answer_in_pieces(model):
    whole, stream = model.generate("Hi", **GREEDY), model.stream("Hi", **GREEDY)
    pieces = list(stream)
    assert "".join(map(str, pieces)) == str(whole) == stream.answer().text != ""
    assert [piece.finish for piece in pieces] == [None] * 23 + [Finish.TOKEN_LIMIT]
    for made in (pieces[0], pieces[0].usage):
        assert vars(made) == vars(dataclasses.replace(made))
    begun = model.stream("Hi", **GREEDY)
    next(begun)
    assert begun.answer().tokens == whole.tokens


def test_each_kind_of_prompt_gives_its_tokens(model):
    def tokens(prompt, **options):
        session = model.session()
        session.generate(prompt, max_tokens=0, **options)
        return session.tokens

    chat = tokens(Prompt.raw("<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"))
    assert tokens("Hi") == tokens([user("Hi")]) == tokens(model.chat_prompt("Hi")) == chat
    assert tokens("Hi", add_generation_prompt=False) == chat[:-11]
    assert tokens("Hi", continue_final_message=True) == chat[:-13]
    assert model.count_tokens("Hi") == len(chat)
    assert tokens(Prompt.text("<|im_end|>")) == byte_tokens("<|im_end|>")
    assert tokens(Prompt.tokens(numpy.array([7, 8]))) == [7, 8]


def test_an_answer_says_why_it_ended(model):
    answer = model.generate("Hi", **reciting(X, Y, Z))
    assert (answer.finish, answer.message) == ("end_token", {"role": "assistant", "content": "XYZ"})
    for stop in ["YZ", ["Q", "YZ"]]:
        answer = model.generate("Hi", stop=stop, **reciting(X, Y, Z))
        assert (answer.text, answer.finish, answer.stop_string) == ("X", Finish.STOP_STRING, "YZ")
    assert siskin.Model(TINY, context_size=30).generate("Hi", **GREEDY).finish == "context_full"
    assert model.generate("Hi", control_tokens=True, **reciting(X, BOS)).text == "X<s>"


def test_a_seed_repeats_an_answer(model):
    options = {"max_tokens": 30, "temperature": 2, "ignore_eos": True}
    first = model.generate("Hi", **options)
    assert model.generate("Hi", seed=first.seed, **options).tokens == first.tokens
    assert len({model.generate("Hi", seed=seed, **options).text for seed in (1, 2)}) == 2


DRY = {"dry_multiplier": 0.2, "dry_allowed_length": 1, "logit_bias": {X: 30.0, Y: 30.0}}
XTC = {"xtc_probability": 1, "xtc_threshold": 0.01}


@pytest.mark.parametrize(
    ("name", "value", "others"),
    [
        ("temperature", 0.5, {}),
        ("top_k", 2, {}),
        ("top_p", 0.3, {}),
        ("min_p", 0.5, {}),
        ("typical_p", 0.2, {}),
        ("top_n_sigma", 0.5, {}),
        ("min_keep", 9, {"top_p": 0.1}),
        ("repeat_penalty", 9, {}),
        ("repeat_last_n", 1, {"repeat_penalty": 9}),
        ("presence_penalty", 9, {}),
        ("frequency_penalty", 9, {}),
        ("dry_multiplier", 9, DRY),
        ("dry_base", 9, DRY),
        ("dry_allowed_length", 50, DRY),
        ("dry_penalty_last_n", 2, DRY),
        ("dry_sequence_breakers", ["X", "Y"], DRY),
        ("xtc_probability", 0, XTC),
        ("xtc_threshold", 0.6, XTC),
        ("dynatemp_range", 1.4, {}),
        ("dynatemp_exponent", 9, {"dynatemp_range": 1.4}),
        ("mirostat", 2, {}),
        ("mirostat_tau", 0.5, {"mirostat": 2}),
        ("mirostat_eta", 5, {"mirostat": 2}),
        ("logit_bias", {X: 99.0}, {}),
        ("samplers", ["temperature"], {"top_k": 1}),
    ],
)
def test_each_sampler_changes_the_answer(model, name, value, others):
    options = {"seed": 1, "max_tokens": 80, "temperature": 1.5, "ignore_eos": True} | others
    plain, again = (model.generate("Hi", **options).tokens for _ in range(2))
    assert plain == again != model.generate("Hi", **options | {name: value}).tokens


def test_logprobs_are_the_log_softmax_of_the_logits(model):
    answer = model.generate(Prompt.text("Once"), logprobs=3, prompt_logprobs=3, **GREEDY)
    tokens = byte_tokens("Once") + answer.tokens
    rows = log_softmax(model.session().eval(tokens[:-1], len(tokens) - 1))
    scored = answer.prompt_logprobs + answer.logprobs
    for logprob, token, row in zip(scored, tokens[1:], rows, strict=True):
        assert (logprob.token, logprob.value) == (token, pytest.approx(row[token], abs=0.02))
        best = [it.value for it in logprob.alternatives]
        assert best == pytest.approx(sorted(row, reverse=True)[:3], abs=0.02)


def test_thoughts_are_split_from_the_text():
    template = "{{ mood }}{{ reasoning_effort }}:{% if enable_thinking %}<think>{% endif %}"
    session = siskin.Model(TINY, chat_template=template).session()
    script = reciting(X, END_OF_THOUGHT, Y)
    answer = session.generate("Hi", reasoning=True, **script)
    assert (answer.reasoning, answer.text, answer.message["reasoning_content"]) == ("X", "Y", "X")
    assert answer.usage.reasoning_tokens > 0
    assert session.generate("Hi", reasoning=True, split_reasoning=False, **script).reasoning == ""
    assert session.generate("Hi", reasoning=False, **reciting(X)).text == "X"
    session.generate(
        "Hi", max_tokens=0, reasoning_effort="low", chat_template_kwargs={"mood": "calm "}
    )
    assert session.model.tokenizer.decode(session.tokens) == "calm low:<think>"


def test_drafting_saves_passes_and_changes_no_token(model):
    small = siskin.Model(MODELS / "small.gguf", share_threads=model)
    repeating = GREEDY | {"logit_bias": {X: 99.0}}
    varied = GREEDY | {"max_tokens": 60}
    for draft, options in [
        (Draft.ngrams(max_tokens=3, min_chance=0.01), repeating),
        (Draft.model(model, small, max_tokens=3, min_chance=0.01), varied),
    ]:
        stream = model.stream("Hi", draft=draft, **options)
        assert max(len(piece.tokens) for piece in stream) == 4
        assert stream.answer().tokens == model.generate("Hi", **options).tokens
        assert stream.answer().usage.accepted_tokens > 10
    assert model.generate("Hi", draft=Draft.ngrams(), **varied).usage.accepted_tokens < 10
    for chance in [50, float("nan")]:
        with pytest.raises(siskin.InvalidInputError, match="min_chance"):
            Draft.ngrams(min_chance=chance)
    with pytest.raises(siskin.InvalidInputError, match="another vocabulary"):
        Draft.model(model, siskin.Model(MODELS / "vision.gguf"))


def test_adapters_apply_as_each_level_scales_them(model):
    def tokens(answerer, **options):
        return answerer.generate("Hi", **GREEDY, **options).tokens

    path = MODELS / "adapter.gguf"
    on, off = siskin.Model(TINY, adapters=[path]), siskin.Model(TINY, adapters=[(path, 0)])
    assert on.adapters == [siskin.Adapter(path, 1.0)]
    assert tokens(on) != tokens(model) == tokens(off) == tokens(on, adapter_scales=[0])
    session = off.session()
    session.adapter_scales = [1]
    assert (session.adapter_scales, tokens(session)) == ((1.0,), tokens(on))


def test_a_stream_can_be_closed(model):
    with model.stream("Hi", ignore_eos=True) as stream:
        tokens = next(stream).tokens + next(stream).tokens
    assert list(stream) == []
    assert (stream.answer().tokens, stream.answer().finish) == (tokens, Finish.CANCELLED)


def test_the_tokenizer_goes_both_ways(model):
    tokenizer = model.tokenizer
    assert tokenizer.encode("a b") == byte_tokens("a b")
    assert tokenizer.encode("a b" * 30_000) == byte_tokens("a b" * 30_000)
    assert tokenizer.decode(tokenizer.encode("Čížek\0🐦")) == "Čížek\0🐦"
    [end] = tokenizer.encode("<|im_end|>", add_bos=False, parse_special=True)
    assert tokenizer.is_control(end) and end in tokenizer.end_tokens
    assert (tokenizer.spelling(end), tokenizer.spelling(999)) == ("<|im_end|>", None)
    assert tokenizer.token_bytes(3 + 0xF0) == b"\xf0"
    assert (tokenizer.bos, tokenizer.eos, tokenizer.vocabulary_size) == (1, 2, 283)
    with pytest.raises(siskin.Error, match="fill|infill"):
        tokenizer.infill("a", "b", {"name": "text"})
