// Loops that measure the device: each round reads 16 bytes, or does 32 multiply-adds.

layout(constant_id = 3) const bool READS = false;
layout(push_constant) uniform Arguments { GRID uint rounds; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = SOURCE) readonly buffer Source { uvec4 source[]; };

#ifdef TUNED
#define Number int
#define MULTIPLY_ADD(sum, x) (sum + dotPacked4x8EXT(sum, x))
#else
#define Number float
#define MULTIPLY_ADD(sum, x) fma(sum, x, x)
#endif

void main() {
    uint result = 0;
    if (READS) {
        uint at = matrices[SOURCE].start / 4 + GROUP.x * THREADS * rounds + THREAD;
        uvec4 all = uvec4(0);
        for (uint i = 0; i < rounds; i++) all ^= source[at + i * THREADS];
        result = all.x ^ all.y ^ all.z ^ all.w;
    } else {
        Number x = Number(THREAD % 2), sums[8];
        [[unroll]] for (uint i = 0; i < 8; i++) sums[i] = Number(THREAD + i);
        for (uint round = 0; round < rounds; round++) {
            [[unroll]] for (uint i = 0; i < 32; i++) sums[i % 8] = MULTIPLY_ADD(sums[i % 8], x);
        }
        [[unroll]] for (uint i = 0; i < 8; i++) result ^= uint(sums[i]);
    }
    results[matrices[OUTPUT].start + GLOBAL_THREAD] = result;
}
