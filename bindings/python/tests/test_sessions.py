import gc
import weakref

import pytest
from support import GREEDY, TINY, byte_tokens, user

import siskin
from siskin import Prompt

SYSTEM = {"role": "system", "content": "Be brief. " * 40}


def test_a_session_reads_only_what_is_new(model):
    session, messages = model.session(), [SYSTEM, user("Hi")]
    first = session.generate(messages, **GREEDY)
    messages += [first.message, user("And?")]
    second = session.generate(messages, **GREEDY)
    assert first.usage.cached_tokens == 0 < first.usage.prompt_tokens <= second.usage.cached_tokens
    assert second.tokens == model.generate(messages, **GREEDY).tokens


@pytest.mark.parametrize("template", ["chatml", "gemma"])
@pytest.mark.parametrize("start", [[SYSTEM], [SYSTEM, user("H")]])
def test_a_prompt_can_be_read_ahead_of_its_question(template, start):
    session = siskin.Model(TINY, chat_template=template).session()
    read = session.prefill(start)
    assert (read.generated_tokens, read.prompt_tokens) == (0, len(session.tokens))
    answer = session.generate([SYSTEM, user("Hi")], **GREEDY)
    assert answer.usage.cached_tokens == read.prompt_tokens > 400


def test_a_fork_goes_on_by_itself(model):
    session = model.session()
    session.prefill([SYSTEM])
    before, fork = session.tokens, session.fork()
    answer = fork.generate([SYSTEM, user("Hi")], **GREEDY)
    assert (session.tokens, answer.usage.cached_tokens) == (before, len(before))
    assert answer.tokens == model.generate([SYSTEM, user("Hi")], **GREEDY).tokens


def test_a_saved_session_is_restored_in_another_model(model, tmp_path):
    session, path = model.session(), tmp_path / "saved"
    session.prefill([SYSTEM])
    session.save(path, notes="Čížek")
    saved, restored = siskin.SavedSession(path), siskin.Model(TINY).session()
    assert (saved.notes, saved.tokens) == ("Čížek", session.tokens)
    assert restored.restore(saved) == len(session.tokens)
    found, expected = (it.generate([SYSTEM, user("Hi")], **GREEDY) for it in (restored, session))
    assert (found.tokens, found.usage.cached_tokens) == (expected.tokens, len(saved.tokens))
    with pytest.raises(siskin.InvalidInputError, match="not a session"):
        restored.restore(TINY)


def test_a_session_rewinds_after_an_answer(model):
    session = model.session()
    session.generate(Prompt.text("abc"), **GREEDY)
    session.rewind(3)
    session.checkpoint()
    assert session.tokens == byte_tokens("ab")
    expected = model.session().eval(byte_tokens("abx"))
    assert session.eval(byte_tokens("x")[1:]) == pytest.approx(expected, abs=0.02)
    with pytest.raises(siskin.InvalidInputError, match="999"):
        session.eval([5] * 600 + [999])
    assert session.tokens == byte_tokens("abx")


def test_a_stream_does_not_go_on_in_a_session_that_has_changed(model):
    session = model.session()
    for change in [lambda: session.generate("Bye", **GREEDY), lambda: session.rewind(1)]:
        stream = session.stream("Hi", **GREEDY)
        next(stream)
        session.fork()
        next(stream)
        change()
        with pytest.raises(siskin.InvalidInputError, match="something else"):
            next(stream)


def test_the_oldest_turns_make_room():
    model = siskin.Model(TINY, context_size=600)
    turns = [{"role": role, "content": str(n)} for n in range(9) for role in ("user", "assistant")]
    messages = [SYSTEM, *turns, user("Last")]
    kept = model.fit_chat(messages, room=80)
    assert kept == [SYSTEM, *messages[1 - len(kept) :]] and kept[1]["role"] == "user"
    assert model.count_tokens(kept) <= 520 < model.count_tokens(messages) and len(kept) > 2
    assert model.fit_chat(kept, room=80) == kept


def test_the_type_of_the_cache_decides_its_size():
    used, estimated = [], []
    for types in ["f16", ("q8_0", "f16"), "q8_0", "q4_0"]:
        model = siskin.Model(TINY, cache_types=types)
        with model.session() as session:
            session.prefill([SYSTEM] * 3)
            used.append(model.cache_stats().used_bytes)
        estimated.append(model.state_bytes(1200))
    for sizes in (used, estimated):
        assert sizes == sorted(set(sizes), reverse=True)


def test_the_budget_bounds_a_prompt_and_a_group(model):
    budget, group = model.state_bytes(1500), siskin.CacheGroup()
    first, second = (siskin.Model(TINY, cache_memory=budget, cache_group=group) for _ in range(2))
    assert first.cache_stats().budget_bytes == budget and first.token_limit < 2000
    with pytest.raises(siskin.PromptTooLongError):
        first.generate("a" * 2000)
    with first.session() as session:
        session.prefill("a" * 1000)
        with pytest.raises(siskin.OutOfMemoryError):
            second.session().prefill("b" * 1000)
    assert second.session().prefill("b" * 1000).prompt_tokens > 1000


def test_shared_prefixes_last_until_memory_is_given_back():
    model = siskin.Model(TINY, share_prefixes=True)

    def cached():
        return model.generate([SYSTEM, user("Hi")], **GREEDY).usage.cached_tokens

    assert cached() == 0 and cached() > 300
    held = model.cache_stats().used_bytes
    assert model.release_memory() >= held > 0 == model.cache_stats().used_bytes == cached()


def test_an_answer_that_has_ended_holds_no_cache(model):
    stream = model.stream("Hi", **GREEDY)
    next(stream)
    assert model.cache_stats().used_bytes > 0
    list(stream)
    assert model.cache_stats().used_bytes == 0


@pytest.mark.parametrize("streams", [False, True])
def test_an_answer_that_fails_holds_neither_its_cache_nor_its_model(model, streams):
    small = siskin.Model(TINY, cache_memory=model.state_bytes(1500), batch_size=64)
    other = small.session()
    other.prefill("a" * 1000)
    held, alive = small.cache_stats().used_bytes, weakref.ref(small)
    gc.disable()
    try:
        with pytest.raises(siskin.OutOfMemoryError) as raised:
            list(small.stream("b" * 1000)) if streams else small.generate("b" * 1000)
        assert small.cache_stats().used_bytes == held
        del raised, other, small
        assert alive() is None
    finally:
        gc.enable()


def test_a_prefill_says_that_it_was_cancelled(model):
    cancel = siskin.Cancel()
    cancel.cancel()
    with pytest.raises(siskin.CancelledError):
        model.session().prefill([SYSTEM], cancel=cancel)


def test_a_prefill_that_continues_no_message_stops_before_the_question(model):
    usual = model.session().prefill([SYSTEM]).prompt_tokens
    assert model.session().prefill([SYSTEM], continue_final_message=False).prompt_tokens == usual


def test_a_session_that_is_made_while_its_model_closes_is_closed(model, monkeypatch):
    new_session = siskin._native.new_session

    def overtaken(handle):
        made = new_session(handle)
        model.close()
        return made

    monkeypatch.setattr(siskin._native, "new_session", overtaken)
    with pytest.raises(siskin.InvalidInputError, match="closed"):
        _ = model.session().tokens
