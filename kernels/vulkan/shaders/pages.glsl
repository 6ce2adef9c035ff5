// The paged KV cache, laid out as it is for the CPU. One head's page holds 64 tokens in f16: keys
// as [4 panels][SIZE][16 tokens], and then values as [SIZE / 16 panels][64 tokens][16].

layout(constant_id = 3) const uint SIZE = 128;

const uint PAGE_TOKENS = 64, PADDED_SIZE = (SIZE + 15) / 16 * 16;
const uint HEAD_WORDS = PAGE_TOKENS * (SIZE + PADDED_SIZE) / 2;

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
    return PAGE_TOKENS * SIZE / 2 + (column / 16 * PAGE_TOKENS + token) * 8 + column % 16 / 2;
}
