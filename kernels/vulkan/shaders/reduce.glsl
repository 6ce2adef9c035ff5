// Reductions over a workgroup, whose size is a multiple of 8. Every thread gets the result. They
// use no subgroup operations, which some drivers refuse or get wrong.

shared float partials[THREADS];
shared float eighths[8];

float combine(bool is_max, float a, float b) {
    return is_max ? larger(a, b) : a + b;
}

float reduce_group(bool is_max, float value) {
    partials[THREAD] = value;
    barrier();
    if (THREAD < 8) {
        for (uint i = THREAD + 8; i < THREADS; i += 8) value = combine(is_max, value, partials[i]);
        eighths[THREAD] = value;
    }
    barrier();
    value = eighths[0];
    [[unroll]] for (uint i = 1; i < 8; i++) value = combine(is_max, value, eighths[i]);
    return value;
}

float group_sum(float value) {
    return reduce_group(false, value);
}

float group_max(float value) {
    return reduce_group(true, value);
}
