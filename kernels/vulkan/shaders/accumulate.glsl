// The inner loop of GEMV and GEMM: a quad of weights times a few rows, summed in f32. Each weight
// is decoded once, in registers. The tuned form takes the rows from `quantise.comp`.

layout(constant_id = 4) const uint TOKENS = 1;
// Whether a turn of the loop takes only half a run, for a GPU with few registers.
layout(constant_id = 5) const bool BY_HALVES = false;

// These are not literals, so that the driver unrolls their loops and the file stays small.
const uint PARTS = GROUP_LEN == 16 || BY_HALVES ? 2 : 1, STEPS = 8 / PARTS;

layout(binding = SOURCE) restrict readonly buffer Source { uvec4 source[]; };

// For each row, where it starts in `source`, and its sums so far.
uint starts[TOKENS];
vec4 sums[TOKENS];

void start_row(uint token, uint row) {
    starts[token] = row_start(SOURCE, row) / 4;
    sums[token] = vec4(0.0);
}

#ifdef TUNED

ivec4 dots(uvec4 codes, uint four) {
    ivec4 rows = ivec4(codes);
    int x = int(four);
    return ivec4(dotPacked4x8EXT(rows.x, x), dotPacked4x8EXT(rows.y, x),
                 dotPacked4x8EXT(rows.z, x), dotPacked4x8EXT(rows.w, x));
}

void add_part(Quad quad, uint run, uint part) {
    Scales own = scales_of(quad, run, part);
    uvec4 codes[STEPS];
    [[unroll]] for (uint i = 0; i < STEPS; i++) codes[i] = codes_of(quad, run, part * STEPS + i);
    [[unroll]] for (uint token = 0; token < TOKENS; token++) {
        uint at = starts[token] + run * 3;
        ivec4 total = ivec4(0);
        [[unroll]] for (uint i = 0; i < STEPS; i += 4) {
            uvec4 x = source[at + part + i / 4];
            total += dots(codes[i], x.x) + dots(codes[i + 1], x.y);
            total += dots(codes[i + 2], x.z) + dots(codes[i + 3], x.w);
        }
        vec4 terms = uintBitsToFloat(source[at + 2]);
        sums[token] += own.scale * (vec4(total) * terms.x);
        if (HAS_MINS) sums[token] += own.min * (PARTS == 1 ? terms.w : part == 0 ? terms.y : terms.z);
    }
}

#else

void add_step(mat4 weights, uint step) {
    [[unroll]] for (uint token = 0; token < TOKENS; token++) {
        vec4 x = uintBitsToFloat(source[starts[token] + step]);
        [[unroll]] for (uint i = 0; i < 4; i++) sums[token] += weights[i] * x[i];
    }
}

void add_part(Quad quad, uint run, uint part) {
    Scales own = scales_of(quad, run, part);
    [[UNROLLING]] for (uint i = 0; i < STEPS; i++) {
        uint step = part * STEPS + i;
        add_step(dequantise(codes_of(quad, run, step), own), run * 8 + step);
    }
}

#endif

// Adds one in every `lanes` pieces of the rows, from number `lane` on.
void accumulate(Quad quad, uint lane, uint lanes) {
#ifndef TUNED
    if (BITS == 0) {
        for (uint step = lane; 4 * step < columns; step += lanes) {
            add_step(float_step(quad, step, columns), step);
        }
        return;
    }
#endif
    const uint TURNS = BY_HALVES ? 2 : 1;
    [[dont_unroll]] for (uint turn = lane; turn < columns / 32 * TURNS; turn += lanes) {
        [[unroll]] for (uint part = 0; part < PARTS / TURNS; part++) add_part(quad, turn / TURNS, turn % TURNS + part);
    }
}
