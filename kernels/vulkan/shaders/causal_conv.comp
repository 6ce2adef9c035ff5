#version 450
// One sequence's causal convolution, with its chain. Its state is the last `taps - 1` rows of its
// input, which the rows of the grid past the tokens write. A thread takes a channel of a row.

#include "common.glsl"
#include "chain.glsl"

layout(push_constant) uniform Arguments { GRID uint tokens; uint channels; uint taps; bool has_state; };
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
layout(binding = SECOND_OUTPUT) writeonly buffer NextState { float next_state[]; };
layout(binding = SOURCE) readonly buffer Source { float source[]; };
layout(binding = WEIGHTS) readonly buffer Weights { float weights[]; };
layout(binding = STATE) readonly buffer State { float state[]; };

// From the state followed by the tokens.
float history(uint row, uint channel) {
    if (row >= taps - 1) return source[element(SOURCE, row - (taps - 1), channel)];
    return has_state ? state[element(STATE, row, channel)] : 0.0;
}

void main() {
    uint row = GROUP.y, channel = GLOBAL_THREAD;
    if (channel >= channels) return;
    if (row >= tokens) {
        next_state[element(SECOND_OUTPUT, row - tokens, channel)] = history(row, channel);
        return;
    }
    float sum = 0.0;
    for (uint tap = 0; tap < taps; tap++) {
        sum += history(row + tap, channel) * weights[element(WEIGHTS, tap, channel)];
    }
    results[element(OUTPUT, row, channel)] = chained(sum, row, channel);
}
