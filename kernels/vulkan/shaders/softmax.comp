#version 450
// A softmax and its chain. A workgroup takes a row.

#include "common.glsl"
#include "chain.glsl"
#include "reduce.glsl"

layout(push_constant) uniform Arguments { GRID uint columns; };
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
layout(binding = SOURCE) readonly buffer Source { float source[]; };

void main() {
    uint row = GROUP.x, start = row_start(SOURCE, row), out_start = row_start(OUTPUT, row);
    float top = -INFINITY, total = 0.0;
    for (uint i = THREAD; i < columns; i += THREADS) top = larger(top, source[start + i]);
    top = group_max(top);
    for (uint i = THREAD; i < columns; i += THREADS) total += exponential(source[start + i] - top);
    total = magnitude_bits(top) < 0x7F800000u ? total : NOT_A_NUMBER;
    total = group_sum(total);
    for (uint i = THREAD; i < columns; i += THREADS) {
        results[out_start + i] = chained(exponential(source[start + i] - top) / total, row, i);
    }
}
