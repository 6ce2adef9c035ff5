#version 450
// A sliding window over (outer, height, width, channels). A thread makes one value, and neighbours
// take neighbouring channels, so that their reads coalesce.

#include "common.glsl"

const uint COPY = 0, SUM = 1, MAX = 2, DEPTHWISE = 3, OUTSIDE = 0xFFFFFFFFu;
layout(constant_id = 3) const uint MODE = COPY;

layout(push_constant) uniform Arguments {
    GRID
    // Each pair is for the height, and then for the width.
    uvec2 lens;
    uvec2 counts;
    uvec2 places;
    uint channels;
    uint first_row;
    uint rows;
    uint columns;
};
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = SOURCE) readonly buffer Source { uint source[]; };
layout(binding = OPERAND) readonly buffer Weights { float weights[]; };
// Each tap's source and weight: those of the height, and then those of the width.
layout(binding = INDICES) readonly buffer Taps { uint taps[]; };

uint outer;
uvec2 first_taps;

// The tap in row `i` and column `j` of the window, and its weight. It says whether that is inside.
bool read_tap(uint i, uint j, uint channel, out uint bits, out float weight) {
    uvec2 at = matrices[INDICES].start + 2 * (first_taps + uvec2(i, j));
    uint y = taps[at.x], x = taps[at.y];
    bits = 0;
    weight = uintBitsToFloat(taps[at.x + 1]) * uintBitsToFloat(taps[at.y + 1]);
    if (y == OUTSIDE || x == OUTSIDE) return false;
    bits = source[matrices[SOURCE].start + ((outer * lens.x + y) * lens.y + x) * channels + channel];
    return true;
}

void main() {
    uint row = GLOBAL_THREAD / columns, column = GLOBAL_THREAD % columns, bits;
    if (row >= rows) return;
    uint place = first_row + row;
    outer = place / places.y / places.x;
    first_taps = uvec2(place / places.y % places.x, place % places.y) * counts;
    first_taps.y += places.x * counts.x;

    float weight, total = MODE == MAX ? -INFINITY : 0.0;
    if (MODE == COPY) {
        uint tap = column / channels;
        read_tap(tap / counts.y, tap % counts.y, column % channels, bits, weight);
    } else {
        for (uint i = 0; i < counts.x; i++) {
            for (uint j = 0; j < counts.y; j++) {
                if (!read_tap(i, j, column, bits, weight)) continue;
                if (MODE == DEPTHWISE) weight = weights[element(OPERAND, i * counts.y + j, column)];
                float value = uintBitsToFloat(bits);
                total = MODE == MAX ? larger(total, value) : total + value * weight;
            }
        }
        bits = floatBitsToUint(total);
    }
    results[element(OUTPUT, row, column)] = bits;
}
