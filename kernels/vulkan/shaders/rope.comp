#version 450
// Rotates the first values of each head. A row is a token, and a thread takes an element.

#include "common.glsl"

layout(constant_id = 3) const bool IS_ADJACENT = false;
layout(constant_id = 4) const uint SIZE = 128;
layout(constant_id = 5) const uint ROTATED = 128;
layout(push_constant) uniform Arguments { GRID uint columns; };
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
layout(binding = SOURCE) readonly buffer Source { float source[]; };
layout(binding = WEIGHTS) readonly buffer Angles { float angles[]; };

void main() {
    uint row = GROUP.y, column = GLOBAL_THREAD, own = column % SIZE;
    if (column >= columns) return;
    uint head = row_start(SOURCE, row) + column - own, angle = row_start(WEIGHTS, row) + own;
    float x = source[head + own];
    if (own < ROTATED) {
        uint partner = IS_ADJACENT ? own ^ 1u : (own + ROTATED / 2) % ROTATED;
        x = x * angles[angle] + source[head + partner] * angles[angle + ROTATED];
    }
    results[row_start(OUTPUT, row) + column] = x;
}
