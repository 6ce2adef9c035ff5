// RoPE, attention, recurrences, and the states of sequences.

#define _POSIX_C_SOURCE 200809L

#include "graphs.h"

// Queries are A, with four heads. Keys are B and values are C, with two.
enum { TOKENS = 6, SIZE = 32, ROW = 4 * SIZE, KEY_ROW = 2 * SIZE };

static double frequency(const siskin_rope *rope, int pair) {
    double size = (double)rope->size, base = rope->base ? rope->base : 1e4;
    double plain = pow(base, -2 * pair / size) / (rope->factors ? rope->factors[pair] : 1);
    double slowed = plain / (rope->scale ? rope->scale : 1);
    if (!rope->original_context) return slowed;

    double turns = (double)rope->original_context / (2 * acos(-1));
    double low = size * log(turns / rope->beta_fast) / (2 * log(base));
    double high = size * log(turns / rope->beta_slow) / (2 * log(base));
    if (!rope->unrounded_ramp) low = floor(low), high = ceil(high);
    double ramp = fmin(fmax((pair - low) / (high - low), 0), 1);
    return plain * (1 - ramp) + slowed * ramp;
}

static void rope_in_each_form(void) {
    const float factors[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const size_t axes[] = {0, 1, 1, 0, 0, 1, 0, 1};
    const uint32_t positions[] = {9, 4, 30, 17};
    const siskin_rope ropes[] = {
        {.size = SIZE},
        {.size = 16, .adjacent = true, .base = 100, .scale = 2, .magnitude = 1.5f},
        {.size = 16, .factors = factors, .axes = axes},
        {.size = SIZE, .scale = 4, .original_context = 256, .beta_fast = 8, .beta_slow = 2},
        {.size = SIZE, .scale = 4, .original_context = 256, .beta_fast = 8, .beta_slow = 2,
         .unrounded_ramp = true},
    };
    for (const siskin_rope *rope = ropes; rope < ropes + COUNT(ropes); rope++) {
        int pairs = (int)rope->size / 2;
        double magnitude = rope->magnitude ? rope->magnitude : 1;
        EACH(i, 2 * SIZE) wanted[i] = A[i];
        EACH(token, 2) EACH(pair, pairs) {
            int first = token * SIZE + (rope->adjacent ? 2 * pair : pair);
            int second = first + (rope->adjacent ? 1 : pairs);
            int at = rope->axes ? 2 * token + (int)axes[pair] : token;
            double angle = positions[at] * frequency(rope, pair);
            wanted[first] = magnitude * (A[first] * cos(angle) - A[second] * sin(angle));
            wanted[second] = magnitude * (A[first] * sin(angle) + A[second] * cos(angle));
        }
        siskin_node at =
            rope->axes ? indices(positions, SHAPE(2, 2)) : indices(positions, SHAPE(2));
        GIVES(siskin_node_rope(g, floats(A, SHAPE(2, 1, SIZE)), at, rope), 2 * SIZE);
    }
}

// Each token sees so many keys before its own, and so many after.
static void reference(siskin_attention options, int before, int after, const float *bias) {
    EACH(token, TOKENS) EACH(head, 4) {
        double *result = wanted + token * ROW + head * SIZE;
        double total = options.sinks ? exp(options.sinks[head]) : 0;
        EACH(i, SIZE) result[i] = 0;
        EACH(key, TOKENS) {
            if (key < token - before || key > token + after) continue;
            int at = key * KEY_ROW + head / 2 * SIZE;
            double score = dot(A + token * ROW + head * SIZE, B + at, SIZE);
            score *= options.scale ? options.scale : 1 / sqrt(SIZE);
            if (options.soft_cap) score = options.soft_cap * tanh(score / options.soft_cap);
            double weight = exp(score + (bias ? bias[token * TOKENS + key] : 0));
            EACH(i, SIZE) result[i] += weight * C[at + i];
            total += weight;
        }
        EACH(i, SIZE) result[i] /= total;
    }
}

static void attention_with_no_cache(void) {
    const siskin_attention plain = {0};
    const siskin_attention local = {
        .scale = 0.5f, .soft_cap = 1, .has_window = true, .before = 2, .after = 1};
    EACH(form, 3) {
        siskin_node q = floats(A, SHAPE(TOKENS, 4, SIZE)), k = floats(B, SHAPE(TOKENS, 2, SIZE));
        siskin_node v = floats(C, SHAPE(TOKENS, 2, SIZE)), y;
        if (form == 0) {
            reference(plain, TOKENS, TOKENS, NULL);
            y = siskin_node_attend(g, q, k, v, NULL);
        } else if (form == 1) {
            reference(local, 2, 1, NULL);
            y = siskin_node_attend(g, q, k, v, &local);
        } else {
            reference(plain, TOKENS, TOKENS, C);
            y = siskin_node_attend_biased(g, q, k, v, floats(C, SHAPE(TOKENS, TOKENS)), &plain);
        }
        GIVES(y, TOKENS * ROW);
    }
}

static siskin_node by_token(const char *name, siskin_size heads) {
    return siskin_graph_input_f32(g, name, SHAPE(siskin_graph_dim(g, "tokens"), heads, SIZE));
}

static siskin_plan *cached(const siskin_cache_options *cache, const siskin_attention *options) {
    siskin_cache kv = siskin_graph_cache(g, by_token("k", 2), by_token("v", 2), cache);
    siskin_graph_output(g, "at", siskin_graph_positions(g, siskin_graph_dim(g, "tokens")));
    return plan_for(siskin_node_attention(g, by_token("q", 4), kv, options), __LINE__);
}

static void set_tokens(siskin_plan *plan, size_t first, size_t count) {
    OK(siskin_plan_set_f32(plan, "q", A + first * ROW, count * ROW));
    OK(siskin_plan_set_f32(plan, "k", B + first * KEY_ROW, count * KEY_ROW));
    OK(siskin_plan_set_f32(plan, "v", C + first * KEY_ROW, count * KEY_ROW));
}

// Continues a state by so many tokens, and checks their results.
static void advance(siskin_plan *plan, siskin_state *state, size_t count, double bound, int line) {
    size_t first = siskin_state_length(state);
    set_tokens(plan, first, count);
    OK(siskin_plan_pass(plan, &(siskin_sequence){state, count}, 1, NULL));
    check_output(plan, wanted + first * ROW, count * ROW, bound, line);
    CHECK(siskin_state_length(state) == first + count);
}

static void a_cache_continues_forks_and_rewinds(void) {
    siskin_state *state, *fork;
    siskin_plan *plan = cached(NULL, NULL);
    reference((siskin_attention){0}, TOKENS, 0, NULL);
    OK(siskin_state_new(plan, &state));
    advance(plan, state, 4, 2e-3, __LINE__);
    OK(siskin_state_fork(state, &fork));
    advance(plan, state, 1, 2e-3, __LINE__);
    OK(siskin_state_rewind(state, 2));
    CHECK(siskin_state_length(state) == 2 && siskin_state_memory_bytes(state) > 0);
    advance(plan, state, 3, 2e-3, __LINE__);
    siskin_state_free(state);
    advance(plan, fork, 2, 2e-3, __LINE__);
    siskin_plan_free(plan);
    siskin_state_free(fork);
}

static void a_cache_has_a_window_types_and_sinks(void) {
    const float sinks[] = {1, -1, 0, 2};
    const siskin_attention options = {.sinks = sinks, .sink_count = 4};
    const siskin_cache_options caches[] = {
        {.window = 3}, {.window = 3, .key_type = "q8_0"},
        {.window = 3, .key_type = "q8_0", .value_type = "q4_0"}};
    size_t bytes[3];
    reference(options, 2, 0, NULL);
    EACH(i, 3) {
        siskin_state *state;
        siskin_plan *plan = cached(&caches[i], &options);
        OK(siskin_state_new(plan, &state));
        EACH(half, 2) advance(plan, state, 3, (double[]){2e-3, 1e-2, 0.15}[i], __LINE__);
        bytes[i] = siskin_state_memory_bytes(state);
        siskin_state_free(state);
        siskin_plan_free(plan);
    }
    CHECK(bytes[0] > bytes[2]);
}

static void attention_for_some_tokens(void) {
    const uint32_t fifth[] = {4};
    reference((siskin_attention){0}, TOKENS, 0, NULL);
    memmove(wanted, wanted + 4 * ROW, ROW * sizeof *wanted);
    siskin_node k = floats(B, SHAPE(TOKENS, 2, SIZE)), v = floats(C, SHAPE(TOKENS, 2, SIZE));
    siskin_node q = floats(A + 4 * ROW, SHAPE(1, 4, SIZE)), rows = indices(fifth, SHAPE(1));
    siskin_cache cache = siskin_graph_cache(g, k, v, NULL);
    gives(siskin_node_attention_at(g, q, rows, cache, NULL), ROW, 2e-3, __LINE__);
}

static void a_pass_has_several_sequences_and_is_all_or_nothing(void) {
    siskin_state *state;
    siskin_cancel *cancel;
    siskin_plan *plan = cached(NULL, NULL);
    OK(siskin_state_new(plan, &state));
    OK(siskin_cancel_new(&cancel));
    set_tokens(plan, 0, 3);
    const siskin_sequence two[] = {{NULL, 2}, {state, 1}}, twice[] = {{state, 2}, {state, 1}};
    EACH(round, 2) OK(siskin_plan_pass(plan, two, 2, cancel));
    const uint32_t *at;
    size_t count;
    OK(siskin_plan_get_u32(plan, "at", &at, &count));
    CHECK(count == 3 && at[0] == 0 && at[1] == 1 && at[2] == 1);

    FAILS(siskin_plan_pass(plan, twice, 2, NULL), INVALID_INPUT, "same state");
    FAILS(siskin_plan_pass(plan, twice, 1, NULL), INVALID_INPUT, "");
    siskin_cancel_raise(cancel);
    FAILS(siskin_plan_pass(plan, two, 2, cancel), CANCELLED, "");
    CHECK(siskin_state_length(state) == 2);
    siskin_plan_free(plan);

    plan = cached(&(siskin_cache_options){.window = 2}, NULL);
    set_tokens(plan, 0, 3);
    FAILS(siskin_plan_pass(plan, two, 2, NULL), INVALID_INPUT, "state");
    siskin_plan_free(plan);
    siskin_cancel_free(cancel);
    siskin_state_free(state);
}

static void a_causal_convolution_rewinds_to_its_checkpoint(void) {
    siskin_state *state;
    siskin_tensor *weights = tensor(B, SIZES(8, 3));
    siskin_node x = siskin_graph_input_f32(g, "x", SHAPE(siskin_graph_dim(g, "tokens"), 8));
    siskin_plan *plan = plan_for(siskin_node_causal_conv(g, x, weights), __LINE__);
    siskin_tensor_free(weights);
    memset(wanted, 0, sizeof wanted);
    EACH(i, 32) EACH(back, 3) {
        if (i >= 8 * back) wanted[i] += (double)A[i - 8 * back] * B[i % 8 * 3 + 2 - back];
    }

    OK(siskin_state_new(plan, &state));
    EACH(round, 3) {
        size_t first = 8 * siskin_state_length(state);
        OK(siskin_plan_set_f32(plan, "x", A + first, 16));
        OK(siskin_plan_pass(plan, &(siskin_sequence){state, 2}, 1, NULL));
        check_output(plan, wanted + first, 16, 2e-5, __LINE__);
        if (round == 0) OK(siskin_state_checkpoint(state));
        CHECK(siskin_state_rewind_target(state, 3) == 2 && !siskin_state_rewind_target(state, 1));
        OK(siskin_state_rewind(state, 3));
    }
    siskin_state_free(state);
    siskin_plan_free(plan);
}

// Queries are A and keys are B, with two heads. Values are C, with four.
static void the_delta_rule_and_the_selective_scan(void) {
    enum { N = 8 };
    float decay[4 * TOKENS], gain[4 * TOKENS];
    EACH(i, 4 * TOKENS) decay[i] = fabsf(A[1000 + i]), gain[i] = fabsf(B[1000 + i]) / 2;
    EACH(is_delta, 2) {
        double matrices[4][N][N] = {0};
        EACH(token, TOKENS) EACH(head, 4) EACH(i, N) {
            int at = token * 4 + head, key = (token * 2 + (is_delta ? head % 2 : head / 2)) * N;
            double *row = matrices[head][i], change = C[at * N + i];
            EACH(j, N) row[j] *= decay[at];
            if (is_delta) EACH(j, N) change -= row[j] * B[key + j];
            EACH(j, N) row[j] += gain[at] * change * B[key + j];
            wanted[at * N + i] = 0;
            EACH(j, N) wanted[at * N + i] += row[j] * A[key + j];
        }
        siskin_node q = floats(A, SHAPE(TOKENS, 2, N)), k = floats(B, SHAPE(TOKENS, 2, N));
        siskin_node v = floats(C, SHAPE(TOKENS, 4, N)), d = floats(decay, SHAPE(TOKENS, 4));
        siskin_node s = floats(gain, SHAPE(TOKENS, 4));
        GIVES((is_delta ? siskin_node_delta_rule : siskin_node_selective_scan)(g, q, k, v, d, s),
              TOKENS * 4 * N);
    }
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        rope_in_each_form,
        attention_with_no_cache,
        a_cache_continues_forks_and_rewinds,
        a_cache_has_a_window_types_and_sinks,
        attention_for_some_tokens,
        a_pass_has_several_sequences_and_is_all_or_nothing,
        a_causal_convolution_rewinds_to_its_checkpoint,
        the_delta_rule_and_the_selective_scan,
    };
    begin(count, arguments);
    run_graph_tests(tests, COUNT(tests));
    return 0;
}
