#version 450
// One sequence's gated delta rule or selective scan. A workgroup takes 16 columns of a head's state,
// which stay in registers for all the tokens, and the threads of a column share its keys.

#include "common.glsl"

layout(constant_id = 3) const uint KEY_SIZE = 128;
layout(constant_id = 4) const bool IS_DELTA = true;
layout(push_constant) uniform Arguments {
    GRID uint tokens; uint heads; uint key_heads; uint value_size; bool has_state;
};
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
layout(binding = SECOND_OUTPUT) writeonly buffer NextState { float next_state[]; };
layout(binding = SOURCE) readonly buffer Queries { float queries[]; };
layout(binding = OPERAND) readonly buffer Keys { float keys[]; };
layout(binding = SECOND_OPERAND) readonly buffer Values { float values[]; };
layout(binding = WEIGHTS) readonly buffer Decays { float decays[]; };
layout(binding = INDICES) readonly buffer Strengths { float strengths[]; };
layout(binding = STATE) readonly buffer State { float state[]; };

const uint LANES = THREADS / 16, PER_LANE = (KEY_SIZE + LANES - 1) / LANES;

// Tokens use the two halves in turn, so that one barrier for each is enough.
shared vec4 partials[2 * THREADS];

bool is_key(uint number) {
    return KEY_SIZE % LANES == 0 || number < KEY_SIZE;
}

void main() {
    uint head = GROUP.y, lane = THREAD / 16, own = GROUP.x * 16 + THREAD % 16;
    uint column = min(own, value_size - 1), first = lane * PER_LANE;
    uint key_head = IS_DELTA ? head % key_heads : head / (heads / key_heads);
    float memory[PER_LANE];
    [[unroll]] for (uint i = 0; i < PER_LANE; i++) {
        bool is_kept = has_state && is_key(first + i);
        memory[i] = is_kept ? state[element(STATE, head * KEY_SIZE + first + i, column)] : 0.0;
    }
    for (uint token = 0; token < tokens; token++) {
        uint key_row = token * key_heads + key_head, row = token * heads + head;
        uint query_at = row_start(SOURCE, key_row) + first, key_at = row_start(OPERAND, key_row) + first;
        float decay = decays[element(WEIGHTS, token, head)], key[PER_LANE];
        // S k, S q and k q. The last two give the new state's S q with no second reduction.
        vec3 dots = vec3(0.0);
        [[unroll]] for (uint i = 0; i < PER_LANE; i++) {
            bool is_real = is_key(first + i);
            float query = is_real ? queries[query_at + i] : 0.0;
            key[i] = is_real ? keys[key_at + i] : 0.0;
            memory[i] *= decay;
            dots += vec3(memory[i] * key[i], memory[i] * query, key[i] * query);
        }
        uint turn = token % 2 * THREADS;
        partials[turn + THREAD] = vec4(dots, 0.0);
        barrier();
        dots = vec3(0.0);
        [[dont_unroll]] for (uint i = 0; i < LANES; i++) dots += partials[turn + i * 16 + THREAD % 16].xyz;
        float value = values[element(SECOND_OPERAND, row, column)];
        float change = strengths[element(INDICES, token, head)] * (IS_DELTA ? value - dots.x : value);
        [[unroll]] for (uint i = 0; i < PER_LANE; i++) memory[i] += change * key[i];
        if (lane == 0 && own == column) results[element(OUTPUT, row, column)] = dots.y + change * dots.z;
    }
    [[unroll]] for (uint i = 0; i < PER_LANE; i++) {
        if (!is_key(first + i) || own != column) continue;
        next_state[element(SECOND_OUTPUT, head * KEY_SIZE + first + i, column)] = memory[i];
    }
}
