// Embedders and rerankers, against what transformers gave.

#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>

#include "models.h"

static const char *path;
static const char *const TEXTS[] = {"a bad cab", "Dab a cab, cab a dab, a bad dab", "cabe\xcc\x81"};

// A text of more tokens than the models read.
static const char *long_text(void) {
    static char text[4097];
    for (size_t i = 0; i < sizeof text - 1; i++) text[i] = i % 2 ? ' ' : 'a';
    return text;
}

static siskin_embedder *open_embedder(void) {
    siskin_embedder *embedder;
    OK(siskin_embedder_open(beside(path, "embedder.gguf"), NULL, &embedder));
    return embedder;
}

static void embeddings_are_those_of_transformers(void) {
    siskin_embedder *embedder;
    siskin_embeddings *vectors;
    int file = open(beside(path, "embedder.gguf"), O_RDONLY);
    OK(siskin_embedder_open_fd(file, 0, 0, NULL, &embedder));
    CHECK(!close(file));
    OK(siskin_embedder_embed(embedder, TEXTS, NULL, 3, NULL, &vectors));
    size_t width = siskin_embedder_dimensions(embedder);
    CHECK(siskin_embedder_release_memory(embedder) > 0);
    siskin_embedder_free(embedder);
    CHECK(siskin_embeddings_count(vectors) == 3 && siskin_embeddings_dimensions(vectors) == width);
    check_recorded(beside(path, "embedder.txt"), siskin_embeddings_values(vectors), 3 * width,
                   1e-4);
    siskin_embeddings_free(vectors);
}

static void embedding_options_take_effect(void) {
    siskin_embedder *embedder = open_embedder();
    siskin_embed_options *options;
    siskin_embeddings *vectors;
    const char *text = long_text();
    OK(siskin_embed_options_new(&options));
    FAILS(siskin_embedder_embed(embedder, &text, NULL, 1, options, &vectors), PROMPT_TOO_LONG, "");
    OK(siskin_embed_options_set_truncate(options, true));
    OK(siskin_embed_options_set_dimensions(options, 2));
    OK(siskin_embedder_embed(embedder, &text, NULL, 1, options, &vectors));
    const float *values = siskin_embeddings_values(vectors);
    CHECK(siskin_embeddings_token_count(vectors) == siskin_embedder_token_limit(embedder));
    CHECK(siskin_embeddings_dimensions(vectors) == 2 &&
          fabs(hypot(values[0], values[1]) - 1) < 1e-5);
    siskin_embeddings_free(vectors);

    const uint32_t tokens[] = {5, 6, 7}, *lists[] = {tokens, tokens};
    const size_t lengths[] = {3, 1};
    OK(siskin_embedder_embed_tokens(embedder, lists, lengths, 2, options, &vectors));
    CHECK(siskin_embeddings_count(vectors) == 2 && siskin_embeddings_token_count(vectors) == 4);
    siskin_embeddings_free(vectors);

    siskin_cancel *cancel;
    OK(siskin_cancel_new(&cancel));
    OK(siskin_embed_options_set_cancel(options, cancel));
    siskin_cancel_raise(cancel);
    FAILS(siskin_embedder_embed(embedder, TEXTS, NULL, 1, options, &vectors), CANCELLED, "");
    siskin_cancel_reset(cancel);
    OK(siskin_embed_options_set_prompt(options, "riddle"));
    FAILS(siskin_embedder_embed(embedder, TEXTS, NULL, 1, options, &vectors), INVALID_INPUT,
          "riddle");

    // The model's one prompt is "a ".
    siskin_embeddings *spelled;
    const char *rest = TEXTS[0] + 2;
    CHECK(!*siskin_embedder_prompt_name(embedder, 1));
    OK(siskin_embedder_embed(embedder, TEXTS, NULL, 1, NULL, &spelled));
    OK(siskin_embed_options_set_prompt(options, siskin_embedder_prompt_name(embedder, 0)));
    OK(siskin_embed_options_set_dimensions(options, siskin_embedder_dimensions(embedder)));
    OK(siskin_embedder_embed(embedder, &rest, NULL, 1, options, &vectors));
    CHECK(*siskin_embeddings_values(vectors) == *siskin_embeddings_values(spelled));
    siskin_embeddings_free(vectors);
    siskin_embeddings_free(spelled);
    siskin_cancel_free(cancel);
    siskin_embed_options_free(options);
    siskin_embedder_free(embedder);
}

static void scores_are_those_of_transformers(void) {
    siskin_reranker *reranker;
    siskin_ranking *ranking;
    // The first length cuts that text short.
    const char *documents[] = {"a bad cab, dab", TEXTS[1], TEXTS[2]};
    const size_t lengths[] = {9, strlen(TEXTS[1]), strlen(TEXTS[2])};
    int file = open(beside(path, "reranker.gguf"), O_RDONLY);
    OK(siskin_reranker_open_fd(file, 0, 0, NULL, &reranker));
    CHECK(!close(file));
    OK(siskin_reranker_rank(reranker, TEXT(TEXTS[0]), documents, lengths, 3, NULL, &ranking));
    CHECK(siskin_reranker_release_memory(reranker) > 0);
    siskin_reranker_free(reranker);

    const float *scores = siskin_ranking_scores(ranking);
    const size_t *best = siskin_ranking_best_first(ranking);
    check_recorded(beside(path, "reranker.txt"), scores, siskin_ranking_count(ranking), 1e-3);
    CHECK(scores[best[0]] > scores[best[1]] && scores[best[1]] > scores[best[2]]);
    siskin_ranking_free(ranking);
}

static void ranking_options_take_effect(void) {
    siskin_reranker *reranker;
    siskin_rank_options *options;
    siskin_ranking *ranking;
    siskin_cancel *cancel;
    const char *text = long_text();
    OK(siskin_reranker_open(beside(path, "reranker.gguf"), NULL, &reranker));
    OK(siskin_rank_options_new(&options));
    FAILS(siskin_reranker_rank(reranker, TEXT("a"), &text, NULL, 1, options, &ranking),
          PROMPT_TOO_LONG, "");
    OK(siskin_rank_options_set_truncate(options, true));
    OK(siskin_reranker_rank(reranker, TEXT("a"), &text, NULL, 1, options, &ranking));
    CHECK(siskin_ranking_token_count(ranking) == siskin_reranker_token_limit(reranker));
    siskin_ranking_free(ranking);

    OK(siskin_cancel_new(&cancel));
    OK(siskin_rank_options_set_cancel(options, cancel));
    siskin_cancel_raise(cancel);
    FAILS(siskin_reranker_rank(reranker, TEXT("a"), TEXTS, NULL, 1, options, &ranking), CANCELLED,
          "");
    siskin_cancel_free(cancel);
    siskin_rank_options_free(options);
    siskin_reranker_free(reranker);
}

static void bad_texts_and_models_are_errors(void) {
    siskin_embedder *embedder = open_embedder();
    siskin_embeddings *vectors;
    siskin_reranker *reranker;
    const char *missing[] = {"a", NULL}, *empty[] = {""};
    FAILS(siskin_embedder_embed(embedder, missing, NULL, 2, NULL, &vectors), INVALID_INPUT,
          "texts[1] is NULL");
    FAILS(siskin_embedder_embed(embedder, empty, NULL, 1, NULL, &vectors), INVALID_INPUT, "empty");
    FAILS(siskin_reranker_open(beside(path, "embedder.gguf"), NULL, &reranker), UNSUPPORTED, "");
    CHECK(!vectors && !reranker && !siskin_embeddings_values(NULL) && !siskin_ranking_count(NULL));
    siskin_embedder_free(embedder);
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        embeddings_are_those_of_transformers,
        embedding_options_take_effect,
        scores_are_those_of_transformers,
        ranking_options_take_effect,
        bad_texts_and_models_are_errors,
    };
    path = begin(count, arguments);
    run_tests(tests, COUNT(tests));
    return 0;
}
