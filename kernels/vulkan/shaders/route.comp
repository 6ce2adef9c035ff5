#version 450
// Lists the rows of each MoE expert, after their number. A workgroup takes an expert. The order
// varies from run to run, but a row's result does not depend on its place.

#include "common.glsl"

layout(push_constant) uniform Arguments { GRID uint rows; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = INDICES) readonly buffer Indices { uint chosen[]; };

shared uint count;

void main() {
    uint start = row_start(OUTPUT, GROUP.x);
    if (THREAD == 0) count = 0;
    barrier();
    for (uint row = THREAD; row < rows; row += THREADS) {
        if (chosen[row_start(INDICES, row)] == GROUP.x) results[start + 1 + atomicAdd(count, 1)] = row;
    }
    barrier();
    if (THREAD == 0) results[start] = count;
}
