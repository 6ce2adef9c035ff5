#version 450
// Decodes rows of packed weights. A thread takes four columns.

#include "common.glsl"
#include "weights.glsl"

// The slot holds `count` rows, from number `first` on. Other indices are left alone.
layout(push_constant) uniform Arguments { GRID uint columns; uint first; uint count; };
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
layout(binding = INDICES) readonly buffer Indices { uint indices[]; };

void main() {
    load_table();
    uint step = GLOBAL_THREAD, index = indices[row_start(INDICES, GROUP.y)] - first;
    if (4 * step >= columns || index >= count) return;
    Quad quad = quad_of(0, index / 4);
    uint run = step / 8;
    mat4 values = BITS == 0 ? float_step(quad, step, columns)
        : dequantise(codes_of(quad, run, step % 8), scales_of(quad, run, step % 8 / 4));
    uint at = row_start(OUTPUT, GROUP.y) + 4 * step;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        if (4 * step + i < columns) results[at + i] = values[i][index % 4];
    }
}
