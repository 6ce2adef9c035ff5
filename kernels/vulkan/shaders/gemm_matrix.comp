#version 450
// The GEMM with cooperative matrices: f16 operands, summed in f32. The rows come from
// `to_half.comp`. A workgroup stages a run of 32 columns of both sides in shared memory, and each
// of its four subgroups multiplies a quarter of the tile.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define TUNED

#include "common.glsl"
#include "product.glsl"

// The side of the device's square matrices: 8 or 16.
layout(constant_id = 4) const uint SIDE = 16;

// A subgroup's share of the tile, in matrices.
const uint ACROSS = 4, DOWN = 2;
const uint TILE_OUTPUTS = 2 * ACROSS * SIDE, TILE_ROWS = 2 * DOWN * SIDE;
// A run is four units of 16 bytes. The fifth keeps rows out of each other's banks.
const uint STRIDE = 5;

#define Rows coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseA>
#define Weights coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseAccumulator>

layout(binding = SOURCE) restrict readonly buffer Source { uvec4 source[]; };

shared uvec4 staged_weights[TILE_OUTPUTS * STRIDE];
shared uvec4 staged_rows[TILE_ROWS * STRIDE];
shared float staged_sums[4 * SIDE * SIDE];
shared uint starts[TILE_ROWS];

// A thread's share of the next run waits in registers, so that it loads while the last multiplies.
// Of the weights, that is some units of a quad each.
const uint WEIGHT_SHARE = (TILE_OUTPUTS + THREADS - 1) / THREADS;
const uint ROW_SHARE = (TILE_ROWS * 4 + THREADS - 1) / THREADS;
Scales next_scales[WEIGHT_SHARE];
uvec4 next_codes[WEIGHT_SHARE * 2], next_rows[ROW_SHARE];

// The first output and the unit of a thread's share. Spare threads get a unit past the last.
uvec2 weight_share(uint i) {
    uint number = i * THREADS + THREAD;
    return uvec2(number % (TILE_OUTPUTS / 4) * 4, number / (TILE_OUTPUTS / 4));
}

void fetch(uint matrix, uint run) {
    [[unroll]] for (uint i = 0; i < WEIGHT_SHARE; i++) {
        uvec2 own = weight_share(i);
        if (own.y >= 4) continue;
        Quad quad = quad_of(matrix, min(GROUP.y * TILE_OUTPUTS + own.x, outputs - 1) / 4);
        next_scales[i] = scales_of(quad, run, own.y / 2);
        next_codes[2 * i] = codes_of(quad, run, 2 * own.y);
        next_codes[2 * i + 1] = codes_of(quad, run, 2 * own.y + 1);
    }
    [[unroll]] for (uint i = 0; i < ROW_SHARE; i++) {
        uint own = i * THREADS + THREAD;
        if (own < TILE_ROWS * 4) next_rows[i] = source[starts[own / 4] + run * 4 + own % 4];
    }
}

void stage() {
    [[unroll]] for (uint i = 0; i < WEIGHT_SHARE; i++) {
        uvec2 own = weight_share(i);
        if (own.y >= 4) continue;
        mat4 a = transpose(dequantise(next_codes[2 * i], next_scales[i]));
        mat4 b = transpose(dequantise(next_codes[2 * i + 1], next_scales[i]));
        [[unroll]] for (uint row = 0; row < 4; row++) {
            staged_weights[(own.x + row) * STRIDE + own.y] = uvec4(
                packFloat2x16(f16vec2(a[row].xy)), packFloat2x16(f16vec2(a[row].zw)),
                packFloat2x16(f16vec2(b[row].xy)), packFloat2x16(f16vec2(b[row].zw)));
        }
    }
    [[unroll]] for (uint i = 0; i < ROW_SHARE; i++) {
        uint own = i * THREADS + THREAD;
        if (own < TILE_ROWS * 4) staged_rows[own / 4 * STRIDE + own % 4] = next_rows[i];
    }
}

// Writes one matrix of sums. It goes through shared memory, where its elements have known places.
void finish(Sums sums, uint matrix, uint tile, uint count, uvec2 corner) {
    uint at = gl_SubgroupID * SIDE * SIDE;
    coopMatStore(sums, staged_sums, at, SIDE, gl_CooperativeMatrixLayoutRowMajor);
    barrier();
    for (uint i = gl_SubgroupInvocationID; i < SIDE * SIDE; i += THREADS / 4) {
        uint row = corner.y + i / SIDE, own = GROUP.y * TILE_OUTPUTS + corner.x + i % SIDE;
        if (tile + row >= count || own >= outputs) continue;
        float scale = uintBitsToFloat(source[starts[row] + columns / 8].x);
        uint start = row_start(OUTPUT, routed_row(matrix, tile + row));
        results[start + first_output + own] = staged_sums[at + i] * scale;
    }
    barrier();
}

void main() {
    load_table();
    uint matrix = GROUP.z, count = routed_count(matrix);
    uvec2 corner = uvec2(gl_SubgroupID % 2 * ACROSS, gl_SubgroupID / 2 * DOWN) * SIDE;
    for (uint tile = GROUP.x * TILE_ROWS; tile < count; tile += tiles * TILE_ROWS) {
        for (uint i = THREAD; i < TILE_ROWS; i += THREADS) {
            starts[i] = row_start(SOURCE, routed_row(matrix, min(tile + i, count - 1))) / 4;
        }
        Sums sums[DOWN * ACROSS];
        [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++) sums[i] = Sums(0.0);
        barrier();
        fetch(matrix, 0);
        for (uint run = 0; run < columns / 32; run++) {
            barrier();
            stage();
            barrier();
            fetch(matrix, min(run + 1, columns / 32 - 1));
            [[unroll]] for (uint unit = 0; unit < 4; unit += SIDE / 8) {
                Rows left[DOWN];
                [[unroll]] for (uint y = 0; y < DOWN; y++) {
                    uint at = (corner.y + y * SIDE) * STRIDE + unit;
                    coopMatLoad(left[y], staged_rows, at, STRIDE, gl_CooperativeMatrixLayoutRowMajor);
                }
                [[unroll]] for (uint x = 0; x < ACROSS; x++) {
                    Weights right;
                    uint at = (corner.x + x * SIDE) * STRIDE + unit;
                    coopMatLoad(right, staged_weights, at, STRIDE, gl_CooperativeMatrixLayoutColumnMajor);
                    [[unroll]] for (uint y = 0; y < DOWN; y++) {
                        sums[y * ACROSS + x] = coopMatMulAdd(left[y], right, sums[y * ACROSS + x]);
                    }
                }
            }
        }
        [[unroll]] for (uint i = 0; i < DOWN * ACROSS; i++) {
            finish(sums[i], matrix, tile, count, corner + uvec2(i % ACROSS, i / ACROSS) * SIDE);
        }
    }
}
