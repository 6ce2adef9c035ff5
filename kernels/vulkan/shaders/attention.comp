#version 450
// Flash attention: an online softmax over the keys, a page at a time.
//
// A workgroup takes queries that read the same KV head, so a page is read once for them all. Its
// threads form slices of 16. A slice serves four queries: each thread scores four keys, and then
// sums four columns of the values. With few queries, as in decoding, several slices (lanes) share
// the work of the same four, and several workgroups (splits) share the pages.

#include "common.glsl"
#include "queries.glsl"

// The number of fours of queries in a workgroup.
layout(constant_id = 5) const uint FOURS = 8;
// A workgroup makes this many times 64 columns of the result.
layout(constant_id = 6) const uint CHUNKS = 2;
// A GPU with few registers fills only this many places of each four.
layout(constant_id = 7) const uint QUERIES = 4;
layout(constant_id = 10) const bool HAS_CAP = false;
// With a cache, the slot of the keys may hold a sink for each head.
layout(constant_id = 11) const bool HAS_SINKS = false;

const float LOG2_E = 1.44269504;
const uint LANES = THREADS / 16 / FOURS, COLUMN_GROUPS = (SIZE + 64 * CHUNKS - 1) / (64 * CHUNKS);

layout(binding = SOURCE) restrict readonly buffer Queries { vec4 queries[]; };
layout(binding = WEIGHTS) restrict readonly buffer Pages { uvec2 pages[]; };
layout(binding = OPERAND) readonly buffer Keys { float keys[]; };
layout(binding = SECOND_OPERAND) readonly buffer Values { float values[]; };

// A component for each of a slice's four queries.
shared vec4 scores[THREADS * 4];
shared vec4 per_thread[THREADS];

uint kv_head, lane, own;

uint page_word(uint word) {
    return pages[word / 2][word % 2];
}

// The numbers in the four bytes of a word, or in one half of each.
vec4 four_numbers(uint page, uvec2 place, uint bits) {
    uint word = page_word(page + place.x);
    if (bits == 4) word <<= 4 - (place.y & 4u);
    return vec4((ivec4(word) << ivec4(24, 16, 8, 0)) >> (32 - int(bits)));
}

vec4 four_key_scales(uint page, uint column) {
    uvec2 words = pages[(page + key_scale_word(4 * own, column)) / 2];
    return uintBitsToFloat((words.xxyy << uvec4(16, 0, 16, 0)) & 0xFFFF0000u);
}

// `page` is the first word of a head's page or, with no cache, the number of its first key.
vec4 four_keys(uint page, uint column) {
    column = min(column, SIZE - 1);
    if (IS_PAGED && KEY_BITS != 16) return four_numbers(page, key_place(4 * own, column), KEY_BITS);
    if (IS_PAGED) return unpack_halves(pages[(page + key_word(4 * own, column)) / 2]);
    vec4 four;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uint row = min(page + 4 * own + i, tokens - 1) * kv_heads + kv_head;
        four[i] = keys[row_start(OPERAND, row) + column];
    }
    return four;
}

vec4 four_values(uint page, uint token, uint column) {
    if (IS_PAGED && VALUE_BITS != 16) {
        column = min(column, PADDED_SIZE - 4);
        uint scale = page_word(page + value_scale_word(token, column)) >> (token % 2 * 16) << 16;
        return four_numbers(page, value_place(token, column), VALUE_BITS) * uintBitsToFloat(scale);
    }
    if (IS_PAGED) return unpack_halves(pages[(page + value_word(token, min(column, PADDED_SIZE - 4))) / 2]);
    uint start = row_start(SECOND_OPERAND, (page + token) * kv_heads + kv_head);
    vec4 four;
    [[unroll]] for (uint i = 0; i < 4; i++) four[i] = values[start + min(column + i, SIZE - 1)];
    return four;
}

// It makes the places that hold no query constant, so that they take no registers.
vec4 filled(vec4 four, float otherwise) {
    return mix(vec4(otherwise), four, lessThan(uvec4(0, 1, 2, 3), uvec4(QUERIES)));
}

// Adds up the matrices of the same thread of each lane, in the first lane.
mat4 sum_lanes(mat4 sums) {
    if (LANES == 1) return sums;
    [[unroll]] for (uint i = 0; i < QUERIES; i++) scores[i * THREADS + THREAD] = sums[i];
    barrier();
    if (lane == 0) {
        for (uint other = 1; other < LANES; other++) {
            [[unroll]] for (uint i = 0; i < QUERIES; i++) sums[i] += scores[i * THREADS + THREAD + 16 * other];
        }
    }
    barrier();
    return sums;
}

// The token of one of the workgroup's queries, and its row.
uvec2 query(uint index) {
    uint group = heads / kv_heads, number = GROUP.x * FOURS * QUERIES + index;
    return uvec2(number / group, number / group * heads + kv_head * group + number % group);
}

void main() {
    uint four = THREAD / 16 / LANES, leader = four * LANES * 16;
    kv_head = GROUP.y / COLUMN_GROUPS;
    lane = THREAD / 16 % LANES;
    own = THREAD % 16;
    uint first_column = GROUP.y % COLUMN_GROUPS * 64 * CHUNKS + 4 * own;

    uvec2 seen = uvec2(0xFFFFFFFFu, 0);
    for (uint token = query(0).x; token <= query(FOURS * QUERIES - 1).x; token++) {
        uvec2 range = visible(token);
        seen = uvec2(min(seen.x, range.x), max(seen.y, range.y));
    }
    uvec4 starts = uvec4(0), ends = uvec4(0), rows = uvec4(0);
    [[unroll]] for (uint i = 0; i < QUERIES; i++) {
        uvec2 it = query(QUERIES * four + i), range = visible(it.x);
        starts[i] = range.x;
        ends[i] = range.y;
        rows[i] = row_start(SOURCE, min(it.y, query_tokens * heads - 1)) / 4;
    }

    vec4 top = vec4(LOWEST), total = vec4(0.0);
    if (HAS_SINKS && first_part + GROUP.z == 0) {
        // A sink is a key with a fixed score and no value.
        [[unroll]] for (uint i = 0; i < QUERIES; i++) {
            top[i] = keys[element(OPERAND, 0, query(QUERIES * four + i).y % heads)] * LOG2_E;
        }
        total = vec4(own == 0);
    }
    mat4 sums[CHUNKS];
    [[unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk++) sums[chunk] = mat4(0.0);
    uint end_page = (seen.y + PAGE_TOKENS - 1) / PAGE_TOKENS;
    for (uint number = seen.x / PAGE_TOKENS + GROUP.z; number < end_page; number += splits) {
        uint first = number * PAGE_TOKENS, page = first;
        if (IS_PAGED) {
            uvec2 place = page_place(number);
            if (place.x != slab) continue;
            page = matrices[WEIGHTS].start + place.y + kv_head * HEAD_WORDS;
        }
        uint from = max(seen.x, first) - first, to = min(seen.y - first, PAGE_TOKENS);

        mat4 dots = mat4(0.0);
        if (4 * own < to) {
            [[dont_unroll]] for (uint step = lane; 4 * step < SIZE; step += LANES) {
                mat4 some;
                [[unroll]] for (uint i = 0; i < 4; i++) some[i] = four_keys(page, 4 * step + i);
                [[unroll]] for (uint i = 0; i < QUERIES; i++) {
                    vec4 part = some * queries[rows[i] + step];
                    dots[i] += IS_PAGED && KEY_BITS != 16 ? part * four_key_scales(page, 4 * step) : part;
                }
            }
        }
        // From here on, a column of `dots` is a key.
        dots = transpose(sum_lanes(dots));
        vec4 best = top;
        [[unroll]] for (uint i = 0; i < 4; i++) {
            uvec4 position = uvec4(first + 4 * own + i);
            dots[i] *= scale;
            if (HAS_CAP) dots[i] = cap - 2.0 * cap / (exp(min(2.0 * dots[i], 80.0)) + 1.0);
            dots[i] = mix(dots[i], vec4(LOWEST), lessThan(position, starts));
            dots[i] = mix(dots[i], vec4(LOWEST), greaterThanEqual(position, ends));
            best = max(best, dots[i]);
        }
        per_thread[THREAD] = filled(best, LOWEST);
        barrier();

        best = top;
        for (uint i = 0; i < 16; i++) best = max(best, per_thread[leader + i]);
        best = filled(best, LOWEST);
        vec4 shrink = exp2(top - best);
        top = best;
        total *= shrink;
        if (lane == 0) {
            [[unroll]] for (uint i = 0; i < 4; i++) {
                bvec4 is_hidden = equal(floatBitsToUint(dots[i]), uvec4(floatBitsToUint(LOWEST)));
                vec4 weight = mix(exp2(dots[i] - top), vec4(0.0), is_hidden);
                scores[four * PAGE_TOKENS + 4 * own + i] = weight;
                total += weight;
            }
        }
        barrier();

        [[unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk++) {
            [[unroll]] for (uint i = 0; i < 4; i++) sums[chunk][i] *= shrink[i];
        }
        // Slots outside this range may hold anything.
        for (uint token = from + lane; token < to; token += LANES) {
            vec4 weight = scores[four * PAGE_TOKENS + token];
            [[unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk++) {
                sums[chunk] += outerProduct(four_values(page, token, first_column + 64 * chunk), weight);
            }
        }
        barrier();
    }

    per_thread[THREAD] = filled(total, 0.0);
    barrier();
    total = vec4(0.0);
    for (uint i = 0; i < 16; i++) total += per_thread[leader + i];
    [[unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk++) sums[chunk] = sum_lanes(sums[chunk]);
    if (lane != 0) return;

    [[unroll]] for (uint i = 0; i < QUERIES; i++) {
        uvec2 it = query(QUERIES * four + i);
        if (!is_in_sequence(it.x)) continue;
        uint at = row_start(OUTPUT, it.y) + (first_part + GROUP.z) * PART_WORDS;
        float factor = parts > 1 || total[i] == 0.0 ? 1.0 : 1.0 / total[i];
        [[unroll]] for (uint j = 0; j < 4 * CHUNKS; j++) {
            uint column = first_column + j / 4 * 64 + j % 4;
            if (column < SIZE) results[at + column] = sums[j / 4][i][j % 4] * factor;
        }
        if (parts > 1 && first_column == 0) {
            results[at + SIZE] = top[i];
            results[at + SIZE + 1] = total[i];
        }
    }
}
