// The product for prompts. A thread keeps a tile of 4 outputs by `TOKENS` rows in registers. All
// the threads of a workgroup read the same rows, which the GPU loads once and broadcasts, so it
// needs no shared memory: on Mali, staging tiles there is a loss.

// Unrolled, the plain kernel loads a whole run of all its rows at once, and they spill on AMD.
#define UNROLLING dont_unroll

#include "product.glsl"
#include "accumulate.glsl"

void main() {
    load_table();
    uint matrix = GROUP.z, count = routed_count(matrix), first = (GROUP.y * THREADS + THREAD) * 4;
    // Spare threads repeat the last quad, so that the loops stay uniform.
    Quad quad = quad_of(matrix, min(first, outputs - 1) / 4);
    for (uint tile = GROUP.x * TOKENS; tile < count; tile += tiles * TOKENS) {
        [[unroll]] for (uint token = 0; token < TOKENS; token++) {
            start_row(token, routed_row(matrix, min(tile + token, count - 1)));
        }
        accumulate(quad, 0, 1);
        [[unroll]] for (uint token = 0; token < TOKENS; token++) {
            if (tile + token >= count) continue;
            uint at = row_start(OUTPUT, routed_row(matrix, tile + token)) + first_output + first;
            [[unroll]] for (uint i = 0; i < 4; i++) {
                if (first + i < outputs) results[at + i] = sums[token][i];
            }
        }
    }
}
