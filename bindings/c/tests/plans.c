// Contexts, plans, and mistakes in graphs.

#define _POSIX_C_SOURCE 200809L

#include "graphs.h"

// Checks the graph's mistake, and starts a new graph.
#define MISTAKE(words) (mistake((words), __LINE__), new_graph())

static void mistake(const char *words, int line) {
    siskin_plan *plan;
    expect(siskin_graph_check(g), SISKIN_ERROR_INVALID_GRAPH, words, line);
    expect(siskin_graph_plan(g, &plan), SISKIN_ERROR_INVALID_GRAPH, words, line);
    check(!plan, "there is a plan", line);
}

static void a_context_has_its_options(void) {
    siskin_context_options *options;
    siskin_context *made, *cpu;
    OK(siskin_context_options_new(&options));
    OK(siskin_context_options_set_threads(options, 3));
    OK(siskin_context_options_set_kernels(options, "portable"));
    OK(siskin_context_options_set_pipeline_cache(options, "pipelines"));
    FAILS(siskin_context_options_set_device(options, "abacus"), INVALID_INPUT, "vulkan");
    FAILS(siskin_context_options_set_cpu_mask(options, "fast"), INVALID_INPUT, "hexadecimal");
    OK(siskin_context_new(options, &made));
    OK(siskin_context_cpu(made, &cpu));
    siskin_context_free(made);
    CHECK(siskin_context_threads(cpu) == 3 && !strcmp(siskin_context_kernels(cpu), "portable"));
    CHECK(!strcmp(siskin_context_device(cpu), "cpu"));
    siskin_context_free(cpu);

    OK(siskin_context_options_set_cpu_mask(options, "0x0"));
    FAILS(siskin_context_new(options, &made), INVALID_INPUT, "mask");
    siskin_context_options_free(options);
    OK(siskin_context_options_new(&options));
    OK(siskin_context_options_set_kernels(options, "abacus"));
    FAILS(siskin_context_new(options, &made), INVALID_INPUT, "abacus");
    siskin_context_options_free(options);
}

static void a_plan_runs_with_any_size_and_reports_on_itself(void) {
    siskin_size rows = siskin_graph_dim(g, "rows"), columns = siskin_graph_dim(g, "columns");
    siskin_node x = siskin_graph_input_f32(g, "x", SHAPE(rows, columns));
    CHECK(siskin_node_rank(g, x) == 2 && siskin_node_size(g, x, -1) == columns && rows != columns);
    CHECK(siskin_node_size(g, siskin_graph_arange(g, 7), 0) == 7);
    siskin_plan *plan = plan_for(siskin_node_sum(g, x, 1), __LINE__);

    size_t shape[6], rank, length;
    OK(siskin_plan_set_profiling(plan, true));
    OK(siskin_plan_set_dim(plan, "columns", 4));
    for (size_t count = 0; count <= 40; count += 20) {
        EACH(i, 40) wanted[i] = (double)A[4 * i] + A[4 * i + 1] + A[4 * i + 2] + A[4 * i + 3];
        OK(siskin_plan_set_f32(plan, "x", A, 4 * count));
        OK(siskin_plan_run(plan));
        OK(siskin_plan_shape(plan, "y", shape, COUNT(shape), &rank));
        CHECK(rank == 1 && shape[0] == count);
        check_output(plan, wanted, count, 2e-5, __LINE__);
    }

    siskin_profile *profile;
    char dot_source[1024];
    OK(siskin_plan_profile(plan, &profile));
    CHECK(siskin_profile_count(profile) == 1 && strstr(siskin_profile_name(profile, 0), "sum"));
    CHECK(siskin_profile_runs(profile, 0) >= 2 && siskin_profile_seconds(profile, 0) > 0);
    siskin_profile_free(profile);
    OK(siskin_plan_to_graphviz(plan, dot_source, sizeof dot_source, &length));
    CHECK(strstr(dot_source, "digraph") && strlen(dot_source) == length);

    const float *y;
    CHECK(siskin_plan_arena_bytes(plan) >= 160 && siskin_plan_release_memory(plan) >= 160);
    FAILS(siskin_plan_get_f32(plan, "y", &y, &length), INVALID_INPUT, "");
    siskin_plan_free(plan);
}

static void a_plan_survives_bad_inputs(void) {
    const uint32_t good[] = {1}, bad[] = {2}, *not_floats;
    size_t count;
    siskin_node table = floats(A, SHAPE(2, 3));
    siskin_plan *plan = plan_for(siskin_node_rows(g, table, indices(bad, SHAPE(1))), __LINE__);
    FAILS(siskin_plan_run(plan), INVALID_INPUT, "rows: ");
    FAILS(siskin_plan_set_f32(plan, "a", A, 5), INVALID_INPUT, "5 values");
    FAILS(siskin_plan_set_f32(plan, "b", A, 1), INVALID_INPUT, "u32");
    FAILS(siskin_plan_set_f32(plan, "z", A, 1), INVALID_INPUT, "`z`");
    OK(siskin_plan_set_u32(plan, "b", good, 1));
    OK(siskin_plan_run(plan));
    FAILS(siskin_plan_get_u32(plan, "y", &not_floats, &count), INVALID_INPUT, "f32");
    EACH(i, 3) wanted[i] = A[3 + i];
    check_output(plan, wanted, 3, 0, __LINE__);
    siskin_plan_free(plan);
}

static void an_output_may_be_the_next_input(void) {
    const float *y;
    size_t count;
    siskin_node x = floats(A, SHAPE(8));
    siskin_plan *plan = plan_for(siskin_node_add(g, x, x), __LINE__);
    EACH(run, 3) {
        OK(siskin_plan_run(plan));
        OK(siskin_plan_get_f32(plan, "y", &y, &count));
        OK(siskin_plan_set_f32(plan, "a", y, count));
    }
    EACH(i, 8) wanted[i] = 8 * A[i];
    check_output(plan, wanted, 8, 0, __LINE__);
    siskin_plan_free(plan);
}

static siskin_node some(void) {
    return floats(A, SHAPE(2, 3));
}

static void the_first_mistake_is_kept(void) {
    siskin_node a = some(), b = floats(B, SHAPE(4, 5));
    OK(siskin_graph_check(g));
    siskin_node product = siskin_node_matmul(g, a, b);
    siskin_graph_output(g, "y", siskin_node_sum(g, product, 9));
    CHECK(!siskin_node_rank(g, a));
    MISTAKE("call 3 on the graph: matmul of (2, 3) and (4, 5): the inner sizes differ");

    EACH(i, 2) siskin_graph_output(g, "y", some());
    MISTAKE("already an output");
    siskin_node_size(g, some(), 2);
    MISTAKE("no axis 2");
    siskin_graph_cache(g, some(), some(), NULL);
    MISTAKE("cache of");
}

static void what_is_of_another_graph_is_a_mistake(void) {
    siskin_node heads = floats(A, SHAPE(1, 1, 32));
    siskin_cache cache = siskin_graph_cache(g, heads, heads, NULL);
    siskin_size dim = siskin_graph_dim(g, "rows");
    OK(siskin_graph_check(g));
    new_graph();

    siskin_node_add(g, some(), heads);
    MISTAKE("a node does not belong");
    siskin_node_add(g, some(), (siskin_node){0});
    MISTAKE("a node does not belong");
    siskin_node_attention(g, some(), cache, NULL);
    MISTAKE("a cache does not belong");
    siskin_graph_dim(g, "rows");
    siskin_graph_arange(g, dim);
    MISTAKE("a dim of this graph");
    siskin_node_reshape(g, some(), SHAPE(-1, 2));
    MISTAKE("-1 is not a size");
}

static void bad_arguments_are_mistakes(void) {
    siskin_node_linear(g, some(), NULL);
    MISTAKE("weights is NULL");
    siskin_graph_input_f32(g, "x", NULL, 2);
    MISTAKE("shape is NULL");
    siskin_node_unary(g, SISKIN_COMPARE_LESS, some());
    MISTAKE("not a unary function");
    siskin_node_pad(g, some(), 0, 1, 1, SISKIN_PADDING_EDGE, 5);
    MISTAKE("only constant padding");
    siskin_node_max_pool(g, some(), &(siskin_window){.size = {2}, .stride = {2, 2}});
    MISTAKE("two axes");
    siskin_node_rope(g, some(), some(), &(siskin_rope){.size = 2, .beta_fast = 32});
    MISTAKE("original context");
    siskin_node_rope(g, floats(A, SHAPE(1, 1, 32)), siskin_graph_positions(g, 1),
                     &(siskin_rope){.base = 100});
    MISTAKE("size is 0");
    siskin_node_attend(g, some(), some(), some(), &(siskin_attention){.before = 3});
    MISTAKE("has_window");
    siskin_graph_cache(g, some(), some(), &(siskin_cache_options){.key_type = "q3"});
    MISTAKE("q8_0");
    siskin_node_rope(g, some(), some(), &(siskin_rope){.size = 2, .reserved = A});
    MISTAKE("reserved");
    siskin_node_attend(g, some(), some(), some(), &(siskin_attention){.reserved = A});
    MISTAKE("reserved");
    siskin_graph_cache(g, some(), some(), &(siskin_cache_options){.reserved = A});
    MISTAKE("reserved");
    siskin_node_max_pool(g, some(), &(siskin_window){.size = {2}, .reserved = A});
    MISTAKE("reserved");

    siskin_plan *plan;
    siskin_graph_output(NULL, "y", siskin_graph_arange(NULL, 3));
    FAILS(siskin_graph_plan(NULL, &plan), INVALID_INPUT, "graph is NULL");
    FAILS(siskin_plan_run(plan), INVALID_INPUT, "plan is NULL");
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        a_context_has_its_options,
        a_plan_runs_with_any_size_and_reports_on_itself,
        a_plan_survives_bad_inputs,
        an_output_may_be_the_next_input,
        the_first_mistake_is_kept,
        what_is_of_another_graph_is_a_mistake,
        bad_arguments_are_mistakes,
    };
    begin(count, arguments);
    run_graph_tests(tests, COUNT(tests));
    return 0;
}
