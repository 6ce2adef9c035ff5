// What the kernels that multiply rows by packed weights share.

#include "weights.glsl"

// Whether each row goes with a matrix of its own, out of a stack of MoE experts.
layout(constant_id = 3) const bool HAS_EXPERTS = false;

layout(push_constant) uniform Arguments {
    GRID
    uint rows;
    uint columns;
    // The slot holds this part of the weights: some outputs of some matrices.
    uint first_output;
    uint outputs;
    uint first_matrix;
    uint matrix_count;
    // For a GEMV, the bytes from the start of the slot to its weights, and to its partner's.
    uvec2 pair_at;
    // For a GEMM, the number of workgroups that share a matrix's rows.
    uint tiles;
};

layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
// For a GEMV, the expert of each row. For a GEMM, what `route.comp` makes of those.
layout(binding = INDICES) readonly buffer Indices { uint indices[]; };

uint routed_count(uint matrix) {
    return HAS_EXPERTS ? indices[row_start(INDICES, first_matrix + matrix)] : rows;
}

uint routed_row(uint matrix, uint number) {
    return HAS_EXPERTS ? indices[row_start(INDICES, first_matrix + matrix) + 1 + number] : number;
}
