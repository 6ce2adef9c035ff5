@ The steps of products.s for a CPU with the dot product, which sums bytes straight into 32 bits.
@
@ A vector of codes is four columns of four rows, as it was packed. The sums are exact, as they are
@ without the dot product, so all the tiers give the same bits.
@
@   q0       the inputs of four steps, or of one where the decoder needs q0 for itself
@   q8-q11   a group's sums, if the layout has groups

.macro load_dot_inputs step
    .if !KEEPS_INPUTS
        vld1.32     {d0[0]}, [r2]!
    .elseif \step % 4 == 0
        vld1.8      {q0}, [r2]!
    .endif
.endm

@ With an offset, a sum starts from the group's two terms, which cancel it.
.macro start_dot_sums a, b, c, d
    .if CODES == OFFSET
        vld1.32     {d2[], d3[]}, [r7]!
    .endif
    .irp sums, \a, \b, \c, \d
        .if CODES == OFFSET
            vpaddl.s16  \sums, q1
        .else
            vmov.i32    \sums, #0
        .endif
    .endr
.endm

@ vsdot.s8 q`sums`, q`codes`, and one of q0's four lanes. The assembler takes its name only in an
@ object that is marked for ARMv8 as a whole.
.macro dot_by_lane sums, codes, lane
    .set REGISTERS, (((\sums) / 8) << 22) | (((\sums) % 8) << 13) | ((\codes) << 17)
    .inst       0xFE200D40 | REGISTERS | ((\lane % 2) << 5) | (\lane / 2)
.endm

@ Adds a step to the four vectors of sums from number `first` on.
.macro add_dots step, first
    .set LANE, 0
    .if KEEPS_INPUTS
        .set LANE, \step % 4
    .endif
    .irp vector, 0, 1, 2, 3
        dot_by_lane \first+\vector, 4+\vector, LANE
    .endr
.endm

@ q12-q15 += q8-q11, times the group's scales.
.macro add_group_dots
    .if EXPANDED
        vld1.16     {q0, q1}, [r8:128]!
    .else
        vld1.8      {q1}, [r8]!
        vmovl.s8    q0, d2
        vmovl.s8    q1, d3
    .endif
    vmovl.s16   q4, d0
    vmovl.s16   q5, d1
    vmovl.s16   q6, d2
    vmovl.s16   q7, d3
    vmla.i32    q12, q8, q4
    vmla.i32    q13, q9, q5
    vmla.i32    q14, q10, q6
    vmla.i32    q15, q11, q7
.endm

.macro step_with_dots step
    .if !GROUPED
        .if \step == 0
            start_dot_sums q12, q13, q14, q15
        .endif
        add_dots    \step, 12
        .exitm
    .endif
    .if \step % GROUP_STEPS == 0
        start_dot_sums q8, q9, q10, q11
    .endif
    add_dots    \step, 8
    .if (\step + 1) % GROUP_STEPS == 0
        add_group_dots
    .endif
.endm
