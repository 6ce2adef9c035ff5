#version 450
// Rounds the rows of a product to 8 bits, after their norm and its chain if they have those.
// A run of 32 becomes 12 words: its bytes, its scale, and the scaled sums of each half and of both.
// A thread takes four values, and `pieces` workgroups share a row.

#include "common.glsl"
#include "chain.glsl"
#include "norm.glsl"

layout(push_constant) uniform Arguments { GRID uint columns; float epsilon; uint pieces; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };

shared uint largest[THREADS];
shared int sums[THREADS];

void main() {
    uint row = GROUP.y, start = row_start(SOURCE, row), first = THREAD & ~7u;
    vec2 norm = norm_of(start, columns, epsilon);
    for (uint piece = GROUP.x * THREADS * 4; piece < columns; piece += pieces * THREADS * 4) {
        uint column = piece + THREAD * 4, top = 0;
        vec4 x = vec4(0.0);
        if (column < columns) {
            // The driver unrolls this; doing it here would store the chain four times.
            for (uint i = 0; i < min(THREADS, 4); i++) {
                x[i] = chained((source[start + column + i] - norm.x) * norm.y, row, column + i);
                top = max(top, magnitude_bits(x[i]));
            }
        }
        largest[THREAD] = top;
        barrier();
        [[unroll]] for (uint i = 0; i < 8; i++) top = max(top, largest[first + i]);
        float size = uintBitsToFloat(top), scale = size / 127.0;
        ivec4 bytes = ivec4(roundEven(x * (127.0 / max(size, 1e-36))));
        sums[THREAD] = bytes.x + bytes.y + bytes.z + bytes.w;
        barrier();
        if (column < columns) {
            uint at = row_start(OUTPUT, row) + column / 32 * 12, step = THREAD % 8;
            uvec4 fields = (uvec4(bytes) & 255u) << uvec4(0, 8, 16, 24);
            results[at + step] = fields.x | fields.y | fields.z | fields.w;
            if (step == 0) {
                ivec2 halves = ivec2(0);
                [[unroll]] for (uint i = 0; i < 8; i++) halves[i / 4] += sums[first + i];
                vec4 terms = scale * vec4(1.0, halves, halves.x + halves.y);
                [[unroll]] for (uint i = 0; i < 4; i++) results[at + 8 + i] = floatBitsToUint(terms[i]);
            }
        }
    }
}
