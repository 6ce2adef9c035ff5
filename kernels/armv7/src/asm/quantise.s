@ Quantising the inputs of a product.
@
@ Each run of 32 floats becomes 32 bytes, their scale, and four i16 terms. The terms are the sums
@ of the even and of the odd bytes of each group, times a factor; or else each group's total.
@
@   r0  the prepared runs               q0      the largest magnitude, then the scale in d0
@   r1  the floats                      d2      1 / scale
@   r3  the scales that are left        d3      the terms' factor
@   r5  the runs that are left          d4, d5  1 / 127, and the largest float
@   r6  the floats, for the maximum     q3      1.5 * 2^23, which rounds what it is added to
@   r7, r8  the two choices             q8-q15  a run
@
@ Options: the factor, whether a group is a whole run or half, and whether terms are totals.

.macro splat vector, bits
    movw        r12, #\bits & 0xFFFF
    movt        r12, #\bits >> 16
    vdup.32     \vector, r12
.endm

@ Leaves the scale of the next `runs` runs in d0, and its reciprocal in d2. A NaN reaches both.
.macro find_scale runs
    mov         r6, r1
    mov         r5, #\runs
    vmov.i32    q0, #0
2:  vldm        r6!, {q8-q15}
    subs        r5, r5, #1
    .irp values, q8, q9, q10, q11, q12, q13, q14, q15
        vabs.f32    \values, \values
    .endr
    vmax.f32    q8, q8, q9
    vmax.f32    q10, q10, q11
    vmax.f32    q12, q12, q13
    vmax.f32    q14, q14, q15
    vmax.f32    q0, q0, q8
    vmax.f32    q10, q10, q12
    vmax.f32    q0, q0, q14
    vmax.f32    q0, q0, q10
    bne         2b
    vpmax.f32   d0, d0, d1
    vpmax.f32   d0, d0, d0
    vmul.f32    d0, d0, d4
    vrecpe.f32  d2, d0
    .rept 2
        vrecps.f32  d1, d0, d2
        vmul.f32    d2, d2, d1
    .endr
    vmin.f32    d2, d2, d5                  @ so that zeros stay zeros
.endm

.macro quantise_kernel name, runs
kernel \name
    ldm         r10, {r4, r7, r8}
    vdup.16     d3, r4
    splat       d4, 0x3C010204
    splat       d5, 0x7F7FFFFF
    splat       q3, 0x4B400000

1:  find_scale  \runs
    mov         r5, #\runs
3:  vldm        r1!, {q8-q15}
    .irp values, q8, q9, q10, q11, q12, q13, q14, q15
        vmul.f32    \values, \values, d2[0]
    .endr
    .irp values, q8, q9, q10, q11, q12, q13, q14, q15
        vadd.f32    \values, \values, q3
    .endr
    vmovn.i32   d16, q8
    vmovn.i32   d17, q9
    vmovn.i32   d18, q10
    vmovn.i32   d19, q11
    vmovn.i32   d20, q12
    vmovn.i32   d21, q13
    vmovn.i32   d22, q14
    vmovn.i32   d23, q15
    vmovn.i16   d24, q8
    vmovn.i16   d25, q9
    vmovn.i16   d26, q10
    vmovn.i16   d27, q11

    vadd.i16    q8, q8, q9
    vadd.i16    q10, q10, q11
    vst1.8      {q12, q13}, [r0]!
    vadd.i16    d16, d16, d17
    vadd.i16    d20, d20, d21
    vst1.32     {d0[0]}, [r0]!
    vtrn.32     d16, d20
    vadd.i16    d16, d16, d20
    cmp         r7, #0
    beq         4f
    vrev64.32   d20, d16
    vadd.i16    d16, d16, d20
4:  cmp         r8, #0
    beq         5f
    vpadd.i16   d16, d16, d16
5:  vmul.i16    d16, d16, d3
    subs        r5, r5, #1
    vst1.16     {d16}, [r0]!
    bne         3b

    subs        r3, r3, #1
    bne         1b
return \name
.endm

quantise_kernel quantise_runs, 1
quantise_kernel quantise_blocks, 8
