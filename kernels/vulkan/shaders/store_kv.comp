#version 450
// Appends f16 keys and values to the pages in a slab. A word holds two tokens of a key or two columns
// of a value, so a thread takes two columns of two tokens.

#include "common.glsl"
#include "pages.glsl"

layout(push_constant) uniform Arguments { GRID uint tokens; uint heads; uint slab; };
layout(binding = OUTPUT) buffer Pages { uint pages[]; };
layout(binding = SOURCE) readonly buffer Keys { float keys[]; };
layout(binding = OPERAND) readonly buffer Values { float values[]; };

void main() {
    uint head = GLOBAL_THREAD / (PADDED_SIZE / 2), column = GLOBAL_THREAD % (PADDED_SIZE / 2) * 2;
    uint start = first_position(), position = (start / 2 + GROUP.y) * 2;
    if (head >= heads || position >= start + tokens) return;
    uvec2 page = page_place(position / PAGE_TOKENS);
    if (page.x != slab) return;
    uint at = matrices[OUTPUT].start + page.y + head * HEAD_WORDS, slot = position % PAGE_TOKENS;

    mat2 new_keys = mat2(0.0);
    [[unroll]] for (uint i = 0; i < 2; i++) {
        uint token = position + i - start, row = token * heads + head;
        if (token >= tokens) continue;
        vec2 value = vec2(0.0);
        [[unroll]] for (uint j = 0; j < 2; j++) {
            if (column + j >= SIZE) continue;
            new_keys[j][i] = keys[row_start(SOURCE, row) + column + j];
            value[j] = values[row_start(OPERAND, row) + column + j];
        }
        if (VALUE_BITS == 16) pages[at + value_word(slot + i, column)] = pack_halves(value);
    }
    if (KEY_BITS != 16) return;
    [[unroll]] for (uint j = 0; j < 2; j++) {
        if (column + j >= SIZE) continue;
        uint word = at + key_word(slot, column + j);
        pages[word] = pack_halves(new_keys[j]) | (position < start ? pages[word] & 0xFFFFu : 0u);
    }
}
