#version 450
// Finds the largest of some indices, for the host to check. It is one workgroup.

#include "common.glsl"

layout(push_constant) uniform Arguments { GRID uint count; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = INDICES) readonly buffer Indices { uint indices[]; };

shared uint largest[THREADS];

void main() {
    uint top = 0;
    for (uint i = THREAD; i < count; i += THREADS) top = max(top, indices[row_start(INDICES, i)]);
    largest[THREAD] = top;
    barrier();
    if (THREAD != 0) return;
    for (uint i = 1; i < THREADS; i++) top = max(top, largest[i]);
    results[matrices[OUTPUT].start] = top;
}
