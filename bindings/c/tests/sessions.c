// Forks, saved sessions, the KV cache, adapters and drafts.

#define _POSIX_C_SOURCE 200809L

#include "models.h"

static const char *path;
static siskin_model *model;

static const char STORY[] = "Once upon a time there was a siskin";

static Answer tell(siskin_session *session, size_t tokens) {
    return answer_in(session, text_prompt(STORY), greedy(tokens));
}

static Answer tell_anew(const siskin_model *teller, siskin_generate_options *options) {
    return generate(teller, text_prompt(STORY), options);
}

static bool same(Answer one, Answer other) {
    return *one.text && !strcmp(one.text, other.text);
}

static void a_fork_shares_memory_and_goes_its_own_way(void) {
    siskin_session *session = new_session(model), *fork;
    Answer first = tell(session, 4);
    uint64_t used = siskin_model_cache_used_bytes(model);
    OK(siskin_session_fork(session, &fork));
    CHECK(used > 0 && siskin_model_cache_used_bytes(model) == used);

    CHECK(answer_in(session, text_prompt("Twice"), greedy(1)).cached_tokens <= 1);
    siskin_session_free(session);
    CHECK(siskin_session_token_count(fork) == sizeof STORY + 4);
    Answer again = tell(fork, 4);
    CHECK(same(first, again) && again.cached_tokens >= sizeof STORY - 1);
    siskin_session_free(fork);
    FAILS(siskin_session_fork(NULL, &fork), INVALID_INPUT, "session is NULL");
}

static void rewinding_drops_tokens_and_an_unfinished_answer(void) {
    const siskin_piece *piece;
    siskin_session *session = new_session(model);
    start(session, text_prompt(STORY), greedy(8));
    OK(siskin_session_next(session, &piece));
    OK(siskin_session_rewind(session, 10));
    OK(siskin_session_next(session, &piece));
    CHECK(!piece && siskin_session_token_count(session) == 10);
    Answer answer = tell(session, 4);
    CHECK(answer.cached_tokens == 10 && same(answer, tell_anew(model, greedy(4))));
    siskin_session_free(session);
}

static void a_recurrent_model_goes_back_to_its_checkpoint(void) {
    uint32_t tokens[sizeof STORY];
    size_t count;
    siskin_model *recurrent = open_model(beside(path, "draft_head.gguf"), NULL);
    OK(siskin_model_tokenize(recurrent, TEXT(STORY), 0, tokens, COUNT(tokens), &count));
    for (size_t checkpoints = 0; checkpoints < 2; checkpoints++) {
        siskin_session *session = new_session(recurrent);
        OK(siskin_session_eval(session, tokens, 10, 0, NULL, 0));
        if (checkpoints) OK(siskin_session_checkpoint(session));
        OK(siskin_session_eval(session, tokens, 10, 0, NULL, 0));
        CHECK(tell(session, 1).cached_tokens == 10 * checkpoints);
        siskin_session_free(session);
    }
    siskin_model_free(recurrent);
}

static void a_saved_session_comes_back_with_its_notes(void) {
    siskin_session *session = new_session(model);
    Answer first = tell(session, 4);
    OK(siskin_session_save(session, "story", "a\0b", 3));

    size_t cached, count = siskin_session_token_count(session);
    siskin_saved_session *saved;
    siskin_model *later = open_model(path, NULL);
    siskin_session *restored = new_session(later);
    OK(siskin_saved_session_open("story", &saved));
    OK(siskin_session_restore(restored, saved, &cached));
    CHECK(cached >= count - 1 && siskin_saved_session_token_count(saved) == count);
    CHECK(!memcmp(siskin_saved_session_tokens(saved), siskin_session_tokens(session), 4 * count));
    CHECK(siskin_saved_session_notes_length(saved) == 3);
    CHECK(!memcmp(siskin_saved_session_notes(saved), "a\0b", 4));
    FAILS(siskin_session_restore(restored, saved, NULL), INVALID_INPUT, "open it again");
    Answer again = tell(restored, 4);
    CHECK(same(first, again) && again.cached_tokens >= sizeof STORY - 1);
    siskin_saved_session_free(saved);
    siskin_session_free(restored);
    siskin_model_free(later);

    FILE *other = fopen("other", "w");
    CHECK(other && fputs("Something else entirely, and precious.", other) >= 0 && !fclose(other));
    FAILS(siskin_session_save(session, "other", NULL, 0), INVALID_INPUT, "other");
    FAILS(siskin_saved_session_open("other", &saved), INVALID_INPUT, "other");
    FAILS(siskin_saved_session_open("absent", &saved), IO, "absent");
    CHECK(!truncate("story", 40));
    FAILS(siskin_saved_session_open("story", &saved), INVALID_FILE, "story");
    siskin_session_free(session);
}

static uint64_t bytes_with(const char *keys, const char *values) {
    siskin_model_options *options = model_options();
    FAILS(siskin_model_options_set_cache_types(options, keys, "q3"), INVALID_INPUT, "q8_0");
    OK(siskin_model_options_set_cache_types(options, keys, values));
    siskin_model *typed = open_model(path, options);
    siskin_session *session = new_session(typed);
    CHECK(tell(session, 2).generated_tokens == 2);
    uint64_t bytes = siskin_model_cache_used_bytes(typed);
    siskin_session_free(session);
    siskin_model_free(typed);
    return bytes;
}

static void a_quantised_cache_is_smaller(void) {
    uint64_t mixed = bytes_with("f16", "q8_0");
    CHECK(bytes_with("f16", "f16") > mixed && mixed > bytes_with("q8_0", "q4_0"));
}

// Options with a budget of one page, which holds 64 tokens.
static siskin_model_options *one_page(void) {
    siskin_model_options *options = model_options();
    OK(siskin_model_options_set_cache_memory(options, bytes_with("f16", "f16")));
    return options;
}

static void the_budget_bounds_an_answer_and_a_group(void) {
    siskin_cache_group *group;
    siskin_model *models[2];
    OK(siskin_cache_group_new(&group));
    for (int i = 0; i < 2; i++) {
        siskin_model_options *options = one_page();
        OK(siskin_model_options_set_cache_group(options, group));
        models[i] = open_model(path, options);
    }
    siskin_cache_group_free(group);

    const siskin_piece *piece;
    siskin_session *first = new_session(models[0]), *second = new_session(models[1]);
    CHECK(siskin_model_token_limit(models[0]) == 64);
    CHECK(tell(first, 100).finish == SISKIN_FINISH_CONTEXT_FULL);
    CHECK(siskin_model_cache_used_bytes(models[0]) == siskin_model_cache_budget_bytes(models[0]));
    start(second, text_prompt(STORY), greedy(1));
    FAILS(siskin_session_next(second, &piece), OUT_OF_MEMORY, "");
    siskin_session_free(first);
    CHECK(tell(second, 1).generated_tokens == 1);
    siskin_session_free(second);
    for (int i = 0; i < 2; i++) siskin_model_free(models[i]);
}

static void prefixes_are_shared_counted_and_given_back(void) {
    siskin_model_options *options = model_options();
    OK(siskin_model_options_set_share_prefixes(options, true));
    siskin_model *sharing = open_model(path, options);
    CHECK(!tell_anew(sharing, greedy(1)).cached_tokens);
    CHECK(tell_anew(sharing, greedy(1)).cached_tokens >= sizeof STORY - 1);
    CHECK(siskin_model_cache_hits(sharing) == 1 && siskin_model_cache_misses(sharing) == 1);
    CHECK(siskin_model_cache_prefixes(sharing) && !siskin_model_cache_evictions(sharing));
    uint64_t used = siskin_model_cache_used_bytes(sharing);
    CHECK(used > 0 && siskin_model_release_memory(sharing) >= used);
    CHECK(!siskin_model_cache_prefixes(sharing) && !siskin_model_cache_used_bytes(sharing));
    siskin_model_free(sharing);

    options = one_page();
    OK(siskin_model_options_set_share_prefixes(options, true));
    sharing = open_model(path, options);
    tell_anew(sharing, greedy(1));
    generate(sharing, text_prompt("Another story altogether"), greedy(1));
    CHECK(siskin_model_cache_evictions(sharing) > 0);
    siskin_model_free(sharing);
}

static void experts_are_held_to_their_budget(void) {
    Answer answers[2];
    uint64_t released[2];
    for (int roomy = 0; roomy < 2; roomy++) {
        siskin_model_options *options = model_options();
        OK(siskin_model_options_set_expert_memory(options, roomy ? UINT64_MAX : 0));
        siskin_model *sparse = open_model(beside(path, "experts.gguf"), options);
        answers[roomy] = tell_anew(sparse, greedy(2));
        released[roomy] = siskin_model_release_memory(sparse);
        siskin_model_free(sparse);
    }
    CHECK(same(answers[0], answers[1]) && released[0] < released[1]);
}

static void an_adapter_applies_at_each_scale(void) {
    const float scales[] = {0, 1};
    siskin_model *adapted;
    siskin_model_options *options = model_options();
    OK(siskin_model_options_add_adapter(options, beside(path, "adapter.gguf"), 1));
    OK(siskin_model_open(path, options, &adapted));
    siskin_session *session = new_session(adapted);
    Answer plain = tell_anew(model, greedy(8)), tuned = tell(session, 8);
    CHECK(siskin_model_adapter_count(adapted) == 1 && !same(plain, tuned));
    CHECK(siskin_session_adapter_scale(session, 0) == 1);

    FAILS(siskin_session_set_adapter_scales(session, scales, 2), INVALID_INPUT, "adapter");
    OK(siskin_session_set_adapter_scales(session, scales, 1));
    CHECK(siskin_session_adapter_scale(session, 0) == 0 && same(tell(session, 8), plain));
    siskin_generate_options *scaled = greedy(8);
    OK(siskin_generate_options_set_adapter_scales(scaled, scales + 1, 1));
    CHECK(same(answer_in(session, text_prompt(STORY), scaled), tuned));
    siskin_session_free(session);
    siskin_model_free(adapted);

    OK(siskin_model_options_add_adapter(options, "absent.gguf", 1));
    FAILS(siskin_model_open(path, options, &adapted), IO, "absent");
    siskin_model_options_free(options);
}

// Checks that drafting leaves the answer as it is, and frees the draft.
static Answer drafted(const siskin_model *target, siskin_draft *draft, size_t tokens) {
    siskin_generate_options *options = greedy(tokens);
    OK(siskin_draft_set_min_chance(draft, 0.01f));
    OK(siskin_generate_options_set_draft(options, draft));
    siskin_draft_free(draft);
    Answer answer = generate(target, text_prompt("1"), options);
    CHECK(same(answer, generate(target, text_prompt("1"), greedy(tokens))));
    CHECK(answer.accepted_tokens <= answer.drafted_tokens);
    return answer;
}

static siskin_draft *ngrams(void) {
    siskin_draft *draft;
    OK(siskin_draft_ngrams(&draft));
    return draft;
}

static void ngrams_draft_what_repeats(void) {
    siskin_draft *none = ngrams();
    OK(siskin_draft_set_max_tokens(none, 0));
    CHECK(drafted(model, ngrams(), 60).accepted_tokens > 0);
    CHECK(drafted(model, none, 60).drafted_tokens == 0);
}

static void a_draft_model_guesses(void) {
    siskin_draft *draft;
    siskin_model_options *options = model_options();
    OK(siskin_model_options_set_threads(options, 3));
    siskin_model *target = open_model(path, options);
    options = model_options();
    OK(siskin_model_options_share_threads(options, target));
    siskin_model *small = open_model(beside(path, "draft.gguf"), options);
    CHECK(siskin_model_threads(small) == 3);
    FAILS(siskin_draft_model(target, NULL, &draft), INVALID_INPUT, "small_model is NULL");
    OK(siskin_draft_model(target, small, &draft));
    siskin_model_free(small);
    Answer answer = drafted(target, draft, 12);
    CHECK(answer.accepted_tokens > drafted(target, ngrams(), 12).accepted_tokens);
    siskin_model_free(target);
}

static void a_draft_head_guesses(void) {
    size_t guesses[2];
    for (int load = 0; load < 2; load++) {
        siskin_model_options *options = model_options();
        OK(siskin_model_options_set_draft_head(options, load));
        siskin_model *target = open_model(beside(path, "draft_head.gguf"), options);
        guesses[load] = drafted(target, ngrams(), 6).drafted_tokens;
        siskin_model_free(target);
    }
    CHECK(guesses[1] > guesses[0]);
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        a_fork_shares_memory_and_goes_its_own_way,
        rewinding_drops_tokens_and_an_unfinished_answer,
        a_recurrent_model_goes_back_to_its_checkpoint,
        a_saved_session_comes_back_with_its_notes,
        a_quantised_cache_is_smaller,
        the_budget_bounds_an_answer_and_a_group,
        prefixes_are_shared_counted_and_given_back,
        experts_are_held_to_their_budget,
        an_adapter_applies_at_each_scale,
        ngrams_draft_what_repeats,
        a_draft_model_guesses,
        a_draft_head_guesses,
    };
    path = begin(count, arguments);
    model = open_model(path, NULL);
    run_tests(tests, COUNT(tests));
    siskin_model_free(model);
    return 0;
}
