#version 450
// RoPE's cosines and then its sines, for each position. A thread takes an angle.

#include "common.glsl"
#include "math.glsl"

layout(push_constant) uniform Arguments { GRID uint rows; uint size; float magnitude; };
layout(binding = OUTPUT) writeonly buffer Output { float results[]; };
// For each value of a head, the two words of the fraction of a turn that a position adds.
layout(binding = WEIGHTS) readonly buffer Turns { uint turns[]; };
layout(binding = INDICES) readonly buffer Positions { uint positions[]; };

void main() {
    uint row = GLOBAL_THREAD / size, column = GLOBAL_THREAD % size;
    if (row >= rows) return;
    uint own = row_start(WEIGHTS, column), at = element(OUTPUT, row, column);
    uint phase = phase_of_steps(positions[row_start(INDICES, row)], uvec2(turns[own], turns[own + 1]));
    results[at] = magnitude * sine_of_phase(phase + QUARTER_TURN);
    results[at + size] = magnitude * sine_of_phase(phase);
}
