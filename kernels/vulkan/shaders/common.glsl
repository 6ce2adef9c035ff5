// What every kernel has: its slots, the matrices in them, and its place in the grid.
// `src/dispatch.rs` and `src/kernel.rs` are the other side of this file.

#extension GL_EXT_control_flow_attributes : require

layout(constant_id = 0) const uint THREADS = 128;
layout(local_size_x_id = 0) in;

// The first two slots are written, and the others are read.
#define OUTPUT 0
#define SECOND_OUTPUT 1
#define SOURCE 2
#define OPERAND 3
#define SECOND_OPERAND 4
#define WEIGHTS 5
#define INDICES 6
#define STATE 7

// Where the elements of a slot lie, in 32-bit words.
struct Matrix {
    uint start;
    // Rows come in runs of this many, `outer_stride` apart. It is 0 if there is one run.
    uint inner_rows;
    uint outer_stride;
    uint row_stride;
    uint column_stride;
};

layout(binding = 8) uniform Parameters {
    Matrix matrices[8];
    // The scalars of each operation of the chain, and then of the partner's chain.
    vec4 scalars[8];
};

// Push constants start with these. A grid may be run in pieces, so kernels use `GROUP`.
#define GRID uvec4 first_group;
#define GROUP (gl_WorkGroupID + first_group.xyz)
#define THREAD gl_LocalInvocationIndex
#define GLOBAL_THREAD (GROUP.x * THREADS + THREAD)

uint row_start(uint slot, uint row) {
    Matrix m = matrices[slot];
    if (m.inner_rows == 0) return m.start + row * m.row_stride;
    return m.start + row / m.inner_rows * m.outer_stride + row % m.inner_rows * m.row_stride;
}

uint element(uint slot, uint row, uint column) {
    return row_start(slot, row) + column * matrices[slot].column_stride;
}

#define INFINITY uintBitsToFloat(0x7F800000u)
#define NOT_A_NUMBER uintBitsToFloat(0x7FC00000u)

// As integers, magnitudes keep their order, and NaN is the largest.
uint magnitude_bits(float x) {
    return floatBitsToUint(x) & 0x7FFFFFFFu;
}

// Compilers may assume that `isnan` is false.
bool is_nan(float x) {
    return magnitude_bits(x) > 0x7F800000u;
}

// An integer in the order of the floats, with -0 below +0.
int ordered(float x) {
    int bits = floatBitsToInt(x);
    return bits < 0 ? bits ^ 0x7FFFFFFF : bits;
}

float larger(float a, float b) {
    return is_nan(a) || (!is_nan(b) && ordered(a) > ordered(b)) ? a : b;
}

float smaller(float a, float b) {
    return is_nan(a) || (!is_nan(b) && ordered(a) < ordered(b)) ? a : b;
}

// Two f16, saturated. It rounds first, since `packHalf2x16` may truncate.
uint pack_halves(vec2 values) {
    uvec2 bits = floatBitsToUint(clamp(values, -65504.0, 65504.0));
    bits = (bits + 0xFFFu + (bits >> 13 & 1u)) & ~0x1FFFu;
    uint nans = (is_nan(values.x) ? 0x7E00u : 0u) | (is_nan(values.y) ? 0x7E000000u : 0u);
    return packHalf2x16(uintBitsToFloat(bits)) | nans;
}

vec4 unpack_halves(uvec2 words) {
    return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y));
}
