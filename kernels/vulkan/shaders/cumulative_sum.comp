#version 450
// The running sum of each row. A workgroup takes a row, and each thread a run of it.

#include "common.glsl"

layout(push_constant) uniform Arguments { GRID uint columns; };
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
layout(binding = SOURCE) readonly buffer Source { float source[]; };

shared float totals[THREADS];

void main() {
    uint start = row_start(SOURCE, GROUP.x), out_start = row_start(OUTPUT, GROUP.x);
    uint len = (columns + THREADS - 1) / THREADS, first = THREAD * len, end = min(first + len, columns);
    float own = 0.0, before = 0.0;
    for (uint i = first; i < end; i++) own += source[start + i];
    totals[THREAD] = own;
    barrier();
    for (uint i = 0; i < THREAD; i++) before += totals[i];
    own = 0.0;
    for (uint i = first; i < end; i++) {
        own += source[start + i];
        results[out_start + i] = before + own;
    }
}
