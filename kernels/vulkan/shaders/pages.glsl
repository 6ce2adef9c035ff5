// The paged KV cache, laid out as it is for the CPU. One head's page holds 64 tokens in f16: keys
// as [4 panels][SIZE][16 tokens], and then values as [SIZE / 16 panels][64 tokens][16].
// Quantised keys or values fill whole panels, and are followed by bf16 scales as [blocks][64 tokens].
// With 4 bits, a byte holds two neighbours of the middle axis.

layout(constant_id = 3) const uint SIZE = 128;

const uint PAGE_TOKENS = 64, PADDED_SIZE = (SIZE + 15) / 16 * 16;

layout(constant_id = 8) const uint KEY_BITS = 16;
layout(constant_id = 9) const uint VALUE_BITS = 16;

const uint KEY_BLOCK = KEY_BITS == 4 ? 32 : 128, VALUE_BLOCK = VALUE_BITS == 4 ? 32 : 128;
const uint KEY_SCALES = 2 * KEY_BITS * (KEY_BITS == 16 ? SIZE : PADDED_SIZE);
const uint VALUES = KEY_SCALES + (KEY_BITS == 16 ? 0 : (PADDED_SIZE + KEY_BLOCK - 1) / KEY_BLOCK * 32);
const uint VALUE_SCALES = VALUES + 2 * VALUE_BITS * PADDED_SIZE;
const uint HEAD_WORDS = VALUE_SCALES + (VALUE_BITS == 16 ? 0 : (PADDED_SIZE + VALUE_BLOCK - 1) / VALUE_BLOCK * 32);

// What changes from pass to pass: the sequence's position, the number of the first page that is
// listed, and then each page's slab and its place there.
layout(binding = STATE) readonly buffer PageTable { uint page_table[]; };

uint first_position() {
    return page_table[matrices[STATE].start];
}

// The slab of a page, and its first word.
uvec2 page_place(uint number) {
    uint table = matrices[STATE].start, at = table + 2 + 2 * (number - page_table[table + 1]);
    return uvec2(page_table[at], page_table[at + 1]);
}

uint key_word(uint token, uint column) {
    return (token / 16 * SIZE + column) * 8 + token % 16 / 2;
}

uint value_word(uint token, uint column) {
    return VALUES + (column / 16 * PAGE_TOKENS + token) * 8 + column % 16 / 2;
}

// The word and the first bit of a quantised number, in a panel's column and row.
uvec2 number_place(uint bits, uint column, uint row) {
    if (bits == 4) return uvec2(column / 2 * 4 + row / 4, row % 4 * 8 + column % 2 * 4);
    return uvec2(column * 4 + row / 4, row % 4 * 8);
}

uvec2 key_place(uint token, uint column) {
    return number_place(KEY_BITS, token / 16 * PADDED_SIZE + column, token % 16);
}

uvec2 value_place(uint token, uint column) {
    return uvec2(VALUES, 0) + number_place(VALUE_BITS, column / 16 * PAGE_TOKENS + token, column % 16);
}

uint key_scale_word(uint token, uint column) {
    return KEY_SCALES + column / KEY_BLOCK * 32 + token / 2;
}

uint value_scale_word(uint token, uint column) {
    return VALUE_SCALES + column / VALUE_BLOCK * 32 + token / 2;
}
