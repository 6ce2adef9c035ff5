#version 450
// The GEMV with integer dot products, on rows of 8 bits.

#extension GL_EXT_integer_dot_product : require
#define TUNED

#include "common.glsl"
#include "gemv.glsl"
