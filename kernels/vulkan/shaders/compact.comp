#version 450
// Copies a view of up to six axes into order. A thread takes an element.

#include "common.glsl"

// The size and the stride of each axis, innermost first.
layout(push_constant) uniform Arguments { GRID uvec2 axes[6]; uint len; };
layout(binding = OUTPUT) writeonly buffer Output { uint results[]; };
layout(binding = SOURCE) readonly buffer Source { uint source[]; };

void main() {
    uint rest = GLOBAL_THREAD, at = matrices[SOURCE].start;
    if (rest >= len) return;
    [[unroll]] for (uint i = 0; i < 6; i++) {
        at += rest % axes[i].x * axes[i].y;
        rest /= axes[i].x;
    }
    results[matrices[OUTPUT].start + GLOBAL_THREAD] = source[at];
}
