@ Products of floats, and the conversions and the packing around them.

.set COLUMN_BYTES_f32, 64
.set COLUMN_BYTES_f16, 32
.set COLUMN_BYTES_bf16, 32
.set COLUMN_BYTES_i8, 16

@ Multiplies r3 columns of a panel by one or two tokens, adding the columns in order.
@
@   r0, r5  each token's 16 sums        q0-q1    a column of narrow numbers
@   r1      the panel                   d4-d7    four inputs of each token
@   r2, r4  each token's inputs         q4-q7    a column
@   r3      the columns that are left   q8-q15   each token's sums
@
@ Options: the bytes between two tokens' inputs and between their sums, and whether to add to those.
.macro float_product_kernel name, format, tokens
kernel \name
    ldm         r10, {r4, r5, r6}
    add         r4, r2, r4
    add         r5, r0, r5
    .irp sums, q8, q9, q10, q11
        vmov.i32    \sums, #0
    .endr
    cmp         r6, #0
    vldmne      r0, {q8-q11}
    .if \tokens == 2
        .irp sums, q12, q13, q14, q15
            vmov.i32    \sums, #0
        .endr
        vldmne      r5, {q12-q15}
    .endif
    subs        r3, r3, #4
    blo         2f

1:  fetch_column \format
    vld1.32     {d4, d5}, [r2]!
    .if \tokens == 2
        vld1.32     {d6, d7}, [r4]!
    .endif
    prefetch    r1, 4*COLUMN_BYTES_\format
    subs        r3, r3, #4
    add_column  \format, \tokens, d4[0], d6[0], fetch_column
    add_column  \format, \tokens, d4[1], d6[1], fetch_column
    add_column  \format, \tokens, d5[0], d7[0], fetch_column
    add_column  \format, \tokens, d5[1], d7[1]
    bhs         1b

2:  adds        r3, r3, #4
    beq         4f
3:  fetch_column \format
    vld1.32     {d4[]}, [r2]!
    .if \tokens == 2
        vld1.32     {d6[]}, [r4]!
    .endif
    subs        r3, r3, #1
    add_column  \format, \tokens, d4[0], d6[0]
    bne         3b

4:  vstm        r0, {q8-q11}
    .if \tokens == 2
        vstm        r5, {q12-q15}
    .endif
return \name
.endm

@ Starts on a column, early: all of it if its floats are narrow, and otherwise half.
.macro fetch_column format
    .ifc \format, f32
        vld1.32     {q4, q5}, [r1]!
    .else
        fetch_narrow \format
    .endif
.endm

.macro fetch_narrow format
    .ifc \format, i8
        vld1.8      {q1}, [r1]!
    .else
        vld1.16     {q0, q1}, [r1]!
    .endif
.endm

@ Widens the sixteen signed bytes in q1 into q4-q7. It spoils q0-q1.
.macro widen_i8
    vmovl.s8    q0, d2
    vmovl.s8    q1, d3
    vmovl.s16   q4, d0
    vmovl.s16   q5, d1
    vmovl.s16   q6, d2
    vmovl.s16   q7, d3
    .irp floats, q4, q5, q6, q7
        vcvt.f32.s32 \floats, \floats
    .endr
.endm

.macro add_column format, tokens, first, second, fetch_next
    .ifc \format, f32
        vld1.32     {q6, q7}, [r1]!
    .else
        widen_\format
    .endif
    vmla.f32    q8, q4, \first
    vmla.f32    q9, q5, \first
    .if \tokens == 2
        vmla.f32    q12, q4, \second
        vmla.f32    q13, q5, \second
    .endif
    .ifnb \fetch_next
        \fetch_next \format
    .endif
    vmla.f32    q10, q6, \first
    vmla.f32    q11, q7, \first
    .if \tokens == 2
        vmla.f32    q14, q6, \second
        vmla.f32    q15, q7, \second
    .endif
.endm

@ Widens r3 columns of a panel at r1 into r0.
.macro widen_kernel name, format
kernel \name
1:  fetch_narrow \format
    prefetch    r1, 32
    subs        r3, r3, #1
    widen_\format
    vstm        r0!, {q4-q7}
    bne         1b
return \name
.endm

@ Rounds r3 vectors of four f32 at r1 to f16 at r0, saturating.
@
@   q0  the values     q8, q9  the largest f16, and its negative     q10-q13  constants
@
@ Without VFPv4, adding 2^13 times a value's own power of two (or that of the least normal f16)
@ rounds it to the right place, and leaves its mantissa in the lowest bits.
.macro narrow_kernel name
kernel \name
    splat       q8, 0x477FE000
    vneg.f32    q9, q8
    .if !HAS_VFPV4
        splat       q10, 0x7F800000         @ the exponent's bits
        splat       q11, 0x38800000         @ 2^-14
        splat       q12, 0x06800000         @ 13, as an exponent
        vmov.i32    q13, #0x3F000000        @ the least such addend
        vmov.i16    d28, #0x8000
    .endif
1:  vld1.32     {q0}, [r1]!
    subs        r3, r3, #1
    vmin.f32    q0, q0, q8
    vmax.f32    q0, q0, q9
    .if HAS_VFPV4
        vcvt.f16.f32 d2, q0
    .else
        vand        q2, q0, q10
        vabs.f32    q1, q0
        vmax.u32    q2, q2, q11
        vceq.f32    q3, q0, q0
        vadd.i32    q2, q2, q12
        vshrn.i32   d0, q0, #16
        vadd.f32    q1, q1, q2
        vsub.i32    q4, q2, q13
        vsub.i32    q1, q1, q2
        vsra.u32    q1, q4, #13
        vorn        q1, q1, q3              @ a NaN becomes all ones
        vmovn.i32   d2, q1
        vbit        d2, d0, d28
    .endif
    vst1.16     {d2}, [r0]!
    bne         1b
return \name
.endm

float_product_kernel f32_by_one, f32, 1
float_product_kernel f32_by_two, f32, 2
float_product_kernel bf16_by_one, bf16, 1
float_product_kernel bf16_by_two, bf16, 2
float_product_kernel i8_by_one, i8, 1
float_product_kernel i8_by_two, i8, 2
widen_kernel widen_bf16, bf16
widen_kernel widen_i8, i8

@ Transposes r3 squares of four rows, from r1 on, into four lanes of a panel's columns at r0.
@
@   r1, r4-r6  the rows     r7  the size of a column     q0-q3  a square
@
@ Options: the bytes between rows.
kernel transpose
    ldr         r7, [r10]
    add         r4, r1, r7
    add         r5, r4, r7
    add         r6, r5, r7
    mov         r7, #64
1:  vld1.32     {q0}, [r1]!
    vld1.32     {q1}, [r4]!
    vld1.32     {q2}, [r5]!
    vld1.32     {q3}, [r6]!
    subs        r3, r3, #1
    vtrn.32     q0, q1
    vtrn.32     q2, q3
    vswp        d1, d4
    vswp        d3, d6
    .irp column, q0, q1, q2, q3
        vst1.32     {\column}, [r0], r7
    .endr
    bne         1b
return transpose
