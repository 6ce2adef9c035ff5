#version 450
// Appends keys or values to the quantised pages in one slab. A thread takes one block of one token,
// and rounds it as the CPU does. Tokens share words, so it writes its bits atomically.

#include "common.glsl"
#include "pages.glsl"

layout(constant_id = 4) const bool IS_VALUES = false;

layout(push_constant) uniform Arguments { GRID uint tokens; uint heads; uint slab; };
layout(binding = OUTPUT) buffer Pages { uint pages[]; };
layout(binding = SOURCE) readonly buffer Vectors { float vectors[]; };

const uint BITS = IS_VALUES ? VALUE_BITS : KEY_BITS, BLOCK = IS_VALUES ? VALUE_BLOCK : KEY_BLOCK;
const uint BLOCKS = (PADDED_SIZE + BLOCK - 1) / BLOCK;

void put(uint word, uint shift, uint bits, uint number) {
    uint mask = (1u << bits) - 1u;
    atomicAnd(pages[word], ~(mask << shift));
    atomicOr(pages[word], (number & mask) << shift);
}

float to_bf16(float x) {
    uint bits = floatBitsToUint(x);
    return uintBitsToFloat((bits + 0x7FFFu + (bits >> 16 & 1u)) & 0xFFFF0000u);
}

// Where 4 bits should put the extreme value of a block.
float best_level(uint start, uint end, float extreme) {
    const vec4 LEVELS = vec4(-8.0, -7.25, -8.25, -8.75);
    vec4 along = vec4(0.0), size = vec4(0.0);
    for (uint at = start; at < end; at++) {
        vec4 rounded = roundEven(clamp(vectors[at] * (LEVELS / extreme), -8.0, 7.0));
        along += vectors[at] / extreme * rounded;
        size += rounded * rounded;
    }
    vec4 fit = along * along / size;
    uint best = 0;
    [[unroll]] for (uint i = 1; i < 4; i++) best = fit[i] > 1.00001 * fit[best] ? i : best;
    return LEVELS[best];
}

void main() {
    uint head = GLOBAL_THREAD / BLOCKS, block = GLOBAL_THREAD % BLOCKS, token = GROUP.y;
    if (head >= heads || token >= tokens) return;
    uint position = first_position() + token, slot = position % PAGE_TOKENS;
    uvec2 page = page_place(position / PAGE_TOKENS);
    if (page.x != slab) return;
    uint at = matrices[OUTPUT].start + page.y + head * HEAD_WORDS;
    uint row = row_start(SOURCE, token * heads + head), first = block * BLOCK;

    float extreme = 0.0;
    for (uint column = first; column < min(first + BLOCK, SIZE); column++) {
        float value = vectors[row + column];
        if (magnitude_bits(value) > magnitude_bits(extreme)) extreme = value;
    }
    float least = BITS == 4 ? -8.0 : -127.0, most = BITS == 4 ? 7.0 : 127.0;
    float level = BITS == 4 ? best_level(row + first, row + min(first + BLOCK, SIZE), extreme) : least;
    float scale = to_bf16(extreme / level), along = 0.0, size = 0.0;
    bool is_finite = magnitude_bits(extreme) < 0x7F800000u;
    bool is_normal = is_finite && magnitude_bits(scale) >= 0x00800000u;
    for (uint column = first; column < min(first + BLOCK, PADDED_SIZE); column++) {
        float value = is_normal && column < SIZE ? vectors[row + column] * (1.0 / scale) : 0.0;
        float rounded = roundEven(clamp(value, least, most));
        along += value * rounded;
        size += rounded * rounded;
        uvec2 place = IS_VALUES ? value_place(slot, column) : key_place(slot, column);
        put(at + place.x, place.y, BITS, uint(int(rounded)));
    }
    uint bits = is_normal ? floatBitsToUint(to_bf16(scale * (along / size))) >> 16 : is_finite ? 0u : 0x7FC0u;
    uint word = IS_VALUES ? value_scale_word(slot, first) : key_scale_word(slot, first);
    put(at + word, slot % 2 * 16, 16, bits);
}
