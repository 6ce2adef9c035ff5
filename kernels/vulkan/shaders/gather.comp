#version 450
// Picks rows of a matrix, or columns of each of its rows. A thread takes an element.

#include "common.glsl"

layout(constant_id = 3) const bool PICKS_COLUMNS = false;
// The source holds `count` rows or columns, from number `first` on. Other indices are left alone.
layout(push_constant) uniform Arguments { GRID uint rows; uint columns; uint first; uint count; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = SOURCE) readonly buffer Source { uint source[]; };
layout(binding = INDICES) readonly buffer Indices { uint indices[]; };

void main() {
    uint row = GLOBAL_THREAD / columns, column = GLOBAL_THREAD % columns;
    if (row >= rows) return;
    uint index = indices[element(INDICES, row, PICKS_COLUMNS ? column : 0)] - first;
    if (index >= count) return;
    uint at = PICKS_COLUMNS ? element(SOURCE, row, index) : element(SOURCE, index, column);
    results[element(OUTPUT, row, column)] = source[at];
}
