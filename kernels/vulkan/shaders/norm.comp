#version 450
// A norm and its chain. A workgroup takes a row.

#include "common.glsl"
#include "chain.glsl"
#include "norm.glsl"

layout(push_constant) uniform Arguments { GRID uint columns; float epsilon; };
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };

void main() {
    uint row = GROUP.x, start = row_start(SOURCE, row), out_start = row_start(OUTPUT, row);
    vec2 norm = norm_of(start, columns, epsilon);
    for (uint i = THREAD; i < columns; i += THREADS) {
        results[out_start + i] = chained((source[start + i] - norm.x) * norm.y, row, i);
    }
}
