// Runs relu(x W' / 2) on two rows, with the tensor library alone. It prints 0 0.25 0.375 6.

#include <siskin_tensor.h>
#include <stdio.h>

static siskin_error *build(const siskin_context *context, const siskin_tensor *weights,
                           siskin_plan **plan) {
    siskin_graph *graph = NULL;
    siskin_error *error = siskin_graph_new(context, &graph);
    if (error) return error;

    // None of these needs a check: planning returns the first mistake.
    siskin_size shape[] = {siskin_graph_dim(graph, "rows"), 3};
    siskin_node x = siskin_graph_input_f32(graph, "x", shape, 2);
    x = siskin_node_linear(graph, x, weights);
    x = siskin_node_div(graph, x, siskin_graph_scalar(graph, 2));
    siskin_graph_output(graph, "y", siskin_node_unary(graph, SISKIN_UNARY_RELU, x));

    error = siskin_graph_plan(graph, plan);
    siskin_graph_free(graph);
    return error;
}

int main(void) {
    const size_t shape[] = {2, 3};
    const float w[] = {1, 0, -0.25f, 0.5f, 2, 0}, x[] = {1, 0, 8, 2, 5.5f, 5}, *y = NULL;
    siskin_context *context = NULL;
    siskin_tensor *weights = NULL;
    siskin_plan *plan = NULL;
    size_t count = 0;

    siskin_error *error = siskin_context_new(NULL, &context);
    if (!error) error = siskin_context_tensor(context, shape, 2, w, 6, &weights);
    if (!error) error = build(context, weights, &plan);
    if (!error) error = siskin_plan_set_f32(plan, "x", x, 6); // "rows" is now 2
    if (!error) error = siskin_plan_run(plan);
    if (!error) error = siskin_plan_get_f32(plan, "y", &y, &count);
    for (size_t i = 0; i < count; i++) printf("%g%c", y[i], i + 1 < count ? ' ' : '\n');
    if (error) fprintf(stderr, "%s\n", siskin_error_message(error));

    int status = error != NULL;
    siskin_error_free(error);
    siskin_plan_free(plan);
    siskin_tensor_free(weights);
    siskin_context_free(context);
    return status;
}
