// How the `sme` tier moves data for skeleton.s: a vector at a time, straight to and from ZA.
//
//     p0, p1  the tokens that exist, of the first L and the next     x13  scratch
//     p2, p3  the same for rows                                      x14  L

.arch_extension nosme2                  // so that an SME2 instruction fails to assemble
.arch_extension sme

.macro select_lanes
    add     x13, x10, x14
    whilelo p0.s, x10, x9
    whilelo p1.s, x13, x9
    add     x13, x11, x14
    whilelo p2.s, x11, x1
    whilelo p3.s, x13, x1
.endm

.macro load_column a, b, c, d
    ld1w    {\a\().s}, p0/z, [x15]
    ld1w    {\b\().s}, p1/z, [x15, #1, mul vl]
    ld1w    {\c\().s}, p2/z, [x16]
    ld1w    {\d\().s}, p3/z, [x16, #1, mul vl]
.endm

.macro load_sums left, right
    ld1w    {za\left\()h.s[w12, 0]}, p2/z, [x16]
    ld1w    {za\right\()h.s[w12, 0]}, p3/z, [x16, x14, lsl #2]
.endm

.macro store_sums left, right
    st1w    {za\left\()h.s[w12, 0]}, p2, [x16]
    st1w    {za\right\()h.s[w12, 0]}, p3, [x16, x14, lsl #2]
.endm
