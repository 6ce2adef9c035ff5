// Samplers, logprobs, schemas and grammars.

#define _POSIX_C_SOURCE 200809L

#include "models.h"

static const char *path;
static siskin_model *model;
static Answer usual;

static siskin_generate_options *hot(uint64_t seed) {
    siskin_generate_options *options = greedy(8);
    OK(siskin_generate_options_set_temperature(options, 50));
    OK(siskin_generate_options_set_top_k(options, 20));
    OK(siskin_generate_options_set_seed(options, seed));
    return options;
}

static bool is_usual(siskin_generate_options *options) {
    return !strcmp(generate(model, text_prompt("Once"), options).text, usual.text);
}

static void sampling_options_take_effect(void) {
    Answer first = generate(model, text_prompt("Once"), hot(1));
    CHECK(!strcmp(generate(model, text_prompt("Once"), hot(1)).text, first.text));
    CHECK(strcmp(generate(model, text_prompt("Once"), hot(1 + (1ULL << 40))).text, first.text));

    siskin_generate_options *narrow[] = {hot(1), hot(1), hot(1)};
    OK(siskin_generate_options_set_top_k(narrow[0], 1));
    OK(siskin_generate_options_set_top_p(narrow[1], 0));
    OK(siskin_generate_options_set_min_p(narrow[2], 1));
    FAILS(siskin_generate_options_set_min_p(narrow[2], 2), INVALID_INPUT, "min-p");
    for (int i = 0; i < 3; i++) CHECK(is_usual(narrow[i]));

    siskin_generate_options *repetitive[] = {greedy(8), greedy(8), greedy(8), greedy(8)};
    OK(siskin_generate_options_set_repeat_penalty(repetitive[0], 0.001f));
    OK(siskin_generate_options_set_presence_penalty(repetitive[1], -100));
    OK(siskin_generate_options_set_frequency_penalty(repetitive[2], -100));
    for (int i = 0; i < 3; i++) CHECK(!is_usual(repetitive[i]));
    OK(siskin_generate_options_set_presence_penalty(repetitive[3], -100));
    OK(siskin_generate_options_set_repeat_last_n(repetitive[3], 0));
    CHECK(is_usual(repetitive[3]));
}

static Answer once(siskin_generate_options *options) {
    return generate(model, text_prompt("Once"), options);
}

static bool differ(siskin_generate_options *one, siskin_generate_options *other) {
    Answer first = once(one), second = once(other);
    return strcmp(first.text, second.text) != 0;
}

static uint32_t token_of(const char *letter) {
    uint32_t token;
    size_t count;
    OK(siskin_model_tokenize(model, letter, 1, SISKIN_TOKENIZE_NO_BOS, &token, 1, &count));
    return token;
}

// Options under which "z" is so much likelier than the rest.
static siskin_generate_options *favour_z(siskin_generate_options *options, float bias) {
    OK(siskin_generate_options_set_logit_bias(options, token_of("z"), bias));
    return options;
}

static void a_large_vocabulary_can_be_biased_token_by_token(void) {
    siskin_generate_options *options = greedy(1);
    for (uint32_t token = 0; token < 100000; token++) {
        OK(siskin_generate_options_set_logit_bias(options, token, -INFINITY));
    }
    siskin_generate_options_free(options);

    options = favour_z(greedy(1), 100);
    FAILS(siskin_generate_options_set_logit_bias(options, token_of("z"), NAN), INVALID_INPUT,
          "bias");
    CHECK(!strcmp(once(options).text, "z"));
}

static void the_other_filters_take_effect(void) {
    siskin_generate_options *options = hot(1);
    OK(siskin_generate_options_set_top_n_sigma(options, 1e-6f));
    CHECK(is_usual(options));

    siskin_generate_options *typical[] = {hot(1), hot(1)};
    for (int i = 0; i < 2; i++) OK(siskin_generate_options_set_typical_p(typical[i], 0));
    OK(siskin_generate_options_set_min_keep(typical[1], 20));
    CHECK(differ(typical[0], typical[1]));

    siskin_generate_options *xtc[] = {greedy(8), greedy(8)};
    for (int i = 0; i < 2; i++) OK(siskin_generate_options_set_xtc_probability(xtc[i], 1));
    OK(siskin_generate_options_set_xtc_threshold(xtc[0], 0.001f));
    OK(siskin_generate_options_set_xtc_threshold(xtc[1], 0.6f));
    FAILS(siskin_generate_options_set_xtc_probability(xtc[1], 2), INVALID_INPUT, "not 2");
    CHECK(!is_usual(xtc[0]) && is_usual(xtc[1]));

    siskin_generate_options *dynamic[] = {hot(1), hot(1)};
    for (int i = 0; i < 2; i++) OK(siskin_generate_options_set_dynatemp_range(dynamic[i], 50));
    OK(siskin_generate_options_set_dynatemp_exponent(dynamic[1], 1e6f));
    CHECK(!is_usual(dynamic[0]) && is_usual(dynamic[1]));

    const char *only_top_k[] = {"top_k"}, *unknown[] = {"top_z"};
    options = greedy(8);
    OK(siskin_generate_options_set_seed(options, 1));
    FAILS(siskin_generate_options_set_samplers(options, unknown, 1), UNSUPPORTED, "top_z");
    OK(siskin_generate_options_set_samplers(options, only_top_k, 1));
    CHECK(!is_usual(options));
}

static siskin_generate_options *mirostat(float tau, float eta) {
    siskin_generate_options *options = hot(1);
    FAILS(siskin_generate_options_set_mirostat(options, 3), INVALID_INPUT, "3");
    OK(siskin_generate_options_set_mirostat(options, 2));
    OK(siskin_generate_options_set_mirostat_tau(options, tau));
    OK(siskin_generate_options_set_mirostat_eta(options, eta));
    return options;
}

static void mirostat_aims_at_a_surprise(void) {
    CHECK(is_usual(mirostat(0, 0.1f)) && is_usual(mirostat(1, 0)));
    CHECK(!is_usual(mirostat(1, 10)));
}

static siskin_generate_options *dry(void) {
    siskin_generate_options *options = favour_z(greedy(8), 100);
    OK(siskin_generate_options_set_dry_multiplier(options, 1000));
    return options;
}

static size_t run_of_z(siskin_generate_options *options) {
    Answer answer = once(options);
    return strspn(answer.text, "z");
}

static void dry_ends_the_repeat_that_a_bias_makes(void) {
    CHECK(run_of_z(favour_z(greedy(8), 100)) == 8 && run_of_z(dry()) == 3);
    const char *breakers[] = {"z"};
    siskin_generate_options *options[] = {dry(), dry(), dry(), dry()};
    OK(siskin_generate_options_set_dry_allowed_length(options[0], 4));
    OK(siskin_generate_options_set_dry_penalty_last_n(options[1], 0));
    OK(siskin_generate_options_set_dry_sequence_breakers(options[2], breakers, NULL, 1));
    OK(siskin_generate_options_set_dry_multiplier(options[3], 1));
    OK(siskin_generate_options_set_dry_base(options[3], 1000));
    const size_t runs[] = {5, 8, 8, 4};
    for (int i = 0; i < 4; i++) CHECK(run_of_z(options[i]) == runs[i]);
}

static void a_seed_is_told_and_choices_differ(void) {
    siskin_session *session = new_session(model);
    siskin_generate_options *options = greedy(8);
    OK(siskin_generate_options_set_temperature(options, 50));
    OK(siskin_generate_options_set_top_k(options, 20));
    Answer drawn = answer_in(session, text_prompt("Once"), options);
    CHECK(!strcmp(once(hot(siskin_session_seed(session))).text, drawn.text));
    siskin_session_free(session);

    options = hot(1);
    OK(siskin_generate_options_set_choice(options, 1));
    CHECK(differ(options, hot(1)));
}

static siskin_generate_options *favour_control(const char *spelling) {
    uint32_t token, flags = SISKIN_TOKENIZE_NO_BOS | SISKIN_TOKENIZE_PARSE_SPECIAL;
    size_t count;
    siskin_generate_options *options = greedy(1);
    OK(siskin_model_tokenize(model, TEXT(spelling), flags, &token, 1, &count));
    OK(siskin_generate_options_set_logit_bias(options, token, 100));
    return options;
}

static void control_tokens_are_spelled_or_passed_over(void) {
    siskin_generate_options *endless = favour_control("<|im_end|>");
    siskin_generate_options *spelled = favour_control("<|im_start|>");
    OK(siskin_generate_options_set_ignore_eos(endless, true));
    OK(siskin_generate_options_set_control_tokens(spelled, true));
    CHECK(once(favour_control("<|im_end|>")).finish == SISKIN_FINISH_END_TOKEN);
    CHECK(once(endless).finish == SISKIN_FINISH_TOKEN_LIMIT);
    CHECK(!strcmp(once(spelled).text, "<|im_start|>"));
}

static double log_softmax(const float *logits, size_t count, uint32_t token) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += exp(logits[i]);
    return logits[token] - log(sum);
}

static void logprobs_are_the_softmax_of_the_logits(void) {
    static float logits[5 * 512];
    uint32_t tokens[5];
    size_t count, width = siskin_model_vocabulary_size(model);
    siskin_session *session = new_session(model);
    OK(siskin_model_tokenize(model, TEXT("Once"), 0, tokens, 5, &count));
    FAILS(siskin_session_eval(session, tokens, 5, 5, logits, width), INVALID_INPUT, "capacity");
    CHECK(siskin_session_token_count(session) == 0);
    OK(siskin_session_eval(session, tokens, 5, 5, logits, COUNT(logits)));

    const siskin_piece *piece;
    siskin_generate_options *options = greedy(1);
    OK(siskin_generate_options_set_logprobs(options, 2));
    OK(siskin_generate_options_set_prompt_logprobs(options, 0));
    start(session, text_prompt("Once"), options);
    OK(siskin_session_next(session, &piece));
    for (size_t i = 0; i < 5; i++) {
        const siskin_logprob *logprob =
            i < 4 ? siskin_piece_prompt_logprob(piece, i) : siskin_piece_logprob(piece, 0);
        uint32_t token = i < 4 ? tokens[i + 1] : token_of(usual.text);
        double wanted = log_softmax(logits + i * width, width, token);
        CHECK(siskin_logprob_token(logprob) == token);
        CHECK(fabs(siskin_logprob_value(logprob) - wanted) < 1e-2);
    }
    const siskin_logprob *chosen = siskin_piece_logprob(piece, 0);
    CHECK(siskin_piece_token_count(piece) == 1);
    CHECK(*siskin_piece_tokens(piece) ==
          siskin_logprob_token(siskin_logprob_alternative(chosen, 0)));
    CHECK(siskin_logprob_value(siskin_logprob_alternative(chosen, 1)) <
          siskin_logprob_value(chosen));
    CHECK(!siskin_logprob_alternative(chosen, 2) && !siskin_piece_prompt_logprob(piece, 4));
    CHECK(siskin_piece_prompt_seconds(piece) > 0 && siskin_piece_generation_seconds(piece) >= 0);
    siskin_session_free(session);
}

static void the_last_piece_names_its_stop_string(void) {
    const siskin_piece *piece;
    siskin_session *session = new_session(model);
    siskin_generate_options *options = favour_z(greedy(8), 100);
    OK(siskin_generate_options_add_stop(options, TEXT("z")));
    start(session, text_prompt("Once"), options);
    OK(siskin_session_next(session, &piece));
    CHECK(!strcmp(siskin_piece_stop_string(piece), "z"));
    siskin_session_free(session);
}

static void a_schema_shapes_the_answer(void) {
    siskin_schema *schema;
    FAILS(siskin_schema_new(model, TEXT("{"), &schema), INVALID_INPUT, "JSON");
    OK(siskin_schema_new(model, TEXT("{\"const\": \"🐦\"}"), &schema));
    siskin_generate_options *options = greedy(20);
    OK(siskin_generate_options_set_schema(options, schema));
    siskin_schema_free(schema);
    Answer answer = generate(model, text_prompt("Once"), options);
    CHECK(!strcmp(answer.text, "\"🐦\"") && answer.finish == SISKIN_FINISH_END_TOKEN);
}

static void a_grammar_shapes_the_answer(void) {
    siskin_grammar *grammar;
    FAILS(siskin_grammar_from_gbnf(model, TEXT("root ::= bird"), &grammar), INVALID_INPUT, "bird");
    OK(siskin_grammar_from_gbnf(model, TEXT("root ::= \"#\" [0-9]{3}"), &grammar));
    siskin_generate_options *options = greedy(20);
    OK(siskin_generate_options_set_grammar(options, grammar));
    siskin_grammar_free(grammar);
    Answer answer = once(options);
    CHECK(answer.text[0] == '#' && strspn(answer.text + 1, "0123456789") == 3 && !answer.text[4]);
    CHECK(answer.finish == SISKIN_FINISH_END_TOKEN);
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        sampling_options_take_effect,
        a_large_vocabulary_can_be_biased_token_by_token,
        the_other_filters_take_effect,
        mirostat_aims_at_a_surprise,
        dry_ends_the_repeat_that_a_bias_makes,
        a_seed_is_told_and_choices_differ,
        control_tokens_are_spelled_or_passed_over,
        logprobs_are_the_softmax_of_the_logits,
        the_last_piece_names_its_stop_string,
        a_schema_shapes_the_answer,
        a_grammar_shapes_the_answer,
    };
    path = begin(count, arguments);
    model = open_model(path, NULL);
    usual = once(greedy(8));
    run_tests(tests, COUNT(tests));
    siskin_model_free(model);
    return 0;
}
