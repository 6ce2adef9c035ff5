// The product for decoding: one row or a few, with its chain. A workgroup takes a panel, and its
// threads share the columns, so each weight is read once. With a partner, such as the gate of an
// FFN, half of the threads take the same panel of that.

#define UNROLLING unroll

#include "chain.glsl"
#include "product.glsl"
#include "accumulate.glsl"

layout(constant_id = 6) const uint FACTORS = 1;

const uint LANES = THREADS / 4 / FACTORS;

shared float partials[TOKENS * THREADS * 4];

float total(uint token, uint factor, uint panel_row) {
    float sum = 0.0;
    uint at = (token * FACTORS + factor) * LANES * 16 + panel_row;
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) sum += partials[at + lane * 16];
    return sum;
}

void main() {
    uint first_row = GROUP.y * TOKENS, matrix = 0;
    if (HAS_EXPERTS) {
        matrix = indices[row_start(INDICES, first_row)] - first_matrix;
        if (matrix >= matrix_count) return;
    }
    load_table();
    Quad quad = quad_of(matrix, GROUP.x * 4 + THREAD % 4);
    if (FACTORS == 2) quad.panel_at += THREAD < THREADS / 2 ? pair_at.x : pair_at.y;
    [[unroll]] for (uint token = 0; token < TOKENS; token++) {
        start_row(token, min(first_row + token, rows - 1));
    }
    accumulate(quad, THREAD / 4 % LANES, LANES);
    [[unroll]] for (uint token = 0; token < TOKENS; token++) {
        [[unroll]] for (uint i = 0; i < 4; i++) partials[(token * THREADS + THREAD) * 4 + i] = sums[token][i];
    }
    barrier();

    for (uint i = THREAD; i < TOKENS * 16; i += THREADS) {
        uint token = i / 16, row = first_row + token, own = GROUP.x * 16 + i % 16;
        if (row >= rows || own >= outputs) continue;
        uint column = first_output + own;
        // The partner comes first, and its result is an operand of the other.
        float x = 0.0;
        [[unroll]] for (uint done = 0; done < FACTORS; done++) {
            uint factor = FACTORS - 1 - done, chain = factor == 0 ? CHAIN : PARTNER_CHAIN;
            x = run_chain(chain, 4 * factor, total(token, factor, i % 16), row, column, x);
        }
        results[row_start(OUTPUT, row) + column] = x;
    }
}
