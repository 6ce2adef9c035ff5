#version 450
// Comparisons, selection and casts, on bits, so that no driver's treatment of NaN or of subnormals
// matters. A thread takes an element. The enum `Map` gives the codes.

#include "common.glsl"

layout(constant_id = 3) const uint MAP = 0;
layout(push_constant) uniform Arguments { GRID uint rows; uint columns; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = SOURCE) readonly buffer Source { uint source[]; };
layout(binding = OPERAND) readonly buffer Operand { uint operand[]; };
layout(binding = SECOND_OPERAND) readonly buffer SecondOperand { uint second_operand[]; };

const uint SIGN = 0x80000000u, INFINITE = 0x7F800000u, ONE = 0x3F800000u;

// An integer in the order of the floats, with the two zeros alike.
int rank(uint bits) {
    return bits < SIGN ? int(bits) : -int(bits - SIGN);
}

// Clears the last bits, rounding to the nearest and ties to even.
uint without_bits(uint bits, uint count) {
    return (bits + (1u << count - 1) - 1 + (bits >> count & 1u)) >> count << count;
}

uint to_f16(uint size) {
    if (size >= 0x38800000u) return size >= 0x477FF000u ? INFINITE : without_bits(size, 13);
    // Below 2^-14, f16 holds multiples of 2^-24.
    return floatBitsToUint(roundEven(uintBitsToFloat(size) * 16777216.0) / 16777216.0);
}

uint mapped(uint a, uint b, uint c) {
    uint size = a & ~SIGN;
    bool is_ordered = size <= INFINITE && (b & ~SIGN) <= INFINITE;
    switch (MAP) {
        case 0: return floatBitsToUint(float(a));
        case 1: return a > INFINITE ? 0 : a >= 0x4F800000u ? 0xFFFFFFFFu : uint(uintBitsToFloat(a));
        case 2: return size > INFINITE ? a : (a & SIGN) | to_f16(size);
        case 3: return size > INFINITE ? a : without_bits(a, 16);
        case 4: return is_ordered && rank(a) < rank(b) ? ONE : 0;
        case 5: return is_ordered && rank(a) <= rank(b) ? ONE : 0;
        case 6: return is_ordered && rank(a) == rank(b) ? ONE : 0;
        case 7: return is_ordered && rank(a) == rank(b) ? 0 : ONE;
        default: return size != 0 ? b : c;
    }
}

void main() {
    uint row = GLOBAL_THREAD / columns, column = GLOBAL_THREAD % columns, b = 0, c = 0;
    if (row >= rows) return;
    if (MAP >= 4) b = operand[element(OPERAND, row, column)];
    if (MAP >= 8) c = second_operand[element(SECOND_OPERAND, row, column)];
    results[element(OUTPUT, row, column)] = mapped(source[element(SOURCE, row, column)], b, c);
}
