@ The quantised product of one panel and one token, for every layout, packed or expanded.
@
@ Products of bytes are summed in 16 bits for a span, then in 32 bits, a lane for each row, for as
@ long as one float scale holds: a run, or a whole block if its groups have integer scales. Both
@ forms of the weights go through this one skeleton, so both give the same bits.
@
@   r0   16 sums, which are added to    q0       a step's inputs, repeated for every row
@   r1   the block                      q1, q3   the group's scales as i16, between two steps
@   r2   the next inputs                q2-q7    the decoder's, with the codes in q4-q7
@   r3   the blocks that are left       q8-q11   16-bit sums of even and odd columns
@   r4-r6, r10  the decoder's           q12-q15  32-bit sums
@   r7   the next terms
@   r8   the group's scales             r11      where prefetching has got to
@   r9   the runs that are left         r12      spare
@
@ Multiplications take turns on four sums, so that none waits for the one before.

@ A prepared run: 32 bytes, their f32 scale, and four i16 terms. See quantise.s.
.equ INPUT_SCALE, 32
.equ INPUT_TERMS, 36
.equ INPUT_BYTES, 44

.macro load_inputs
    .if HAS_DOTPROD
        load_dot_inputs STEP
    .elseif BY_COLUMNS
        vld4.8      {d0[], d1[], d2[], d3[]}, [r2]!
    .else
        vld2.16     {d0[], d1[]}, [r2]!
    .endif
.endm

@ `first` is vmull to start the 16-bit sums, or vmlal to add to them.
.macro multiply_pairs first
    \first\().s8 q8, d8, d0
    \first\().s8 q9, d9, d0
    \first\().s8 q10, d12, d0
    \first\().s8 q11, d13, d0
    vmlal.s8    q8, d10, d1
    vmlal.s8    q9, d11, d1
    vmlal.s8    q10, d14, d1
    vmlal.s8    q11, d15, d1
.endm

@ The 32-bit sums += four vectors of 16-bit sums, times the group's scales.
.macro add_times_scales a, b, c, d, scales_a=d2, scales_b=d3, scales_c=d6, scales_d=d7
    vmlal.s16   q12, \a, \scales_a
    vmlal.s16   q13, \b, \scales_b
    vmlal.s16   q14, \c, \scales_c
    vmlal.s16   q15, \d, \scales_d
.endm

.macro add_pairs op
    \op\().s16  q12, q8
    \op\().s16  q13, q9
    \op\().s16  q14, q10
    \op\().s16  q15, q11
.endm

.macro add_pairs_times_scales step
    .if EXPANDED
        vld1.16     {q1}, [r8:128]!
        vld1.16     {q3}, [r8:128]!
    .else
        vld1.8      {q3}, [r8]!
    .endif
    .if \step % GROUP_STEPS                 @ the next span has the same scales
        sub         r8, r8, #16 << EXPANDED
    .endif
    .if ROW_FITS_16_BITS
        vpadd.i16   d16, d16, d17
        vpadd.i16   d17, d18, d19
        vpadd.i16   d20, d20, d21
        vpadd.i16   d21, d22, d23
    .else
        vuzp.16     q8, q9
        vuzp.16     q10, q11
    .endif
    .if !EXPANDED
        vmovl.s8    q1, d6
        vmovl.s8    q3, d7
    .endif
    add_times_scales d16, d17, d20, d21
    .if !ROW_FITS_16_BITS
        add_times_scales d18, d19, d22, d23
    .endif
.endm

@ Moves the 16-bit sums of the span that ends before this step into the 32-bit ones.
.macro end_span step
    .if GROUPED
        add_pairs_times_scales \step
    .elseif \step == SPAN
        add_pairs   vpaddl
    .else
        add_pairs   vpadal
    .endif
.endm

@ A span ends only after the next step is decoded, by when its last products have arrived.
.macro step_in_pairs step
    .if \step % SPAN
        multiply_pairs vmlal
        .exitm
    .endif
    .if \step
        end_span    \step
    .endif
    .if CODES == OFFSET
        @ Starting from -offset times the inputs cancels the codes' offset. The sums may wrap on
        @ the way, but end within range. A span is a whole group in all these layouts.
        vld1.32     {d16[], d17[]}, [r7]
        vld1.32     {d18[], d19[]}, [r7]
        vld1.32     {d20[], d21[]}, [r7]
        vld1.32     {d22[], d23[]}, [r7]!
        multiply_pairs vmlal
    .else
        multiply_pairs vmull
    .endif
.endm

@ Here q0-q1 are the inputs, q8-q9 the group's scales, and q10, q11, q4 and q6 the 16-bit sums.
.macro step_by_columns step
    .if \step % GROUP_STEPS == 0 && EXPANDED
        vld1.16     {q8, q9}, [r8:128]!
    .elseif \step % GROUP_STEPS == 0
        vld1.8      {q9}, [r8]!
    .endif
    vmull.s8    q10, d8, d0
    vmull.s8    q11, d9, d0
    vmull.s8    q4, d12, d2
    vmull.s8    q6, d13, d2
    .if \step % GROUP_STEPS == 0 && !EXPANDED
        vmovl.s8    q8, d18
        vmovl.s8    q9, d19
    .endif
    vmlal.s8    q10, d10, d1
    vmlal.s8    q11, d11, d1
    vmlal.s8    q4, d14, d3
    vmlal.s8    q6, d15, d3
    add_times_scales d20, d21, d22, d23, d16, d17, d18, d19
    add_times_scales d8, d9, d12, d13, d16, d17, d18, d19
.endm

@ Loads the block's scales (0) or mins (1) into q4-q7. `meanwhile` may read q8-q11.
.macro load_block_floats index, meanwhile:vararg
    .if EXPANDED
        add         r12, r1, #64 * \index
        vld1.32     {q4, q5}, [r12:128]!
        vld1.32     {q6, q7}, [r12:128]
        \meanwhile
    .else
        add         r12, r1, #32 * \index
        vld1.16     {q0, q1}, [r12]
        \meanwhile
        widen_scales
    .endif
.endm

@ q12-q15 += the block's mins, times the sum of the run's inputs.
.macro add_mins
    load_block_floats 1, nothing
    sub         r12, r2, #INPUT_BYTES - INPUT_TERMS
    vld1.16     {d0[]}, [r12]
    vmovl.s16   q0, d0
    vcvt.f32.s32 d0, d0
    vmla.f32    q12, q4, d0[0]
    vmla.f32    q13, q5, d0[0]
    vmla.f32    q14, q6, d0[0]
    vmla.f32    q15, q7, d0[0]
.endm

@ q12-q15 += the block's mins, times the sum over its groups of group min times inputs.
@ The group mins follow the group scales, so r8 is at them. It borrows q2 for the terms.
.macro add_group_mins
    load_block_floats 1, nothing
    .set GROUP, 0
    .rept GROUPS
        .set TERM, GROUP % (GROUPS / RUNS)
        .if TERM == 0
            vldr        d4, [r2, #(GROUP / (GROUPS / RUNS) - RUNS) * INPUT_BYTES + INPUT_TERMS]
        .endif
        .if EXPANDED
            vld1.16     {q0, q1}, [r8:128]!
        .else
            vld1.8      {q1}, [r8]!
            vmovl.s8    q0, d2
            vmovl.s8    q1, d3
        .endif
        .if GROUP == 0
            multiply_group_mins vmull
        .else
            multiply_group_mins vmlal
        .endif
        .set GROUP, GROUP + 1
    .endr
    .irp sums, q8, q9, q10, q11
        vcvt.f32.s32 \sums, \sums
    .endr
    vmla.f32    q12, q4, q8
    vmla.f32    q13, q5, q9
    vmla.f32    q14, q6, q10
    vmla.f32    q15, q7, q11
    .if !EXPANDED
        load_decoder_constants
    .endif
.endm

.macro multiply_group_mins op
    \op\().s16  q8, d0, d4[TERM]
    \op\().s16  q9, d1, d4[TERM]
    \op\().s16  q10, d2, d4[TERM]
    \op\().s16  q11, d3, d4[TERM]
.endm

@ sums += input scale * (scale * 32-bit sums + mins), with r2 just past the inputs.
.macro add_scaled meanwhile:vararg
    load_block_floats 0, \meanwhile
    .irp sums, q12, q13, q14, q15
        vcvt.f32.s32 \sums, \sums
    .endr
    vmul.f32    q12, q12, q4
    vmul.f32    q13, q13, q5
    vmul.f32    q14, q14, q6
    vmul.f32    q15, q15, q7
    .if CODES == WITH_MIN && GROUPED
        add_group_mins
    .elseif CODES == WITH_MIN
        add_mins
    .endif
    vldr        s0, [r2, #INPUT_SCALE - INPUT_BYTES]
    vldm        r0, {q8-q11}
    vmla.f32    q8, q12, d0[0]
    vmla.f32    q9, q13, d0[0]
    vmla.f32    q10, q14, d0[0]
    vmla.f32    q11, q15, d0[0]
    vstm        r0, {q8-q11}
.endm

@ Adds r3 blocks at r1, times the inputs at r2, to the sums at r0.
.macro product_kernel name, decode, expanded
kernel \name
    .set EXPANDED, \expanded
    .set KEEPS_INPUTS, EXPANDED || (HIGH_BITS == 0 && LOW_BITS != 6)
    .if !EXPANDED
        load_decoder_constants
        mov         r11, r1
    .endif

1:  add         r4, r1, #(FLOAT_BYTES + GROUP_BYTES) << EXPANDED
    .if GROUPED
        add         r8, r1, #FLOAT_BYTES << EXPANDED
        .irp sums, q12, q13, q14, q15
            vmov.i32    \sums, #0
        .endr
    .endif
    .if RUNS > 1
        mov         r9, #RUNS
    .endif

2:  .if EXPANDED
        pld         [r2, #4 * INPUT_BYTES]
    .else
        .set RUN_SHARE, RUN_BYTES + (FLOAT_BYTES + GROUP_BYTES) / RUNS
        prefetch    r11, RUN_SHARE
        add         r11, r11, #RUN_SHARE
    .endif
    .if CODES == OFFSET
        add         r7, r2, #INPUT_TERMS
    .endif
    .irp step, 0, 1, 2, 3, 4, 5, 6, 7
        .set STEP, \step
        \decode     \step, load_inputs
        .if HAS_DOTPROD
            step_with_dots \step
        .elseif BY_COLUMNS
            step_by_columns \step
        .else
            step_in_pairs \step
        .endif
    .endr
    add         r2, r2, #INPUT_BYTES - 32
    .if !EXPANDED
        add         r4, r4, #RUN_BYTES
    .endif
    .if !GROUPED && HAS_DOTPROD
        add_scaled  nothing
    .elseif !GROUPED
        add_scaled  end_span STEPS
    .elseif !BY_COLUMNS && !HAS_DOTPROD
        end_span    STEPS
    .endif
    .if RUNS > 1
        subs        r9, r9, #1
        bne         2b
    .endif

    .if GROUPED
        add_scaled  nothing
    .endif
    mov         r1, r4
    subs        r3, r3, #1
    bne         1b
return \name
.endm

.macro packed_product_kernel name
    product_kernel packed_product_\name, decode_packed, 0
.endm

.macro expanded_product_kernel name
    product_kernel expanded_product_\name, decode_expanded, 1
.endm
