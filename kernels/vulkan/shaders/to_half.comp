#version 450
// Converts the rows of a product to f16. Each is scaled to fit that range, and is followed by the
// f32 that scales it back. A workgroup takes a row.

#include "common.glsl"
#include "reduce.glsl"

layout(push_constant) uniform Arguments { GRID uint columns; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = SOURCE) readonly buffer Source { float source[]; };

void main() {
    uint start = row_start(SOURCE, GROUP.x), out_start = row_start(OUTPUT, GROUP.x), top = 0;
    for (uint i = THREAD; i < columns; i += THREADS) top = max(top, magnitude_bits(source[start + i]));
    float scale = larger(group_max(uintBitsToFloat(top)) / 16384.0, 1e-36), factor = 1.0 / scale;
    for (uint i = THREAD; i < columns / 2; i += THREADS) {
        vec2 pair = vec2(source[start + 2 * i], source[start + 2 * i + 1]);
        results[out_start + i] = pack_halves(pair * factor);
    }
    if (THREAD == 0) results[out_start + columns / 2] = floatBitsToUint(scale);
}
