#version 450
// A chain of elementwise operations, or a copy if it is empty. A thread takes an element.

#include "common.glsl"
#include "chain.glsl"

layout(constant_id = 3) const bool IS_IN_PLACE = false;
layout(push_constant) uniform Arguments { GRID uint rows; uint columns; uint source_columns; };
layout(binding = OUTPUT) buffer Output { uint results[]; };
layout(binding = SOURCE) readonly buffer Source { uint source[]; };

void main() {
    uint row = GLOBAL_THREAD / columns, column = GLOBAL_THREAD % columns;
    if (row >= rows) return;
    uint at = element(OUTPUT, row, column), bits = 0;
    if (IS_IN_PLACE) {
        bits = results[at];
    } else if (column < source_columns) {
        bits = source[element(SOURCE, row, column)];
    }
    if (CHAIN != 0) bits = floatBitsToUint(chained(uintBitsToFloat(bits), row, column));
    results[at] = bits;
}
