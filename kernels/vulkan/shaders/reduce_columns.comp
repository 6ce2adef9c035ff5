#version 450
// The sum, mean or largest of each run of `count` rows. A thread makes one result.

#include "common.glsl"

layout(constant_id = 3) const bool IS_MAX = false;
layout(push_constant) uniform Arguments { GRID uint rows; uint columns; uint count; float divisor; };
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
layout(binding = SOURCE) readonly buffer Source { float source[]; };

// Rows are added up in groups of this many, so that rounding errors grow slowly.
const uint GROUP_ROWS = 256;

void main() {
    uint row = GLOBAL_THREAD / columns, column = GLOBAL_THREAD % columns;
    if (row >= rows) return;
    float total = 0.0, top = -INFINITY;
    for (uint first = 0; first < count; first += GROUP_ROWS) {
        float subtotal = 0.0;
        for (uint i = first; i < min(first + GROUP_ROWS, count); i++) {
            float x = source[element(SOURCE, row * count + i, column)];
            subtotal += x;
            top = larger(top, x);
        }
        total += subtotal;
    }
    results[element(OUTPUT, row, column)] = IS_MAX ? top : total / divisor;
}
