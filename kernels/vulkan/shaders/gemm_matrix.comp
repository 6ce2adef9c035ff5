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

void stage(uint matrix, uint run) {
    for (uint i = THREAD; i < TILE_OUTPUTS; i += THREADS) {
        uint own = i % (TILE_OUTPUTS / 4) * 4, unit = i / (TILE_OUTPUTS / 4);
        Quad quad = quad_of(matrix, min(GROUP.y * TILE_OUTPUTS + own, outputs - 1) / 4);
        Scales scales = scales_of(quad, run, unit / 2);
        mat4 a = transpose(dequantise(codes_of(quad, run, 2 * unit), scales));
        mat4 b = transpose(dequantise(codes_of(quad, run, 2 * unit + 1), scales));
        [[unroll]] for (uint row = 0; row < 4; row++) {
            staged_weights[(own + row) * STRIDE + unit] = uvec4(
                packFloat2x16(f16vec2(a[row].xy)), packFloat2x16(f16vec2(a[row].zw)),
                packFloat2x16(f16vec2(b[row].xy)), packFloat2x16(f16vec2(b[row].zw)));
        }
    }
    for (uint i = THREAD; i < TILE_ROWS * 4; i += THREADS) {
        staged_rows[i / 4 * STRIDE + i % 4] = source[starts[i / 4] + run * 4 + i % 4];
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
        for (uint run = 0; run < columns / 32; run++) {
            barrier();
            stage(matrix, run);
            barrier();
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
