// Prints the version, and the sum of the squares of 0 to 3.

#include <siskin.h>
#include <siskin_tensor.h>

#include <iostream>
#include <memory>
#include <stdexcept>

static void check(siskin_error *raw) {
    std::unique_ptr<siskin_error, decltype(&siskin_error_free)> error(raw, siskin_error_free);
    if (error) throw std::runtime_error(siskin_error_message(raw));
}

int main() {
    siskin_context *context;
    siskin_graph *graph;
    siskin_plan *plan;
    check(siskin_context_new(nullptr, &context));
    check(siskin_graph_new(context, &graph));
    siskin_node squares = siskin_node_unary(graph, SISKIN_UNARY_SQR, siskin_graph_arange(graph, 4));
    siskin_graph_output(graph, "sum", siskin_node_sum(graph, squares, 0));
    check(siskin_graph_plan(graph, &plan));
    check(siskin_plan_run(plan));

    const float *sum;
    size_t count;
    check(siskin_plan_get_f32(plan, "sum", &sum, &count));
    std::cout << siskin_version() << ' ' << *sum << '\n';
    siskin_plan_free(plan);
    siskin_graph_free(graph);
    siskin_context_free(context);
}
