#version 450
// Batches of products of two f32 matrices, neither of them packed. A workgroup of 64 threads makes
// a tile of 32 by 32. Each slot has a row for each batch, and a column for each row of its matrix.

#include "common.glsl"

// Whether the right side is (columns, depth).
layout(constant_id = 3) const bool IS_TRANSPOSED = false;
layout(push_constant) uniform Arguments { GRID uint rows; uint columns; uint depth; };
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
layout(binding = SOURCE) readonly buffer Left { float left[]; };
layout(binding = WEIGHTS) readonly buffer Right { float right[]; };

const uint TILE = 32, TILE_DEPTH = 16, STRIDE = TILE + 1;

shared float left_tile[TILE_DEPTH * STRIDE];
shared float right_tile[TILE_DEPTH * STRIDE];

void stage(uvec3 corner, uint batch) {
    for (uint i = THREAD; i < TILE * TILE_DEPTH; i += THREADS) {
        uvec2 own = uvec2(i / TILE_DEPTH, i % TILE_DEPTH), at = corner.yz + own;
        float x = 0.0;
        if (at.x < rows && at.y < depth) x = left[element(SOURCE, batch, at.x) + at.y];
        left_tile[own.y * STRIDE + own.x] = x;

        if (!IS_TRANSPOSED) own = uvec2(i % TILE, i / TILE);
        at = corner.xz + own;
        uvec2 place = IS_TRANSPOSED ? at : at.yx;
        x = 0.0;
        if (at.x < columns && at.y < depth) x = right[element(WEIGHTS, batch, place.x) + place.y];
        right_tile[own.y * STRIDE + own.x] = x;
    }
}

void main() {
    uvec2 corner = GROUP.xy * TILE, own = uvec2(THREAD % 8, THREAD / 8);
    mat4 sums = mat4(0.0);
    for (uint first = 0; first < depth; first += TILE_DEPTH) {
        stage(uvec3(corner, first), GROUP.z);
        barrier();
        for (uint k = 0; k < TILE_DEPTH; k++) {
            vec4 down, across;
            [[unroll]] for (uint i = 0; i < 4; i++) {
                down[i] = left_tile[k * STRIDE + own.y + 8 * i];
                across[i] = right_tile[k * STRIDE + own.x + 8 * i];
            }
            sums += outerProduct(across, down);
        }
        barrier();
    }
    [[unroll]] for (uint i = 0; i < 16; i++) {
        uvec2 at = corner + own + 8 * uvec2(i % 4, i / 4);
        if (at.y < rows && at.x < columns) results[element(OUTPUT, GROUP.z, at.y) + at.x] = sums[i / 4][i % 4];
    }
}
