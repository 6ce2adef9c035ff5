// A chain of elementwise operations, fused into the kernel that makes their input. It is a
// specialisation constant with a byte for each operation, so the driver compiles only those.
// `src/chain.rs` gives the codes.

#include "math.glsl"

layout(constant_id = 1) const uint CHAIN = 0;
layout(constant_id = 2) const uint PARTNER_CHAIN = 0;

layout(binding = OPERAND) readonly buffer Operand { float operand[]; };
layout(binding = SECOND_OPERAND) readonly buffer SecondOperand { float second_operand[]; };

float unary(uint op, float x, vec2 scalar) {
    // It keeps -infinity times 0 from making NaN.
    float finite = max(x, -3.4028235e38);
    switch (op) {
        case 1: return abs(x);
        case 2: return sign(x);
        case 3: return -x;
        case 4: return x > 0.0 ? 1.0 : 0.0;
        case 5: return max(x, 0.0);
        case 6: return x < 0.0 ? x * scalar.x : x;
        case 7: return x < 0.0 ? exp_minus_one(x) : x;
        case 8: return hyperbolic_tangent(x);
        case 9: return sigmoid(x);
        case 10: return clamp((x + 3.0) / 6.0, 0.0, 1.0);
        case 11: return finite * clamp((x + 3.0) / 6.0, 0.0, 1.0);
        case 12: return finite * sigmoid(x);
        case 13: return max(x, 0.0) + ln_one_plus(exponential(-abs(x)));
        case 14: return finite * sigmoid(1.5957692 * x * (1.0 + 0.044715 * x * x));
        case 15: return finite * normal_below(x);
        case 16: return finite * sigmoid(1.702 * x);
        case 17: return exponential(x);
        case 18: return logarithm(x);
        case 19: return x * x;
        case 20: return x < 0.0 ? NOT_A_NUMBER : sqrt(x);
        case 21: return sine(x);
        case 22: return cosine(x);
        case 23: return floor(x);
        case 24: return ceil(x);
        case 25: return floor(abs(x) + 0.49999997) * sign(x);
        default: return min(max(x, scalar.x), scalar.y);
    }
}

float binary(uint op, float left, float right) {
    switch (op) {
        case 32: return left + right;
        case 33: return left - right;
        case 34: return left * right;
        case 35: return left / right;
        case 36: return smaller(left, right);
        case 37: return larger(left, right);
        case 38: return right - left;
        default: return right / left;
    }
}

float run_chain(uint chain, uint first_scalar, float x, uint row, uint column, float partner) {
    uint len = uint(chain > 0) + uint(chain > 0xFF) + uint(chain > 0xFFFF) + uint(chain > 0xFFFFFF);
    [[unroll]] for (uint i = 0; i < len; i++) {
        uint op = chain >> 8 * i & 63u, side = chain >> 8 * i + 6 & 3u;
        vec2 scalar = scalars[first_scalar + i].xy;
        if (op < 32) {
            x = is_nan(x) ? x : unary(op, x, scalar);
            continue;
        }
        float right = side == 0 ? scalar.x : partner;
        if (side == 1) right = operand[element(OPERAND, row, column)];
        if (side == 2) right = second_operand[element(SECOND_OPERAND, row, column)];
        x = binary(op, x, right);
    }
    return x;
}

float chained(float x, uint row, uint column) {
    return run_chain(CHAIN, 0, x, row, column, 0.0);
}
