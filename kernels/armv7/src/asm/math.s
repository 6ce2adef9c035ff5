@ Elementary functions, in the language of lanes.s. They follow the generic kernels' reductions and
@ polynomials, which keep the bounds of docs/tensors.md.
@
@ vmax and vmin give NaN if either operand is NaN, so a NaN passes through every clamp.

.equ SIGN, 0x80000000

@ result = the polynomial at a point, with the highest coefficient first.
.macro polynomial result, at, highest, next, others:vararg
    with        vmul.f32, \result, \at, \highest
    with        vadd.f32, \result, \result, \next
    .irp coefficient, \others
        do          vmul.f32, \result, \result, \at
        with        vadd.f32, \result, \result, \coefficient
    .endr
.endm

@ result = 1 / value, from an estimate and two of Newton's steps. Infinity gives 0.
.macro reciprocal result, value
    do          vrecpe.f32, \result, \value
    .rept 2
        do          vrecps.f32, t, \value, \result
        do          vmul.f32, \result, \result, t
    .endr
.endm

.macro copy_sign result, from
    with        vbit, \result, \from, SIGN, word
.endm

@ Adding 1.5 * 2^23 rounds a float below 2^22 to a whole number, left in the lowest bits.
.macro nearest_whole value
    with        vadd.f32, \value, \value, 12582912.0
    with        vsub.f32, \value, \value, 12582912.0
.endm

@ value = 2^value, for a whole value from -127 (which gives 0) to 128.
.macro two_to_the value
    with        vadd.f32, \value, \value, 12583039.0
    do_immediate vshl.i32, \value, \value, 23
.endm

@ Splits exp(a) into 2^b (1 + a). It spoils c.
.macro exp_parts
    with        vmul.f32, b, a, 1.44269504
    nearest_whole b
    with        vmls.f32, a, b, 0.693359375     @ ln 2, in two parts
    with        vmls.f32, a, b, -2.1219444e-4
    do          vmul.f32, t, a, a
    polynomial  c, a, 1.3882507e-3, 8.36658e-3, 0.0416672, 0.16666543, 0.49999997
    do          vmla.f32, a, t, c
.endm

@ a = exp(a), which is 0 below 2^-126.5 and infinite above 2^127.5. It spoils b and c.
.macro exp_normal
    with        vmax.f32, a, a, -88.0
    with        vmin.f32, a, a, 88.8
    exp_parts
    two_to_the  b
    with        vadd.f32, a, a, 1.0
    do          vmul.f32, a, a, b
.endm

@ a = exp(a) - 1 for a <= 0, accurate near zero. It spoils b and c.
.macro exp_minus_one
    with        vmax.f32, a, a, -20.0
    exp_parts
    two_to_the  b
    do          vmul.f32, a, a, b
    with        vsub.f32, b, b, 1.0
    do          vadd.f32, a, a, b
.endm

@ result = 2^a for a <= 0, and exactly 0 from -127 down. It spoils a and b.
.macro exp2_negative result
    with        vmax.f32, a, a, -127.0
    with        vadd.f32, b, a, 12583039.0
    with        vsub.f32, t, b, 12583039.0
    do_immediate vshl.i32, b, b, 23
    do          vsub.f32, a, a, t
    polynomial  t, a, 1.3264724e-3, 9.671513e-3, 0.055507336, 0.24022242, 0.693147, 1.0
    do          vmul.f32, \result, t, b
.endm

@ b = a / (a + 2), corrected by its remainder. It spoils a and c.
.macro over_two_more
    with        vadd.f32, c, a, 2.0
    reciprocal  b, c
    do          vmul.f32, t, a, b
    do          vmls.f32, a, t, c
    do          vmul.f32, b, a, b
    do          vadd.f32, b, b, t
.endm

@ a = ln(1 + a) for a from -1/2 to 1, as 2 atanh(a / (2 + a)). It spoils b and c.
.macro ln_one_plus
    over_two_more
    do          vmul.f32, a, b, b
    do          vmul.f32, t, a, b
    polynomial  c, a, 0.14012232, 0.1399957, 0.2001085, 0.33333206
    do          vmla.f32, b, t, c
    do          vadd.f32, a, b, b
.endm

@ result = 1 / (1 + exp(a)). It spoils a, b and c.
.macro falling_sigmoid result
    exp_normal
    with        vadd.f32, a, a, 1.0
    reciprocal  \result, a
.endm

@ x = x * gate, where minus infinity and a gate of 0 give -0.
.macro gate_by gate
    with        vmax.f32, x, x, -3.40282347e38
    do          vmul.f32, x, x, \gate
.endm

.macro hard_sigmoid result
    with        vadd.f32, \result, x, 3.0
    with        vmul.f32, \result, \result, 0.16666667
    with        vmax.f32, \result, \result, 0.0
    with        vmin.f32, \result, \result, 1.0
.endm

@ x = its sign: 1, -1, or itself if it is zero or NaN.
.macro signum
    with        vacgt.f32, a, x, 0.0
    with        vand, b, x, SIGN, word
    with        vmul.f32, x, x, 1.0             @ a subnormal counts as zero, so make it one
    with        vorr, b, b, 1.0
    do          vbit, x, b, a
.endm

@ value = floor(value). From 2^23 up, every float is whole. It spoils b and c.
.macro round_down value
    do          vabs.f32, b, \value
    with        vcge.f32, c, b, 8388608.0
    with        vadd.f32, b, b, 8388608.0
    with        vsub.f32, b, b, 8388608.0
    copy_sign   b, \value
    do          vcgt.f32, t, b, \value
    with        vand, t, t, 1.0
    do          vsub.f32, b, b, t
    do          vbif, \value, b, c
.endm

@ x = sin(a - b pi), negated where y is negative. Three parts of pi serve only modest angles, so
@ an x beyond 10,000 is left as it is, for the caller to find.
.macro sine_past
    with        vmls.f32, a, b, 3.140625
    with        vmls.f32, a, b, 9.670258e-4
    with        vmls.f32, a, b, 6.2783295e-7
    do          vmul.f32, b, a, a
    do          vmul.f32, t, a, b
    polynomial  c, b, 2.6051816e-6, -1.9809346e-4, 8.333063e-3, -0.1666666
    do          vmla.f32, a, t, c
    with        vand, y, y, SIGN, word
    with        vacgt.f32, c, x, 10000.0
    with        vmax.f32, a, a, -1.0
    with        vmin.f32, a, a, 1.0
    do          veor, a, a, y
    do          vbif, x, a, c
.endm
