#version 450
// Measures bandwidth, or arithmetic in f32.

#include "common.glsl"
#include "peak.glsl"
