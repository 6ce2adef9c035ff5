#version 450
// Writes rows to the places that indices name. A workgroup takes a row, and leaves it out if a later
// one has the same place.

#include "common.glsl"

layout(push_constant) uniform Arguments { GRID uint columns; uint count; uint places; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = SOURCE) readonly buffer Source { uint source[]; };
layout(binding = INDICES) readonly buffer Indices { uint indices[]; };

shared uint repeats;

void main() {
    uint place = indices[row_start(INDICES, GROUP.x)];
    if (THREAD == 0) repeats = 0;
    barrier();
    for (uint i = GROUP.x + 1 + THREAD; i < count; i += THREADS) {
        if (indices[row_start(INDICES, i)] == place) atomicAdd(repeats, 1);
    }
    barrier();
    if (repeats > 0 || place >= places) return;
    for (uint i = THREAD; i < columns; i += THREADS) {
        results[element(OUTPUT, place, i)] = source[element(SOURCE, GROUP.x, i)];
    }
}
