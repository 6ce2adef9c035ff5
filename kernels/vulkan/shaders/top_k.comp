#version 450
// The indices of the largest values of each row. A workgroup takes a row, and finds one a round.

#include "common.glsl"
#include "order.glsl"

layout(push_constant) uniform Arguments { GRID uint columns; uint count; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = SOURCE) readonly buffer Source { float source[]; };

shared ivec2 candidates[THREADS];

void main() {
    uint start = row_start(SOURCE, GROUP.x);
    ivec2 last = ivec2(0x7FFFFFFF, -1);
    for (uint place = 0; place < count; place++) {
        ivec2 best = ivec2(0x80000000, 0);
        for (uint i = THREAD; i < columns; i += THREADS) {
            ivec2 own = ivec2(rank(source[start + i]), i);
            if (precedes(last, own) && precedes(own, best)) best = own;
        }
        candidates[THREAD] = best;
        barrier();
        for (uint apart = THREADS / 2; apart > 0; apart /= 2) {
            if (THREAD < apart && precedes(candidates[THREAD + apart], best)) {
                best = candidates[THREAD + apart];
                candidates[THREAD] = best;
            }
            barrier();
        }
        last = candidates[0];
        if (THREAD == 0) results[row_start(OUTPUT, GROUP.x) + place] = last.y;
        barrier();
    }
}
