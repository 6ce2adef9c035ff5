// The one decoder of packed weights, which every product shares. They lie as they do for the CPU,
// in panels of 16 interleaved rows, and specialisation constants describe their layout.
//
// A thread takes a *quad* of a panel: four rows, one in each component. So one 16-byte load brings
// it four or more codes of each. Places are counted in bytes.

// The width of a code's low plane, or 0 for floats.
layout(constant_id = 8) const uint BITS = 4;
layout(constant_id = 9) const uint LOW_PLANE_AT = 0;
layout(constant_id = 10) const bool HAS_HIGH_BIT = false;
const uint WITH_OFFSET = 0, WITH_MIN = 1, SIGNED = 2, TABLE = 3;
layout(constant_id = 11) const uint CODES = WITH_OFFSET;
layout(constant_id = 12) const uint OFFSET = 8;
// The type of the scales, or of the weights if they are floats.
const uint F16 = 0, BF16 = 1, F32 = 2;
layout(constant_id = 13) const uint FLOAT = F16;
// The number of weights that share a group scale, or 0 if there are none.
layout(constant_id = 14) const uint GROUP_LEN = 0;
layout(constant_id = 15) const uint RUNS = 1;
layout(constant_id = 16) const uint GROUP_SCALES_AT = 32;
layout(constant_id = 17) const uint GROUP_MINS_AT = 32;
layout(constant_id = 18) const uint CODES_AT = 32;
layout(constant_id = 19) const uint BLOCK_BYTES = 288;
layout(constant_id = 20) const float TABLE_UNIT = 1.0;
layout(constant_id = 21) const uint TABLE_0 = 0;
layout(constant_id = 22) const uint TABLE_1 = 0;
layout(constant_id = 23) const uint TABLE_2 = 0;
layout(constant_id = 24) const uint TABLE_3 = 0;

const uint LINE_BYTES = 64, EACH_BYTE = 0x01010101u;
const bool HAS_MINS = CODES == WITH_OFFSET || CODES == WITH_MIN;

layout(binding = WEIGHTS) restrict readonly buffer Weights16 { uvec4 weights_16[]; };
layout(binding = WEIGHTS) restrict readonly buffer Weights8 { uvec2 weights_8[]; };
layout(binding = WEIGHTS) restrict readonly buffer Weights4 { uint weights_4[]; };

shared uint table[16];

// Every thread calls this first.
void load_table() {
    if (CODES != TABLE) return;
    for (uint i = THREAD; i < 16; i += THREADS) {
        uint word = i < 8 ? (i < 4 ? TABLE_0 : TABLE_1) : (i < 12 ? TABLE_2 : TABLE_3);
        table[i] = word >> i % 4 * 8 & 255u;
    }
    barrier();
}

struct Quad {
    uint panel_at;
    uint index;
};

// A quad of one matrix of the stack. The slot has a row for each matrix and a column for each panel.
Quad quad_of(uint matrix, uint number) {
    return Quad(4 * element(WEIGHTS, matrix, number / 4), number % 4);
}

vec4 signed_bytes(uint word) {
    return vec4(ivec4(uvec4(word) << uvec4(24, 16, 8, 0)) >> 24);
}

vec4 floats_at(uint at, uint quad) {
    if (FLOAT == F32) return uintBitsToFloat(weights_16[at / 16 + quad]);
    uvec2 words = weights_8[at / 8 + quad];
    if (FLOAT == BF16) return uintBitsToFloat(words.xxyy << uvec4(16, 0, 16, 0) & 0xFFFF0000u);
    vec4 values = unpack_halves(words);
#ifndef TUNED
    // The scales of K-quants are often subnormal, and a driver may flush those to zero.
    if (BITS != 0) {
        uvec4 bits = words.xxyy >> uvec4(0, 16, 0, 16);
        vec4 tiny = vec4(bits & 0x3FFu) * uintBitsToFloat(0x33800000u | (bits & 0x8000u) << 16);
        values = mix(values, tiny, equal(bits & 0x7C00u, uvec4(0)));
    }
#endif
    return values;
}

// weight = scale * code + min
struct Scales {
    vec4 scale;
    vec4 min;
};

// The scales of one half of a run of 32 weights.
Scales scales_of(Quad quad, uint run, uint run_half) {
    uint block = quad.panel_at + run / RUNS * BLOCK_BYTES;
    Scales own = Scales(floats_at(block, quad.index), vec4(0.0));
    if (CODES == TABLE) own.scale *= TABLE_UNIT;
    if (CODES == WITH_MIN) own.min = floats_at(block + 32, quad.index);
    if (GROUP_LEN != 0) {
        uint group = GROUP_LEN == 16 ? run % RUNS * 2 + run_half : run % RUNS;
        uint at = block / 4 + group * 4 + quad.index;
        own.scale *= signed_bytes(weights_4[at + GROUP_SCALES_AT / 4]);
        if (CODES == WITH_MIN) own.min *= signed_bytes(weights_4[at + GROUP_MINS_AT / 4]);
    }
    if (CODES == WITH_OFFSET) own.min = own.scale * -float(OFFSET);
    return own;
}

uint look_up(uint codes) {
    return table[codes & 15u] | table[codes >> 8 & 15u] << 8
        | table[codes >> 16 & 15u] << 16 | table[codes >> 24] << 24;
}

// For each row, the four codes of a step of a run, as signed bytes.
uvec4 codes_of(Quad quad, uint run, uint step) {
    const uint LINES = BITS + (HAS_HIGH_BIT ? 1 : 0), WIDTH = BITS == 0 ? 1 : BITS;
    uint at = quad.panel_at + run / RUNS * BLOCK_BYTES + CODES_AT + run % RUNS * LINES * LINE_BYTES;
    at = at / 16 + quad.index;
#define LINE(number) weights_16[at + 4 * (number)]
    if (BITS == 6) {
        uint first = step / 4 * 3;
        if (step % 4 < 3) return LINE(first + step % 4) & 63u * EACH_BYTE;
        return (LINE(first) >> 2 & 48u * EACH_BYTE) | (LINE(first + 1) >> 4 & 12u * EACH_BYTE)
            | (LINE(first + 2) >> 6 & 3u * EACH_BYTE);
    }
    uvec4 codes = LINE(step % WIDTH) >> step / WIDTH * WIDTH & ((1u << WIDTH) - 1) * EACH_BYTE;
    codes <<= LOW_PLANE_AT;
    if (HAS_HIGH_BIT) codes |= (LINE(BITS) >> step & EACH_BYTE) << BITS;
#undef LINE
    if (CODES != TABLE) return codes;
    return uvec4(look_up(codes.x), look_up(codes.y), look_up(codes.z), look_up(codes.w));
}

// The weights of a step: a column of the result for each of its four columns.
mat4 dequantise(uvec4 codes, Scales own) {
    mat4 values;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        ivec4 bytes = HAS_MINS ? ivec4(codes >> 8 * i & 255u) : ivec4(codes << 24 - 8 * i) >> 24;
        values[i] = HAS_MINS ? vec4(bytes) * own.scale + own.min : vec4(bytes) * own.scale;
    }
    return values;
}

// The same for floats, whose rows may end anywhere.
mat4 float_step(Quad quad, uint step, uint columns) {
    mat4 values;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        uint column = 4 * step + i, at = min(column, columns - 1) * (FLOAT == F32 ? 64 : 32);
        values[i] = mix(vec4(0.0), floats_at(quad.panel_at + at, quad.index), bvec4(column < columns));
    }
    return values;
}
