// What the tests of graphs share: seeded values, and a graph whose result is compared with a
// reference in double precision. SISKIN_TEST_DEVICE chooses the device.

#ifndef GRAPHS_H
#define GRAPHS_H

#include <siskin_tensor.h>

#include "check.h"

#define SHAPE(...) (siskin_size[]){__VA_ARGS__}, COUNT(((siskin_size[]){__VA_ARGS__}))
#define SIZES(...) (size_t[]){__VA_ARGS__}, COUNT(((size_t[]){__VA_ARGS__}))
#define EACH(i, count) for (int i = 0; i < (count); i++)
// Checks that a node has `count` values, which are those in `wanted`.
#define GIVES(node, count) gives((node), (count), 2e-5, __LINE__)
#define EQUALS(node, ...)                                                                          \
    (memcpy(wanted, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__})),                     \
     GIVES(node, COUNT(((double[]){__VA_ARGS__}))))

enum { MOST = 2048 };

static siskin_context *context;
static siskin_graph *g;
// Values from -1 to 1.
static float A[MOST], B[MOST], C[MOST];
static double wanted[MOST];

static struct {
    char name[2];
    const float *values;
    const uint32_t *indices;
    size_t count;
} inputs[8];
static size_t input_count;

static inline void new_graph(void) {
    siskin_graph_free(g);
    OK(siskin_graph_new(context, &g));
    input_count = 0;
}

static inline void run_graph_tests(void (*const tests[])(void), size_t count) {
    uint32_t seed = 1;
    EACH(i, 3 * MOST) {
        seed = seed * 1664525 + 1013904223;
        (i < MOST ? A : i < 2 * MOST ? B : C)[i % MOST] = (float)(seed >> 8) / (1 << 23) - 1;
    }
    siskin_context_options *options;
    const char *device = getenv("SISKIN_TEST_DEVICE");
    OK(siskin_context_options_new(&options));
    if (device) OK(siskin_context_options_set_device(options, device));
    OK(siskin_context_new(options, &context));
    siskin_context_options_free(options);
    new_graph();
    printf("on %s: ", siskin_context_device(context));
    run_tests(tests, count);
    siskin_graph_free(g);
    siskin_context_free(context);
}

static inline const char *add_input(const float *values, const uint32_t *indices,
                                    const siskin_size *shape, size_t rank) {
    CHECK(input_count < COUNT(inputs));
    inputs[input_count].name[0] = (char)('a' + input_count);
    inputs[input_count].values = values;
    inputs[input_count].indices = indices;
    inputs[input_count].count = 1;
    for (size_t axis = 0; axis < rank; axis++) inputs[input_count].count *= (size_t)shape[axis];
    return inputs[input_count++].name;
}

static inline siskin_node floats(const float *values, const siskin_size *shape, size_t rank) {
    return siskin_graph_input_f32(g, add_input(values, NULL, shape, rank), shape, rank);
}

static inline siskin_node indices(const uint32_t *values, const siskin_size *shape, size_t rank) {
    return siskin_graph_input_u32(g, add_input(NULL, values, shape, rank), shape, rank);
}

static inline siskin_tensor *tensor(const float *values, const size_t *shape, size_t rank) {
    siskin_tensor *made;
    size_t count = 1;
    for (size_t axis = 0; axis < rank; axis++) count *= shape[axis];
    OK(siskin_context_tensor(context, shape, rank, values, count, &made));
    return made;
}

// Plans the graph with the output "y", sets its inputs, and starts a new graph.
static inline siskin_plan *plan_for(siskin_node y, int line) {
    siskin_plan *plan;
    siskin_graph_output(g, "y", y);
    expect(siskin_graph_plan(g, &plan), 0, "", line);
    for (size_t i = 0; i < input_count; i++) {
        const char *name = inputs[i].name;
        OK(inputs[i].values ? siskin_plan_set_f32(plan, name, inputs[i].values, inputs[i].count)
                            : siskin_plan_set_u32(plan, name, inputs[i].indices, inputs[i].count));
    }
    new_graph();
    return plan;
}

static inline void check_output(const siskin_plan *plan, const double *reference, size_t count,
                                double bound, int line) {
    const float *y;
    size_t found;
    OK(siskin_plan_get_f32(plan, "y", &y, &found));
    check(found == count, "the output has another size", line);
    for (size_t i = 0; i < count; i++) {
        double error = fabs(y[i] - reference[i]);
        check(error <= bound * (1 + fabs(reference[i])), "the output is wrong", line);
    }
}

static inline void gives(siskin_node y, size_t count, double bound, int line) {
    siskin_plan *plan = plan_for(y, line);
    expect(siskin_plan_run(plan), 0, "", line);
    check_output(plan, wanted, count, bound, line);
    siskin_plan_free(plan);
}

static inline double dot(const float *a, const float *b, int count) {
    double sum = 0;
    EACH(i, count) sum += (double)a[i] * b[i];
    return sum;
}

#endif
