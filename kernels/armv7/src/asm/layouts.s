@ The packed layouts, and how their codes are decoded. `siskin_kernels::packed` defines them.

.equ OFFSET, 0
.equ WITH_MIN, 1
.equ SIGNED, 2
.equ TABLE, 3

.equ LINE, 64
.equ STEPS, 8

@ Calls a macro for each layout, with its name and a tier's.
.macro for_each_layout emit, tier
    @                                  low plane  high  codes   largest  group  runs
    @                                  bits  at   bits          magnitude
    layout \emit, Bits1_\tier,          1,   1,   0,    OFFSET,     1,    0,    4
    layout \emit, Bits2_\tier,          2,   0,   0,    OFFSET,     2,    0,    2
    layout \emit, Ternary_\tier,        2,   0,   0,    OFFSET,     2,    0,    8
    layout \emit, Bits4_\tier,          4,   0,   0,    OFFSET,     8,    0,    1
    layout \emit, Bits4Min_\tier,       4,   0,   0,    WITH_MIN,  15,    0,    1
    layout \emit, Bits5_\tier,          4,   0,   1,    OFFSET,    16,    0,    1
    layout \emit, Bits5Min_\tier,       4,   0,   1,    WITH_MIN,  31,    0,    1
    layout \emit, Bits8_\tier,          8,   0,   0,    SIGNED,   128,    0,    1
    layout \emit, Table4_\tier,         4,   0,   0,    TABLE,    128,    0,    1
    layout \emit, Table4Bf16_\tier,     4,   0,   0,    TABLE,    128,    0,    1, bf16=1
    layout \emit, Grouped2Min_\tier,    2,   0,   0,    WITH_MIN,   3,   16,    8
    layout \emit, Grouped3_\tier,       2,   0,   1,    OFFSET,     4,   16,    8
    layout \emit, Grouped4Min_\tier,    4,   0,   0,    WITH_MIN,  15,   32,    8
    layout \emit, Grouped5Min_\tier,    4,   0,   1,    WITH_MIN,  31,   32,    8
    layout \emit, Grouped6_\tier,       6,   0,   0,    OFFSET,    32,   16,    8
    layout \emit, GroupedTable16_\tier, 4,   0,   0,    TABLE,    128,   16,    8
    layout \emit, GroupedTable32_\tier, 4,   0,   0,    TABLE,    128,   32,    8
.endm

@ Sets the symbols that describe a layout, and then calls `emit`. A group of 0 means none.
.macro layout emit, name, low_bits, low_at, high_bits, codes, magnitude, group, runs, bf16=0
    .set LOW_BITS, \low_bits
    .set LOW_AT, \low_at
    .set HIGH_BITS, \high_bits
    .set CODES, \codes
    .set RUNS, \runs
    .set BF16_SCALES, \bf16
    .set GROUPED, \group != 0

    .set GROUP_STEPS, STEPS
    .set GROUPS, 0
    .if GROUPED
        .set GROUP_STEPS, \group / 4
        .set GROUPS, RUNS * 32 / \group
    .endif

    @ The size of a block's 16-bit floats, and of its group scales and group mins.
    .set FLOAT_BYTES, 32
    .set GROUP_BYTES, 16 * GROUPS
    .if CODES == WITH_MIN
        .set FLOAT_BYTES, 2 * FLOAT_BYTES
        .set GROUP_BYTES, 2 * GROUP_BYTES
    .endif
    .set RUN_BYTES, (LOW_BITS + HIGH_BITS) * LINE

    @ A row has two 16-bit sums, and each gains two products in a step. Inputs lie within 127 of
    @ zero, so a sum has room for 256 / magnitude products. A span is that many steps of a group.
    .set SPAN, GROUP_STEPS
    .if 2 * SPAN * \magnitude > 256
        .set SPAN, 128 / \magnitude
    .endif
    .set ROW_FITS_16_BITS, 4 * SPAN * \magnitude <= 256

    @ Applying group scales after every step is cheaper with the two sums in different vectors.
    .set BY_COLUMNS, GROUPED && SPAN == 1 && !HAS_DOTPROD

    \emit \name
.endm

@ Decoding keeps to these registers:
@
@   r4     the run's codes              q0-q3  the lines that hold high bits, if any; or else
@   r5     the low plane's next line    q2     the mask of a code, and
@   r6     the high plane's             q3     the table
@   r10    the table, and its unit      q4-q7  a step's codes
@
@ A step comes out in pairs of columns: q4 and q5 are the first and the second pair of rows 0 to 7,
@ and q6 and q7 those of rows 8 to 15. BY_COLUMNS, each vector is one column of all 16 rows.
@ With the dot product, each is all four columns of four rows.

.macro load_half_line a, b, pointer
    .if HAS_DOTPROD
        vld1.8      {\a, \b}, [\pointer]!
    .else
        vld2.16     {\a, \b}, [\pointer]!
    .endif
.endm

.macro load_decoder_constants
    .if HIGH_BITS == 0 && LOW_BITS < 8
        vmov.i8     q2, #((1 << LOW_BITS) - 1) << LOW_AT
    .endif
    .if CODES == TABLE
        vld1.8      {q3}, [r10]
    .endif
.endm

@ Moves each byte's bit `from` to bit `to`.
.macro move_bits from, to, vectors:vararg
    .irp vector, \vectors
        .if (\from) > (\to)
            vshr.u8     \vector, \vector, #(\from) - (\to)
        .elseif (\from) < (\to)
            vshl.i8     \vector, \vector, #(\to) - (\from)
        .endif
    .endr
.endm

@ Decodes a step. It calls `meanwhile` once q0 is free, where a load best hides the waiting.
.macro decode_packed step, meanwhile
    .if LOW_BITS == 6
        decode_six_bits \step, \meanwhile
        .exitm
    .endif
    .set LOW_FROM, \step / LOW_BITS * LOW_BITS
    .if \step % LOW_BITS == 0
        mov         r5, r4
    .endif
    .if BY_COLUMNS
        vld4.8      {d8, d10, d12, d14}, [r5]!
        vld4.8      {d9, d11, d13, d15}, [r5]!
    .else
        load_half_line q4, q5, r5
        load_half_line q6, q7, r5
    .endif

    .if HIGH_BITS
        join_high_plane \step, \meanwhile
    .else
        \meanwhile
        move_bits   LOW_FROM, LOW_AT, q4, q6, q5, q7
        .if LOW_FROM + LOW_BITS < 8 || LOW_AT
            .irp codes, q4, q6, q5, q7
                vand        \codes, \codes, q2
            .endr
        .endif
    .endif

    .if CODES == TABLE
        .irp codes, d8, d9, d12, d13, d10, d11, d14, d15
            vtbl.8      \codes, {d6, d7}, \codes
        .endr
    .endif
.endm

@ Three steps are the low bits of three lines, and the fourth is their top bits.
.macro decode_six_bits step, meanwhile
    .if \step == 0
        mov         r5, r4
    .elseif \step % 4 == 3
        sub         r5, r5, #3 * LINE
    .endif
    load_half_line q4, q5, r5
    load_half_line q6, q7, r5
    .if \step % 4 < 3
        \meanwhile
        .irp codes, q4, q6, q5, q7
            vand        \codes, \codes, q2
        .endr
        .exitm
    .endif
    .irp kept, 2, 4
        load_half_line q0, q1, r5
        load_half_line q2, q3, r5
        vsri.8      q4, q0, #\kept
        vsri.8      q5, q1, #\kept
        vsri.8      q6, q2, #\kept
        vsri.8      q7, q3, #\kept
    .endr
    \meanwhile
    move_bits   2, 0, q4, q6, q5, q7
    load_decoder_constants
.endm

@ The two fields meet at the top of a byte and come down together, which needs no mask.
.macro join_high_plane step, meanwhile
    .set HIGH_FROM, \step / HIGH_BITS * HIGH_BITS
    .set SPARE_BITS, 8 - LOW_BITS - HIGH_BITS
    .if \step % HIGH_BITS == 0
        add         r6, r4, #LOW_BITS * LINE
    .endif
    load_half_line q0, q1, r6
    load_half_line q2, q3, r6
    move_bits   LOW_FROM, 8-LOW_BITS, q4, q5, q6, q7
    move_bits   HIGH_FROM, 8-HIGH_BITS, q0, q1, q2, q3
    vsri.8      q0, q4, #HIGH_BITS
    vsri.8      q1, q5, #HIGH_BITS
    vsri.8      q2, q6, #HIGH_BITS
    vsri.8      q3, q7, #HIGH_BITS
    vshr.u8     q4, q0, #SPARE_BITS
    \meanwhile
    vshr.u8     q5, q1, #SPARE_BITS
    vshr.u8     q6, q2, #SPARE_BITS
    vshr.u8     q7, q3, #SPARE_BITS
.endm

@ Reads a step that `expand` has decoded.
.macro decode_expanded step, meanwhile
    \meanwhile
    vld1.8      {q4, q5}, [r4:128]!
    vld1.8      {q6, q7}, [r4:128]!
.endm

@ Widens a block's scales or mins from q0-q1 into q4-q7. It may spoil q0-q1 and q8-q11.
.macro widen_scales
    .if BF16_SCALES
        widen_bf16
    .else
        widen_f16
    .endif
    .if GROUPED && CODES == TABLE
        vldr        s0, [r10, #16]
        .irp scales, q4, q5, q6, q7
            vmul.f32    \scales, \scales, d0[0]
        .endr
    .endif
.endm

.macro nothing
.endm

@ Decodes r3 blocks at r1 into r0. An expanded block has the same parts in the same order, but its
@ floats are f32, its group scales and group mins i16, and its codes bytes, a step after a step.
@
@   r9  what is left of a loop
.macro expand_kernel name
kernel expand_\name
    load_decoder_constants
1:  .rept FLOAT_BYTES / 32
        vld1.16     {q0, q1}, [r1]!
        widen_scales
        vst1.32     {q4, q5}, [r0:128]!
        vst1.32     {q6, q7}, [r0:128]!
    .endr
    .if GROUPED
        mov         r9, #GROUP_BYTES / 32
2:      vld1.8      {q0, q1}, [r1]!
        subs        r9, r9, #1
        vmovl.s8    q4, d0
        vmovl.s8    q5, d1
        vmovl.s8    q6, d2
        vmovl.s8    q7, d3
        vst1.16     {q4, q5}, [r0:128]!
        vst1.16     {q6, q7}, [r0:128]!
        bne         2b
    .endif

    mov         r4, r1
    mov         r9, #RUNS
3:  prefetch    r4, RUN_BYTES+LINE
    .irp step, 0, 1, 2, 3, 4, 5, 6, 7
        decode_packed \step, nothing
        vst1.8      {q4, q5}, [r0:128]!
        vst1.8      {q6, q7}, [r0:128]!
    .endr
    add         r4, r4, #RUN_BYTES
    subs        r9, r9, #1
    bne         3b

    mov         r1, r4
    subs        r3, r3, #1
    bne         1b
return expand_\name
.endm

@ Asks for some bytes a fixed distance ahead, since these cores' own prefetchers are weak or absent.
.macro prefetch pointer, bytes
    .set AHEAD, 512
    .rept (\bytes + LINE - 1) / LINE
        pld         [\pointer, #AHEAD]
        .set AHEAD, AHEAD + LINE
    .endr
.endm
