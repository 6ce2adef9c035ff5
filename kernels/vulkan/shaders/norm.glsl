// RMS and layer norms of a row of `source`.

#include "reduce.glsl"

const uint NO_NORM = 0, RMS_NORM = 1, LAYER_NORM = 2;
layout(constant_id = 3) const uint NORM = RMS_NORM;

layout(binding = SOURCE) readonly buffer Source { float source[]; };

// What to take from each value, and what to multiply it by then.
vec2 norm_of(uint start, uint columns, float epsilon) {
    if (NORM == NO_NORM) return vec2(0.0, 1.0);
    float mean = 0.0, squares = 0.0;
    if (NORM == LAYER_NORM) {
        for (uint i = THREAD; i < columns; i += THREADS) mean += source[start + i];
        mean = group_sum(mean) / float(columns);
    }
    for (uint i = THREAD; i < columns; i += THREADS) {
        float x = source[start + i] - mean;
        squares += x * x;
    }
    return vec2(mean, inversesqrt(group_sum(squares) / float(columns) + epsilon));
}
