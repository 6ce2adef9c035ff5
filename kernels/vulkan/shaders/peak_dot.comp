#version 450
// Measures integer dot products.

#extension GL_EXT_integer_dot_product : require
#define TUNED

#include "common.glsl"
#include "peak.glsl"
