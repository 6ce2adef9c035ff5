#version 450
// The plain GEMV, on rows of f32.

#include "common.glsl"
#include "gemv.glsl"
