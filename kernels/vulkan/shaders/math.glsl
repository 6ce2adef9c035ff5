// Elementary functions, as accurate as the CPU's. Vulkan lets the built-in ones stray by hundreds
// of units in the last place, and its sine by 2^-11.

const float LOG2_E = 1.442695041;
const float LN_2 = 0.693147181;

// `p` such that exp(x) = 2^n (1 + p).
float exp_parts(float x, out int n) {
    float whole = floor(x * LOG2_E + 0.5);
    precise float r = x - whole * (355.0 / 512.0) + whole * 2.1219444e-4;
    n = int(whole);
    float curve = 0.0416672 + r * (8.36658e-3 + r * 1.3882507e-3);
    return r + r * r * (0.49999997 + r * (0.16666543 + r * curve));
}

float two_to_the(int n) {
    return intBitsToFloat((n + 127) << 23);
}

float exponential(float x) {
    int n;
    float p = exp_parts(clamp(x, -104.0, 89.0), n);
    // Scaling in two halves lets the result overflow, or fade to 0.
    precise float result = (1.0 + p) * two_to_the(n >> 1) * two_to_the(n - (n >> 1));
    return result;
}

// exp(x) - 1 for x <= 0, accurate near zero.
float exp_minus_one(float x) {
    int n;
    float p = exp_parts(max(x, -20.0), n);
    precise float result = p * two_to_the(n) + (two_to_the(n) - 1.0);
    return result;
}

// ln(1 + x) for x from -1/2 to 1.
float ln_one_plus(float x) {
    float ratio = x / (x + 2.0), s = ratio * ratio;
    float curve = 0.33333206 + s * (0.2001085 + s * (0.1399957 + s * 0.14012232));
    return 2.0 * (ratio + ratio * s * curve);
}

float logarithm(float x) {
    if (x <= 0.0) return x == 0.0 ? -INFINITY : NOT_A_NUMBER;
    if (magnitude_bits(x) == 0x7F800000u) return x;
    // The exponent steps at the root of 2, so that the mantissa lies about 1.
    const int LOWEST = 0x3F3504F3;
    int moved = floatBitsToInt(x) - LOWEST;
    float mantissa = intBitsToFloat((moved & 0x7FFFFF) + LOWEST);
    return float(moved >> 23) * LN_2 + ln_one_plus(mantissa - 1.0);
}

float sigmoid(float x) {
    float small = exponential(-abs(x));
    return (x < 0.0 ? small : 1.0) / (1.0 + small);
}

float hyperbolic_tangent(float x) {
    float less_one = exp_minus_one(-2.0 * abs(x));
    return -less_one / (less_one + 2.0) * sign(x);
}

// The normal distribution's share below x.
float normal_below(float x) {
    float size = min(abs(x), 15.0), t = 1.0 / (1.0 + 0.3 * size);
    float p = 0.16001584 + t * (-0.11342449 + t * (0.012911253 + t * 0.0050019715));
    p = 0.10258116 + t * (0.11709562 + t * (-0.024243988 + t * p));
    float tail = exponential(-0.5 * size * size) * t * (0.11964723 + t * (0.12041546 + t * p));
    return x > 0.0 ? 1.0 - tail : tail;
}

// For angles up to a quarter turn.
float small_sine(float r) {
    float s = r * r;
    float curve = -0.1666666 + s * (8.333063e-3 + s * (-1.9809346e-4 + s * 2.6051816e-6));
    return clamp(r + r * s * curve, -1.0, 1.0);
}

// A phase is an angle in units of 2^-32 turns, so whole turns drop out of it exactly.
const uint QUARTER_TURN = 1u << 30;

float sine_of_phase(uint phase) {
    bool is_past_quarter = phase + QUARTER_TURN >= 2u * QUARTER_TURN;
    int folded = int(is_past_quarter ? 2u * QUARTER_TURN - phase : phase);
    return small_sine(float(folded) * 1.4629180793e-9);
}

// The phase of a count of steps, each of `turns` / 2^64 turns, with the high word first.
uint phase_of_steps(uint count, uvec2 turns) {
    uint high, low;
    umulExtended(count, turns.y, high, low);
    return count * turns.x + high;
}

// 32 bits of 1 / 2 pi, from a bit that is counted from 64 places before its point.
uint turn_bits(uint first) {
    const uint BITS[8] = uint[](
        0u, 0u, 0x28BE60DBu, 0x9391054Au, 0x7F09D5F4u, 0x7D4D3770u, 0x36D8A566u, 0x4F10E410u);
    return BITS[first / 32] << first % 32 | BITS[first / 32 + 1] >> 1 >> (31 - first % 32);
}

// The phase of |x| radians, by Payne and Hanek's reduction.
uint phase_of(float x) {
    uint bits = magnitude_bits(x), first = max(bits >> 23, 86u) - 86u;
    return phase_of_steps((bits & 0x7FFFFFu) | 0x800000u, uvec2(turn_bits(first), turn_bits(first + 32)));
}

float sine(float x) {
    if (magnitude_bits(x) == 0x7F800000u) return NOT_A_NUMBER;
    return abs(x) < 1.5 ? small_sine(x) : sine_of_phase(phase_of(x)) * sign(x);
}

float cosine(float x) {
    if (magnitude_bits(x) == 0x7F800000u) return NOT_A_NUMBER;
    return sine_of_phase(phase_of(x) + QUARTER_TURN);
}
