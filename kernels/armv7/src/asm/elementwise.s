@ The unary and binary operations, and the folds. lanes.s has the register map.

@ NEON cannot divide or take a root with correct rounding, so VFP does, a lane at a time.
.macro square_roots
    .irp lane, s16, s17, s18, s19, s20, s21, s22, s23
        vsqrt.f32   \lane, \lane
    .endr
.endm

.macro divide_lane reversed, x, y
    .if \reversed
        vdiv.f32    \x, \y, \x
    .else
        vdiv.f32    \x, \x, \y
    .endif
.endm

.macro divide reversed
    divide_lane \reversed, s16, s24
    divide_lane \reversed, s17, s25
    divide_lane \reversed, s18, s26
    divide_lane \reversed, s19, s27
    divide_lane \reversed, s20, s28
    divide_lane \reversed, s21, s29
    divide_lane \reversed, s22, s30
    divide_lane \reversed, s23, s31
.endm

@      name      operands, constants, formula
map_of add,          2, 0, do vadd.f32, x, x, y
map_of sub,          2, 0, do vsub.f32, x, x, y
map_of sub_from,     2, 0, do vsub.f32, x, y, x
map_of mul,          2, 0, do vmul.f32, x, x, y
map_of min,          2, 0, do vmin.f32, x, x, y
map_of max,          2, 0, do vmax.f32, x, x, y
map_of div,          2, 0, divide 0
map_of div_into,     2, 0, divide 1
map_of abs,          1, 0, do vabs.f32, x, x
map_of neg,          1, 0, do vneg.f32, x, x
map_of sqr,          1, 0, do vmul.f32, x, x, x
map_of sqrt,         1, 0, square_roots
map_of relu,         1, 1, with vmax.f32, x, x, 0.0
map_of sgn,          1, 1, signum
map_of floor,        1, 1, round_down x
map_of hard_sigmoid, 1, 1, hard_sigmoid x

map step
    signum
    with        vmax.f32, x, x, 0.0
end_map step

@ The slope is p.
map leaky_relu, constants=0
    do          vmul.f32, a, x, p
    do_immediate vclt.f32, b, x, 0
    do          vbit, x, a, b
end_map leaky_relu

@ From p to q.
map clamp, constants=0
    do          vmax.f32, x, x, p
    do          vmin.f32, x, x, q
end_map clamp

map ceil
    do          vneg.f32, x, x
    round_down  x
    do          vneg.f32, x, x
end_map ceil

@ It adds the float just below a half: with a half itself, 0.49999997 would round up.
map round
    do          vabs.f32, a, x
    with        vadd.f32, a, a, 0.49999997
    round_down  a
    with        vbif, x, a, SIGN, word
end_map round

@ Scaling in two halves lets the result reach both ends of the range.
map exp
    with        vmax.f32, a, x, -104.0
    with        vmin.f32, a, a, 89.0
    exp_parts
    with        vmul.f32, c, b, 0.5
    nearest_whole c
    do          vsub.f32, b, b, c
    with        vadd.f32, a, a, 1.0
    two_to_the  c
    two_to_the  b
    do          vmul.f32, a, a, c
    do          vmul.f32, x, a, b
end_map exp

@ Moving the bits up makes the exponent step at the root of 2, so the mantissa lies about 1.
map log
    with        vadd.i32, y, x, 0x3F800000-0x3F3504F3, word
    with        vand, a, y, 0x007FFFFF, word
    do_immediate vshr.u32, y, y, 23
    with        vadd.i32, a, a, 0x3F3504F3, word
    do          vcvt.f32.s32, y, y
    with        vsub.f32, a, a, 1.0
    with        vsub.f32, y, y, 127.0
    ln_one_plus
    with        vmla.f32, a, y, 0.69314718
    do          vrsqrte.f32, b, x               @ infinite for zero, and NaN below it
    do_immediate vcgt.f32, c, x, 0
    with        vcgt.f32, t, x, 3.40282347e38
    with        vorr, b, b, SIGN, word
    do          vbif, a, b, c
    do          vbif, x, a, t
end_map log

map elu
    with        vmin.f32, a, x, 0.0
    exp_minus_one
    do_immediate vclt.f32, b, x, 0
    do          vbit, x, a, b
end_map elu

map tanh
    do          vabs.f32, a, x
    with        vmul.f32, a, a, -2.0
    exp_minus_one
    over_two_more
    with        vbif, x, b, SIGN, word
end_map tanh

map sigmoid
    do          vneg.f32, a, x
    falling_sigmoid x
end_map sigmoid

map hard_swish
    hard_sigmoid a
    gate_by     a
end_map hard_swish

map silu
    do          vneg.f32, a, x
    falling_sigmoid b
    gate_by     b
end_map silu

map softplus
    with        vorr, a, x, SIGN, word
    exp_normal
    ln_one_plus
    with        vmax.f32, x, x, 0.0
    do          vadd.f32, x, x, a
end_map softplus

@ x/2 (1 + tanh u) is x sigmoid(2u), which loses nothing when tanh u nears -1.
@ Taking -2x out of -2u keeps the terms small where rounding matters most.
map gelu_tanh
    do          vmul.f32, a, x, x
    with        vmul.f32, a, a, -0.071354814    @ -2 sqrt(2 / pi) 0.044715
    with        vadd.f32, a, a, 0.4042309       @ 2 - 2 sqrt(2 / pi)
    do          vmul.f32, a, a, x
    with        vmla.f32, a, x, -2.0
    falling_sigmoid b
    gate_by     b
end_map gelu_tanh

map gelu_quick
    with        vmul.f32, a, x, -1.702
    falling_sigmoid b
    gate_by     b
end_map gelu_quick

@ From the normal distribution's tail, which is exp(-x^2 / 2) u P(u) for u = 1 / (1 + 0.3 |x|).
map gelu_erf
    do          vabs.f32, b, x
    do          vmul.f32, a, x, x
    with        vmul.f32, b, b, 0.3
    with        vmul.f32, a, a, -0.72134752     @ -1 / (2 ln 2)
    with        vadd.f32, b, b, 1.0
    reciprocal  y, b
    polynomial  c, y, 0.0050019715, 0.012911253, -0.11342449, 0.16001584, -0.024243988, 0.11709562, 0.10258116, 0.12041546, 0.11964723
    do          vmul.f32, c, c, y
    exp2_negative a
    do          vmul.f32, a, a, c
    do_immediate vcgt.f32, c, x, 0
    do          vneg.f32, b, a
    with        vadd.f32, b, b, 1.0
    do          vbit, a, b, c
    gate_by     a
end_map gelu_erf

map sin
    do          vabs.f32, a, x
    with        vmul.f32, y, a, 0.31830989      @ 1 / pi
    with        vadd.f32, y, y, 12582912.0
    with        vsub.f32, b, y, 12582912.0
    do_immediate vshl.i32, y, y, 31
    do          veor, y, y, x
    sine_past
end_map sin

map cos
    do          vmov, a, x
    with        vmul.f32, y, x, 0.31830989
    with        vadd.f32, y, y, 0.5
    with        vadd.f32, y, y, 12582912.0
    with        vsub.f32, b, y, 12582912.0
    do_immediate vshl.i32, y, y, 31
    with        vsub.f32, b, b, 0.5
    sine_past
end_map cos

@ The results so far, plus x times y.
map add_product, operands=2, constants=0
    vld1.32     {q8, q9}, [r0]
    do          vmul.f32, x, x, y
    do          vadd.f32, x, x, a
end_map add_product

@ (x - p) q y: a norm, with its mean, scale and gain.
map normalise, operands=2, constants=0
    do          vsub.f32, x, x, p
    do          vmul.f32, x, x, q
    do          vmul.f32, x, x, y
end_map normalise

@ exp(x - p), for a softmax.
map exp_below
    do          vsub.f32, a, x, p
    exp_normal
    do          vmov, x, a
end_map exp_below

@ 2^(x - p), for attention.
map exp2_below
    do          vsub.f32, a, x, p
    exp2_negative x
end_map exp2_below

.macro add_square_about_p
    do          vsub.f32, x, x, p
    do          vmla.f32, a, x, x
.endm

fold sum,            0,          add, do vadd.f32, a, a, x
fold sum_of_squares, 0,          add, add_square_about_p
fold largest,        0xFF800000, max, do vmax.f32, a, a, x
