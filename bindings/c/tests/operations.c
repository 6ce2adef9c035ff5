// Each operation of a graph that has no state.

#define _POSIX_C_SOURCE 200809L

#include "graphs.h"

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double round_to_bits(double x, int bits) {
    int exponent;
    double fraction = frexp(x, &exponent);
    return ldexp(rint(ldexp(fraction, bits)), exponent - bits);
}

static double unary(int32_t function, double x) {
    switch (function) {
    case SISKIN_UNARY_ABS: return fabs(x);
    case SISKIN_UNARY_SGN: return x / fabs(x);
    case SISKIN_UNARY_NEG: return -x;
    case SISKIN_UNARY_STEP: return x > 0;
    case SISKIN_UNARY_RELU: return fmax(x, 0);
    case SISKIN_UNARY_ELU: return x > 0 ? x : expm1(x);
    case SISKIN_UNARY_TANH: return tanh(x);
    case SISKIN_UNARY_SIGMOID: return sigmoid(x);
    case SISKIN_UNARY_HARD_SIGMOID: return fmin(fmax(x / 6 + 0.5, 0), 1);
    case SISKIN_UNARY_HARD_SWISH: return x * unary(SISKIN_UNARY_HARD_SIGMOID, x);
    case SISKIN_UNARY_SILU: return x * sigmoid(x);
    case SISKIN_UNARY_SOFTPLUS: return log1p(exp(x));
    case SISKIN_UNARY_GELU_TANH:
        return x / 2 * (1 + tanh(sqrt(2 / acos(-1)) * (x + 0.044715 * x * x * x)));
    case SISKIN_UNARY_GELU_ERF: return x / 2 * (1 + erf(x / sqrt(2)));
    case SISKIN_UNARY_GELU_QUICK: return x * sigmoid(1.702 * x);
    case SISKIN_UNARY_EXP: return exp(x);
    case SISKIN_UNARY_LOG: return log(x);
    case SISKIN_UNARY_SQR: return x * x;
    case SISKIN_UNARY_SQRT: return sqrt(x);
    case SISKIN_UNARY_SIN: return sin(x);
    case SISKIN_UNARY_COS: return cos(x);
    case SISKIN_UNARY_FLOOR: return floor(x);
    case SISKIN_UNARY_CEIL: return ceil(x);
    case SISKIN_UNARY_ROUND: return round(x);
    case SISKIN_UNARY_ROUND_TO_F16: return round_to_bits(x, 11);
    case SISKIN_UNARY_ROUND_TO_BF16: return round_to_bits(x, 8);
    default: return NAN;
    }
}

static void unary_functions(void) {
    float x[40];
    for (int32_t function = SISKIN_UNARY_ABS; function <= SISKIN_UNARY_ROUND_TO_BF16; function++) {
        bool is_positive = function == SISKIN_UNARY_LOG || function == SISKIN_UNARY_SQRT;
        EACH(i, 40) x[i] = 4 * (is_positive ? fabsf(A[i]) : A[i]);
        EACH(i, 40) wanted[i] = unary(function, x[i]);
        GIVES(siskin_node_unary(g, function, floats(x, SHAPE(40))), 40);
    }
    const float some[] = {-2, 0.5f, 3.75f};
    EQUALS(siskin_node_leaky_relu(g, floats(some, SHAPE(3)), 0.25f), -0.5, 0.5, 3.75);
    EQUALS(siskin_node_clamp(g, floats(some, SHAPE(3)), -1, 2), -1, 0.5, 2);
    EQUALS(siskin_node_to_f32(g, siskin_node_to_u32(g, floats(some, SHAPE(3)))), 0, 0, 3);
}

static void pairs_broadcast(void) {
    siskin_node (*const operations[])(siskin_graph *, siskin_node, siskin_node) = {
        siskin_node_add, siskin_node_sub,     siskin_node_mul,
        siskin_node_div, siskin_node_minimum, siskin_node_maximum,
    };
    // The operands are a matrix and a row, a matrix and a scalar, and a scalar and a matrix.
    EACH(operation, 6) EACH(form, 3) {
        EACH(i, 15) {
            double a = form == 2 ? B[0] : A[i], b = form == 2 ? A[i] : B[form ? 0 : i % 5];
            wanted[i] = (double[]){a + b, a - b, a * b, a / b, fmin(a, b), fmax(a, b)}[operation];
        }
        siskin_node matrix = floats(A, SHAPE(3, 5));
        siskin_node other = form ? siskin_graph_scalar(g, B[0]) : floats(B, SHAPE(5));
        GIVES(operations[operation](g, form == 2 ? other : matrix, form == 2 ? matrix : other), 15);
    }
}

static void comparisons_select(void) {
    const int32_t comparisons[] = {
        SISKIN_COMPARE_LESS,          SISKIN_COMPARE_LESS_EQUAL, SISKIN_COMPARE_GREATER,
        SISKIN_COMPARE_GREATER_EQUAL, SISKIN_COMPARE_EQUAL,      SISKIN_COMPARE_NOT_EQUAL,
    };
    EACH(which, 6) {
        EACH(i, 3) {
            bool holds = (bool[]){i < 1, i <= 1, i > 1, i >= 1, i == 1, i != 1}[which];
            wanted[i] = holds ? A[i] : 7;
        }
        siskin_node one = which % 2 ? siskin_graph_scalar(g, 1) : siskin_graph_full(g, SHAPE(3), 1);
        siskin_node holds =
            siskin_node_compare(g, comparisons[which], siskin_graph_arange(g, 3), one);
        GIVES(siskin_node_select(g, holds, floats(A, SHAPE(3)), siskin_graph_scalar(g, 7)), 3);
    }
}

static void products(void) {
    siskin_tensor *matrix = tensor(B, SIZES(5, 32)), *stack = tensor(B, SIZES(3, 5, 32));
    EACH(i, 10) wanted[i] = dot(A + i / 5 * 32, B + i % 5 * 32, 32);
    GIVES(siskin_node_linear(g, floats(A, SHAPE(2, 32)), matrix), 10);
    siskin_node right = siskin_node_transpose(g, siskin_graph_constant(g, matrix), 0, 1);
    GIVES(siskin_node_matmul(g, floats(A, SHAPE(2, 32)), right), 10);

    siskin_tensor *quantised;
    OK(siskin_context_quantize(context, matrix, SISKIN_TYPE_Q8_0, &quantised));
    gives(siskin_node_linear(g, floats(A, SHAPE(2, 32)), quantised), 10, 0.03, __LINE__);

    const uint32_t chosen[] = {2, 0, 1, 2};
    EACH(i, 20) wanted[i] = dot(A + i / 10 * 32, B + ((int)chosen[i / 5] * 5 + i % 5) * 32, 32);
    siskin_node x = floats(A, SHAPE(2, 32));
    GIVES(siskin_node_expert_linear(g, x, stack, indices(chosen, SHAPE(2, 2))), 20);
    EACH(i, 30) wanted[i] = dot(A + i / 5 * 32, B + i % 15 * 32, 32);
    GIVES(siskin_node_head_linear(g, floats(A, SHAPE(2, 3, 32)), stack), 30);
    siskin_tensor_free(matrix);
    siskin_tensor_free(quantised);
    siskin_tensor_free(stack);
}

// Two rows: 3 1 2, and 0 5 4.
static siskin_node grid(void) {
    static const float values[] = {3, 1, 2, 0, 5, 4};
    return floats(values, SHAPE(2, 3));
}

static void reductions_and_sorting(void) {
    EQUALS(siskin_node_sum(g, grid(), 0), 3, 6, 6);
    EQUALS(siskin_node_mean(g, grid(), -1), 2, 3);
    EQUALS(siskin_node_min(g, grid(), 1), 1, 0);
    EQUALS(siskin_node_max(g, grid(), 0), 3, 5, 4);
    EQUALS(siskin_node_to_f32(g, siskin_node_argmax(g, grid(), -1)), 0, 1);
    EQUALS(siskin_node_cumulative_sum(g, grid(), 1), 3, 4, 6, 0, 5, 9);
    EQUALS(siskin_node_top_k(g, grid(), 2, NULL), 3, 2, 5, 4);
    EQUALS(siskin_node_sort_descending(g, grid(), NULL), 3, 2, 1, 5, 4, 0);

    siskin_node order, x = grid();
    siskin_node_sort_ascending(g, x, &order);
    EQUALS(siskin_node_pick(g, x, order), 1, 2, 3, 0, 4, 5);
}

static void norms(void) {
    EACH(kind, 4) {
        EACH(i, 24) {
            const float *row = A + i / 8 * 8;
            double x = A[i], squares = dot(row, row, 8), mean = 0, exponentials = 0;
            EACH(j, 8) mean += row[j] / 8.0, exponentials += exp(row[j]);
            wanted[i] = (double[]){x / sqrt(squares / 8 + 0.5),
                                   (x - mean) / sqrt(squares / 8 - mean * mean + 0.5),
                                   x / sqrt(squares), exp(x) / exponentials}[kind];
        }
        siskin_node x = floats(A, SHAPE(3, 8));
        siskin_node all[] = {siskin_node_rms_norm(g, x, 0.5f), siskin_node_layer_norm(g, x, 0.5f),
                             siskin_node_l2_norm(g, x, 1e-6f), siskin_node_softmax(g, x, -1)};
        GIVES(all[kind], 24);
    }

    EACH(i, 24) {
        double mean = 0, squares = 0;
        EACH(j, 24) if (j % 8 / 4 == i % 8 / 4) mean += A[j] / 12.0, squares += A[j] * A[j] / 12.0;
        wanted[i] = (A[i] - mean) / sqrt(squares - mean * mean + 0.5);
    }
    GIVES(siskin_node_group_norm(g, floats(A, SHAPE(1, 3, 8)), 2, 0.5f), 24);
}

static void views_and_copies(void) {
    const uint32_t second[] = {1};
    EQUALS(siskin_node_sum(g, siskin_node_reshape(g, grid(), SHAPE(3, 2)), 1), 4, 2, 9);
    EQUALS(siskin_node_permute(g, grid(), SIZES(1, 0)), 3, 0, 1, 5, 2, 4);
    EQUALS(siskin_node_slice(g, grid(), -1, 1, 3), 1, 2, 5, 4);
    EQUALS(siskin_node_broadcast_to(g, siskin_graph_arange(g, 2), SHAPE(2, 2)), 0, 1, 0, 1);
    EQUALS(siskin_node_rows(g, grid(), indices(second, SHAPE(1))), 0, 5, 4);
    siskin_node nines = siskin_graph_full(g, SHAPE(1, 3), 9);
    EQUALS(siskin_node_set_rows(g, grid(), indices(second, SHAPE(1)), nines), 3, 1, 2, 9, 9, 9);
    siskin_node parts[] = {grid(), siskin_graph_full(g, SHAPE(2, 1), 9)};
    EQUALS(siskin_graph_concat(g, parts, 2, 1), 3, 1, 2, 9, 0, 5, 4, 9);
    EQUALS(siskin_node_repeat(g, siskin_graph_arange(g, 2), 0, 3), 0, 1, 0, 1, 0, 1);
    EQUALS(siskin_node_roll(g, grid(), 1, 1), 2, 3, 1, 4, 0, 5);
    EQUALS(siskin_node_flip(g, grid(), 0), 0, 5, 4, 3, 1, 2);
}

static siskin_node padded(int32_t padding, float value) {
    return siskin_node_pad(g, siskin_graph_arange(g, 3), 0, 2, 1, padding, value);
}

// The weight of a value at some distance from a place, in a line or in a cubic with a parameter.
static double tap(double distance, double cubic) {
    double d = fabs(distance);
    if (cubic == 0) return fmax(1 - d, 0);
    if (d < 1) return ((cubic + 2) * d - cubic - 3) * d * d + 1;
    return d < 2 ? (((d - 5) * d + 8) * d - 4) * cubic : 0;
}

static void padding_and_resizing(void) {
    EQUALS(padded(SISKIN_PADDING_CONSTANT, 9), 9, 9, 0, 1, 2, 9);
    EQUALS(padded(SISKIN_PADDING_EDGE, 0), 0, 0, 0, 1, 2, 2);
    EQUALS(padded(SISKIN_PADDING_REFLECT, 0), 2, 1, 0, 1, 2, 1);
    EQUALS(padded(SISKIN_PADDING_WRAP, 0), 1, 2, 0, 1, 2, 0);
    EQUALS(siskin_node_resize(g, siskin_graph_arange(g, 7), 0, 3, SISKIN_INTERPOLATION_NEAREST), 0,
           2, 4);

    const int32_t ways[] = {
        SISKIN_INTERPOLATION_LINEAR,        SISKIN_INTERPOLATION_LINEAR_ALIGNED,
        SISKIN_INTERPOLATION_LINEAR_ANTIALIASED, SISKIN_INTERPOLATION_CUBIC,
        SISKIN_INTERPOLATION_CUBIC_ALIGNED, SISKIN_INTERPOLATION_CUBIC_ANTIALIASED,
    };
    EACH(way, 6) {
        bool is_aligned = way % 3 == 1, is_antialiased = way % 3 == 2;
        double cubic = way < 3 ? 0 : is_antialiased ? -0.5 : -0.75;
        EACH(i, 4) {
            double place = is_aligned ? i * 10 / 3.0 : (i + 0.5) * 11 / 4 - 0.5, sum = 0, total = 0;
            for (int j = is_antialiased ? 0 : -2; j < (is_antialiased ? 11 : 13); j++) {
                double weight = tap((j - place) / (is_antialiased ? 11 / 4.0 : 1), cubic);
                sum += weight * A[j < 0 ? 0 : j > 10 ? 10 : j];
                total += weight;
            }
            wanted[i] = sum / total;
        }
        GIVES(siskin_node_resize(g, floats(A, SHAPE(11)), 0, 4, ways[way]), 4);
    }
}

static void convolutions_and_pools(void) {
    // 5 by 6 places of 4 channels become 3 by 4 of 6, in two groups.
    siskin_window window = {.size = {3, 2}, .stride = {2, 0}, .dilation = {0, 3},
                            .padding_before = {1, 0}, .padding_after = {1, 1}, .groups = 2};
    siskin_tensor *weights = tensor(B, SIZES(6, 2, 3, 2));
    EACH(i, 72) {
        int output = i % 6;
        wanted[i] = 0;
        EACH(channel, 2) EACH(down, 3) EACH(across, 2) {
            int y = i / 24 * 2 - 1 + down, x = i / 6 % 4 + 3 * across;
            if (y < 0 || y >= 5 || x >= 6) continue;
            wanted[i] += (double)A[(y * 6 + x) * 4 + output / 3 * 2 + channel] *
                         B[((output * 2 + channel) * 3 + down) * 2 + across];
        }
    }
    GIVES(siskin_node_conv(g, floats(A, SHAPE(5, 6, 4)), weights, &window), 72);
    siskin_tensor_free(weights);

    // 4 places of 2 channels become 10 of 3.
    window = (siskin_window){.size = {3}, .stride = {2}, .output_padding = {1}};
    weights = tensor(B, SIZES(2, 3, 3));
    memset(wanted, 0, sizeof wanted);
    EACH(place, 4) EACH(channel, 2) EACH(output, 3) EACH(k, 3) {
        wanted[(2 * place + k) * 3 + output] +=
            (double)A[place * 2 + channel] * B[(channel * 3 + output) * 3 + k];
    }
    GIVES(siskin_node_conv_transpose(g, floats(A, SHAPE(4, 2)), weights, &window), 30);
    siskin_tensor_free(weights);

    window = (siskin_window){.size = {2}};
    EQUALS(siskin_node_max_pool(g, grid(), &window), 3, 5, 4);
    EQUALS(siskin_node_mean_pool(g, grid(), &window), 1.5, 3, 3);
    window.padding_before[0] = 1;
    EQUALS(siskin_node_patches(g, grid(), &window), 0, 0, 0, 3, 1, 2, 3, 1, 2, 0, 5, 4);
}

int main(int count, char **arguments) {
    void (*const tests[])(void) = {
        unary_functions,
        pairs_broadcast,
        comparisons_select,
        products,
        reductions_and_sorting,
        norms,
        views_and_copies,
        padding_and_resizing,
        convolutions_and_pools,
    };
    begin(count, arguments);
    run_graph_tests(tests, COUNT(tests));
    return 0;
}
