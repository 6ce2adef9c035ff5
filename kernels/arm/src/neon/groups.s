// Sums of one group of a whole panel, by one token, in an order that an in-order core does not wait
// on. Each register is loaded again right after its last use, long before its next.
//
//   x9      the lines of codes            v0, v1   two steps' inputs, repeated for every row
//   x10     the inputs                    v4-v7    the codes that meet v0
//   v2, v3  the inputs, as they lie       v16-v19  the codes that meet v1
//   v8-v15  32-bit sums, two for a row    v20-v23  a line that is still to be decoded
//   v8      or the mask of a code         v24-v31  16-bit sums, four for a row

.ifndef .Lneon_groups_are_defined
.set .Lneon_groups_are_defined, 1

.macro multiply_rows op, low, high, codes, inputs
    \op     \low\().8h, \codes\().8b, \inputs\().8b
    \op\()2 \high\().8h, \codes\().16b, \inputs\().16b
.endm

.macro multiply_line op, inputs, a, b, c, d
    multiply_rows \op, v24, v25, \a, \inputs
    multiply_rows \op, v26, v27, \b, \inputs
    multiply_rows \op, v28, v29, \c, \inputs
    multiply_rows \op, v30, v31, \d, \inputs
.endm

// Does nothing past the last of the lines.
.macro load_line line, lines, a, b, c, d
    .if \line < \lines
        ldp     \a, \b, [x9, #64 * (\line)]
        ldp     \c, \d, [x9, #64 * (\line) + 32]
    .endif
.endm

// Both of these write four registers, from the four that follow them.
.macro mask_line a, b, c, d, e, f, g, h
    and     \a\().16b, \e\().16b, v8.16b
    and     \b\().16b, \f\().16b, v8.16b
    and     \c\().16b, \g\().16b, v8.16b
    and     \d\().16b, \h\().16b, v8.16b
.endm

.macro shift_line op, bits, a, b, c, d, e, f, g, h
    \op     \a\().16b, \e\().16b, #\bits
    \op     \b\().16b, \f\().16b, #\bits
    \op     \c\().16b, \g\().16b, #\bits
    \op     \d\().16b, \h\().16b, #\bits
.endm

.macro two_nibble_steps line, first_op
    dup     v0.4s, v2.s[\line]
    dup     v1.4s, v3.s[\line]
    mask_line       v4, v5, v6, v7, v20, v21, v22, v23
    shift_line      ushr, 4, v16, v17, v18, v19, v20, v21, v22, v23
    load_line       \line + 1, 4, q20, q21, q22, q23
    multiply_line   \first_op, v0, v4, v5, v6, v7
    multiply_line   smlal, v1, v16, v17, v18, v19
.endm

// Four lines of unsigned nibbles, into the 16-bit sums.
.macro sum_nibbles
    ldp     q2, q3, [x10]
    load_line       0, 4, q20, q21, q22, q23
    two_nibble_steps 0, smull
    two_nibble_steps 1, smlal
    two_nibble_steps 2, smlal
    two_nibble_steps 3, smlal
.endm

// Three lines of six-bit codes, into the 16-bit sums. The first step's codes are in v9-v12, and the
// fourth's gather in the first line.
.macro sum_sixes
    ldr     q2, [x10]
    load_line       0, 3, q20, q21, q22, q23
    load_line       1, 3, q16, q17, q18, q19
    load_line       2, 3, q4, q5, q6, q7
    dup     v0.4s, v2.s[0]
    dup     v1.4s, v2.s[1]
    mask_line       v9, v10, v11, v12, v20, v21, v22, v23
    shift_line      sri, 2, v20, v21, v22, v23, v16, v17, v18, v19
    mask_line       v16, v17, v18, v19, v16, v17, v18, v19
    multiply_line   smull, v0, v9, v10, v11, v12
    dup     v0.4s, v2.s[2]
    shift_line      sri, 4, v20, v21, v22, v23, v4, v5, v6, v7
    mask_line       v4, v5, v6, v7, v4, v5, v6, v7
    multiply_line   smlal, v1, v16, v17, v18, v19
    dup     v1.4s, v2.s[3]
    shift_line      ushr, 2, v20, v21, v22, v23, v20, v21, v22, v23
    multiply_line   smlal, v0, v4, v5, v6, v7
    multiply_line   smlal, v1, v20, v21, v22, v23
.endm

// Gets two steps of signed bytes ready.
.macro load_bytes step
    .if \step < 8
        dup     v0.4s, v2.s[(\step) % 4]
        dup     v1.4s, v2.s[(\step) % 4 + 1]
    .endif
    load_line   \step, 8, q4, q5, q6, q7
    load_line   \step + 1, 8, q16, q17, q18, q19
    .if \step == 2
        ldr     q2, [x10, #16]
    .endif
.endm

.macro two_byte_steps step, widen
    multiply_line   smull, v0, v4, v5, v6, v7
    multiply_line   smlal, v1, v16, v17, v18, v19
    load_bytes      (\step + 2)
    \widen  v8.4s, v24.8h
    \widen  v9.4s, v25.8h
    \widen  v10.4s, v26.8h
    \widen  v11.4s, v27.8h
    \widen  v12.4s, v28.8h
    \widen  v13.4s, v29.8h
    \widen  v14.4s, v30.8h
    \widen  v15.4s, v31.8h
.endm

// Eight lines of signed bytes, into the 32-bit sums.
.macro sum_bytes
    ldr     q2, [x10]
    load_bytes      0
    two_byte_steps  0, saddlp
    two_byte_steps  2, sadalp
    two_byte_steps  4, sadalp
    two_byte_steps  6, sadalp
.endm

.endif
