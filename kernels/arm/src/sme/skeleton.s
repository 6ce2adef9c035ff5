// The loops of a product on SME, which both tiers share, for every kind of operand.
//
// A vector has L lanes of 32 bits, from 4 to 64, and ZA holds four tiles of L by L. Together they are
// a square of 2L tokens by 2L rows, and each column adds one outer product to each tile in turn,
// so that none waits for the one before:
//
//                      first L rows   next L rows
//                           p2             p3
//     first L tokens  p0    za0            za1
//     next L tokens   p1    za2            za3
//
// A strip has up to 32 rows and a tile of inputs up to 32 tokens, which is one square at 512 bits.
// Shorter vectors take several squares. Predicates cut off what longer ones, or ragged ends, lack.
//
// A kind of operand plugs in `start_products`, which may set p4, and `outer_product`. A lane of
// halves has two columns, and one of bytes four. Either is counted as one.
//
// A tier plugs in the macros that move data, and may use x13, p8 to p15 and any Z register:
//
//     select_lanes              sets p0 to p3 for the square
//     load_column a, b, c, d    loads 2L inputs from x15 into a and b, and 2L weights from x16
//                               into c and d
//     load_sums left, right     loads 2L sums from x16 into slice w12 of those two tiles
//     store_sums left, right    stores them
//
//     x0   weights                        x9   tokens in the tile
//     x1   rows                           x10  the square's first token, in the tile
//     x2   the tile's inputs              x11  the square's first row
//     x3   tokens left                    w12  a slice of ZA
//     x4   the strip's first column       x14  L
//     x5   columns                        x15  cursor in the inputs
//     x6   bytes between tiles of inputs  x16  cursor in the weights, or in the sums
//     x7   the tile's sums                x17  columns or tokens left
//     x8   bytes between tokens' sums     x18  never touched: Android and Apple reserve it

// Entering and leaving streaming mode each zero every vector register and overwrite FPSR.
.macro enter_streaming
    stp     d8, d9, [sp, #-80]!
    stp     d10, d11, [sp, #16]
    stp     d12, d13, [sp, #32]
    stp     d14, d15, [sp, #48]
    mrs     x9, fpsr
    str     x9, [sp, #64]
    smstart
    save_callers_za
.endm

.macro leave_streaming
    smstop
    ldr     x9, [sp, #64]
    msr     fpsr, x9
    ldp     d14, d15, [sp, #48]
    ldp     d12, d13, [sp, #32]
    ldp     d10, d11, [sp, #16]
    ldp     d8, d9, [sp], #80
.endm

// A caller with live data in ZA points TPIDR2_EL0 at a block: a buffer's address, a 16-bit count
// of slices and six reserved bytes. Whoever wants ZA fills the buffer and clears the register,
// which tells the caller to restore it. This is the "lazy save" of Arm's calling convention.
.macro save_callers_za
    mrs     x9, tpidr2_el0
    cbz     x9, 83f
    ldp     x16, x17, [x9]
    tst     x17, #~0xFFFF
    b.eq    80f
    brk     #1                          // the convention says to abort on a block of unknown kind
80: cbz     x16, 82f
    cbz     x17, 82f
    mov     w12, #0
81: str     za[w12, 0], [x16]
    addsvl  x16, x16, #1
    add     w12, w12, #1
    cmp     w12, w17
    b.lo    81b
82: msr     tpidr2_el0, xzr
83:
.endm

// Runs load_sums or store_sums for each token of the square.
.macro each_token move
    madd    x16, x10, x8, x7
    add     x16, x16, x11, lsl #2
    sub     x17, x9, x10
    each_slice \move, 0, 1
    each_slice \move, 2, 3
91:
.endm

.macro each_slice move, left, right
    mov     w12, #0
90: \move   \left, \right
    subs    x17, x17, #1
    b.eq    91f
    add     x16, x16, x8
    add     w12, w12, #1
    cmp     w12, w14
    b.lo    90b
.endm

.macro next_column a, b, c, d
    load_column \a, \b, \c, \d
    add     x15, x15, x9, lsl #2
    add     x16, x16, #32 * 4
.endm

.macro outer_products a, b, c, d
    outer_product   za0, p0, p2, \a, \c
    outer_product   za1, p0, p3, \a, \d
    outer_product   za2, p1, p2, \b, \c
    outer_product   za3, p1, p3, \b, \d
.endm

    bti     c
    ldr     x8, [x0, #64]               // the fields of a `Strip`
    ldp     x6, x7, [x0, #48]
    ldp     x4, x5, [x0, #32]
    ldp     x2, x3, [x0, #16]
    ldp     x0, x1, [x0]
    enter_streaming
    start_products
    cntw    x14

1:  mov     x9, #32                     // each tile of inputs
    cmp     x3, x9
    csel    x9, x3, x9, lo
    mov     x10, #0
2:  mov     x11, #0                     // each 2L tokens of it

3:  select_lanes                        // each 2L rows
    zero    {za}
    cbz     x4, 4f
    each_token load_sums                // a later strip carries on from the sums so far

4:  madd    x15, x4, x9, x10
    add     x15, x2, x15, lsl #2
    add     x16, x0, x11, lsl #2
    lsr     x17, x5, #2
    cbz     x17, 6f
5:  next_column     z0, z1, z2, z3      // four columns at a time
    next_column     z4, z5, z6, z7
    next_column     z8, z9, z10, z11
    next_column     z12, z13, z14, z15
    outer_products  z0, z1, z2, z3
    outer_products  z4, z5, z6, z7
    outer_products  z8, z9, z10, z11
    outer_products  z12, z13, z14, z15
    subs    x17, x17, #1
    b.ne    5b
6:  ands    x17, x5, #3
    b.eq    8f
7:  next_column     z0, z1, z2, z3      // the rest
    outer_products  z0, z1, z2, z3
    subs    x17, x17, #1
    b.ne    7b
8:  each_token store_sums

    add     x11, x11, x14, lsl #1
    cmp     x11, x1
    b.lo    3b
    add     x10, x10, x14, lsl #1
    cmp     x10, x9
    b.lo    2b
    add     x2, x2, x6
    madd    x7, x8, x9, x7
    subs    x3, x3, x9
    b.ne    1b

    leave_streaming
    ret

// Macros and extensions outlive a function, and the other tier may be assembled next.
.irp name, enter_streaming, leave_streaming, save_callers_za, each_token, each_slice, next_column, outer_products, start_products, outer_product, select_lanes, load_column, load_sums, store_sums
    .purgem \name
.endr
.arch_extension nosme2
.arch_extension nosme
