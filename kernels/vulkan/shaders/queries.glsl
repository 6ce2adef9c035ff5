// What attention and the merge of its parts share: which keys each query sees.

#include "pages.glsl"

// Otherwise there is no cache, and keys and values are rows of f32.
layout(constant_id = 4) const bool IS_PAGED = true;

layout(push_constant) uniform Arguments {
    GRID
    // The number of tokens that have queries, each with `heads` rows.
    uint query_tokens;
    uint heads;
    uint kv_heads;
    // The place of the first query in its sequence or, if they are chosen by `indices`, the place
    // of the sequence on the token axis.
    uint first_token;
    bool is_chosen;
    // The number of new tokens that the sequence has or, with no cache, the number of keys.
    uint tokens;
    // How many keys a query sees up to its own, and how many after.
    uint window;
    uint ahead;
    // In base 2, a score is `scale * dot` or, with a cap, `cap * tanh(scale * dot)`.
    float scale;
    float cap;
    // The number of partial results that each query has. If it is 1, they are final.
    uint parts;
    // This dispatch reads one slab, and makes `splits` parts from number `first_part` on.
    uint slab;
    uint first_part;
    uint splits;
};

layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
layout(binding = INDICES) readonly buffer Indices { uint indices[]; };

// A partial result is a weighted sum of values, the top score, and the sum of the weights.
const uint PART_WORDS = SIZE + 2;
const float LOWEST = -3.0e38;

uint place_in_sequence(uint token) {
    return is_chosen ? indices[row_start(INDICES, token)] - first_token : first_token + token;
}

bool is_in_sequence(uint token) {
    return token < query_tokens && (!IS_PAGED || place_in_sequence(token) < tokens);
}

// From the first position that a token sees to past the last.
uvec2 visible(uint token) {
    if (!is_in_sequence(token)) return uvec2(0xFFFFFFFFu, 0);
    uint first = IS_PAGED ? first_position() : 0, next = first + place_in_sequence(token) + 1;
    return min(uvec2(next - min(next, window), next + ahead), first + tokens);
}
