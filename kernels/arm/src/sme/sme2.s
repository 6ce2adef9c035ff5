// How the `sme2` tier moves data for skeleton.s: two vectors at a time, under counted predicates.
//
//     pn8  the tokens that exist, of 2L       p0, p1  the same as masks, for outer products
//     pn9  the rows that exist, of 2L         p2, p3  the same as masks
//     w13  a slice of ZA, seen as bytes       z0, z1  one token's sums
//
// Slice s of tile t is slice 4s + t of ZA seen as one tile of bytes. A token's sums are in two
// neighbouring tiles, so there they are two neighbouring slices, which one instruction moves.

.arch_extension sme2

.macro select_lanes
    whilelo pn8.s, x10, x9, vlx2
    whilelo pn9.s, x11, x1, vlx2
    pext    {p0.s, p1.s}, pn8[0]
    pext    {p2.s, p3.s}, pn9[0]
.endm

.macro load_column a, b, c, d
    ld1w    {\a\().s, \b\().s}, pn8/z, [x15]
    ld1w    {\c\().s, \d\().s}, pn9/z, [x16]
.endm

.macro load_sums left, right
    lsl     w13, w12, #2
    ld1w    {z0.s, z1.s}, pn9/z, [x16]
    mova    za0h.b[w13, \left:\right], {z0.b, z1.b}
.endm

.macro store_sums left, right
    lsl     w13, w12, #2
    mova    {z0.b, z1.b}, za0h.b[w13, \left:\right]
    st1w    {z0.s, z1.s}, pn9, [x16]
.endm
