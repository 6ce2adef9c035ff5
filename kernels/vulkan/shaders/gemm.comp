#version 450
// The plain GEMM, on rows of f32.

#include "common.glsl"
#include "gemm.glsl"
