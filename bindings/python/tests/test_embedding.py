import numpy
import pytest
from support import MODELS, recorded

import siskin

TEXTS = ["a bad cab", "Dab a cab, cab a dab, a bad dab", "cabe\u0301"]


@pytest.fixture
def embedder():
    with siskin.Embedder(MODELS / "embedder.gguf") as embedder:
        yield embedder


def test_embeddings_are_those_of_transformers(embedder):
    vectors, expected = embedder.embed(TEXTS), recorded("embedder").reshape(3, -1)
    assert (vectors.dtype, vectors.shape) == (numpy.float32, (3, embedder.dimensions))
    assert vectors == pytest.approx(expected, abs=2e-3) and vectors.flags.writeable
    assert embedder.embed(TEXTS[1]) == pytest.approx(expected[1], abs=2e-3)
    assert embedder.embed([]).shape == (0, embedder.dimensions)


def test_the_options_of_an_embedder_apply(embedder):
    start = recorded("embedder")[:4]
    short = embedder.embed(TEXTS, dimensions=4)[0]
    assert short == pytest.approx(start / numpy.linalg.norm(start), abs=0.01)
    long = "a bad cab " * embedder.token_limit
    with pytest.raises(siskin.PromptTooLongError):
        embedder.embed(long)
    assert numpy.linalg.norm(embedder.embed(long, truncate=True)) == pytest.approx(1)
    assert "missing" not in embedder.prompts
    with pytest.raises(siskin.InvalidInputError, match="missing"):
        embedder.embed(TEXTS, prompt="missing")


def test_tokens_can_be_embedded(embedder):
    tokenizer = embedder.tokenizer
    tokens = [tokenizer.bos, *tokenizer.encode(TEXTS[0], add_bos=False), tokenizer.eos]
    assert embedder.embed_tokens([tokens])[0] == pytest.approx(embedder.embed(TEXTS[0]), abs=1e-4)


def test_scores_are_those_of_transformers():
    reranker, expected = siskin.Reranker(MODELS / "reranker.gguf"), recorded("reranker")
    ranking = reranker.rank(TEXTS[0], TEXTS)
    assert ranking.scores == pytest.approx(expected, abs=5e-3)
    assert ranking.best_first == numpy.argsort(-expected).tolist()
    long = ["a bad cab " * reranker.token_limit]
    assert reranker.rank(TEXTS[0], long, truncate=True).tokens == reranker.token_limit
    with pytest.raises(TypeError, match="documents"):
        reranker.rank(TEXTS[0], "one document")


def test_a_raised_flag_stops_both(embedder):
    reranker, cancel = siskin.Reranker(MODELS / "reranker.gguf"), siskin.Cancel()
    cancel.cancel()
    with pytest.raises(siskin.CancelledError):
        embedder.embed(TEXTS, cancel=cancel)
    with pytest.raises(siskin.CancelledError):
        reranker.rank(TEXTS[0], TEXTS, cancel=cancel)
