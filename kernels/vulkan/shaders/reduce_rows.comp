#version 450
// The sum, mean or largest of each row. A workgroup takes a row.

#include "common.glsl"
#include "reduce.glsl"

layout(constant_id = 3) const bool IS_MAX = false;
layout(push_constant) uniform Arguments { GRID uint columns; float divisor; };
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
layout(binding = SOURCE) readonly buffer Source { float source[]; };

void main() {
    uint start = row_start(SOURCE, GROUP.x);
    float total = IS_MAX ? -INFINITY : 0.0;
    for (uint i = THREAD; i < columns; i += THREADS) total = combine(IS_MAX, total, source[start + i]);
    total = reduce_group(IS_MAX, total);
    if (THREAD == 0) results[row_start(OUTPUT, GROUP.x)] = IS_MAX ? total : total / divisor;
}
