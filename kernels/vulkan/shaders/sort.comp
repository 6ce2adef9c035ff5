#version 450
// The indices of many of each row's largest values. A thread finds one value's place by counting
// those that precede it, which its workgroup reads once for all its threads.

#include "common.glsl"
#include "order.glsl"

layout(push_constant) uniform Arguments { GRID uint columns; uint count; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = SOURCE) readonly buffer Source { float source[]; };

shared int ranks[THREADS];

void main() {
    uint start = row_start(SOURCE, GROUP.y), place = 0;
    ivec2 own = ivec2(rank(source[start + min(GLOBAL_THREAD, columns - 1)]), GLOBAL_THREAD);
    for (uint first = 0; first < columns; first += THREADS) {
        ranks[THREAD] = rank(source[start + min(first + THREAD, columns - 1)]);
        barrier();
        for (uint i = 0; i < min(THREADS, columns - first); i++) {
            place += uint(precedes(ivec2(ranks[i], first + i), own));
        }
        barrier();
    }
    if (GLOBAL_THREAD < columns && place < count) results[row_start(OUTPUT, GROUP.y) + place] = GLOBAL_THREAD;
}
