@ What every kernel shares: one calling convention, and the conversions of 16-bit floats.
@
@ Every kernel is ARM code with the same five arguments, all pointers or integers, so that ARM and
@ Thumb, hard-float and soft-float callers agree. Between `kernel` and `return` they are in:
@
@   r0  where the results go        r3   a count, never 0
@   r1  the first operand           r10  the kernel's options
@   r2  the second operand
@
@ Every register but sp is the kernel's to use.

.macro kernel name
    .globl      siskin_neon_\name
    .hidden     siskin_neon_\name
    .type       siskin_neon_\name, %function
    .p2align    4
siskin_neon_\name:
    .if LISTS_KERNELS
        list_kernel siskin_neon_\name
    .endif
    push        {r4-r11, lr}
    vpush       {d8-d15}
    ldr         r10, [sp, #9 * 4 + 8 * 8]
.endm

.macro return name
    vpop        {d8-d15}
    pop         {r4-r11, pc}
    .size       siskin_neon_\name, . - siskin_neon_\name
.endm

@ Widens the sixteen bf16 in q0-q1 into q4-q7.
.macro widen_bf16
    vshll.i16   q4, d0, #16
    vshll.i16   q5, d1, #16
    vshll.i16   q6, d2, #16
    vshll.i16   q7, d3, #16
.endm

@ Widens the sixteen f16 in q0-q1 into q4-q7. Without VFPv4 it spoils q0-q1 and q8-q11.
@
@ NEON flushes subnormals, so the usual shift and multiply would lose small scales. Instead, the
@ top three bits of the exponent are set, which gives b = |x| 2^112 for a normal x, and keeps an
@ infinity or a NaN. A subnormal x gains a leading 1 that it should not have: there the right
@ number is 2 (b - 2^97), which is below b for no other x.
.macro widen_f16
    .if HAS_VFPV4
        vcvt.f32.f16 q4, d0
        vcvt.f32.f16 q5, d1
        vcvt.f32.f16 q6, d2
        vcvt.f32.f16 q7, d3
    .else
        vmov.i16    q8, #0x8000
        vmov.i32    q11, #0x70000000        @ 2^97
        vshll.u16   q4, d0, #13
        vshll.u16   q5, d1, #13
        vshll.u16   q6, d2, #13
        vshll.u16   q7, d3, #13
        .irp halves, q0, q1                 @ plus or minus 2^-112, as bf16
            vand        \halves, \halves, q8
        .endr
        .irp b, q4, q5, q6, q7
            vorr        \b, \b, q11
        .endr
        vsub.f32    q8, q4, q11
        vsub.f32    q9, q5, q11
        vsub.f32    q10, q6, q11
        vsub.f32    q11, q7, q11
        .irp bits, 0x0700, 0x0080
            vorr.i16    q0, #\bits
            vorr.i16    q1, #\bits
        .endr
        .irp half, q8, q9, q10, q11
            vadd.f32    \half, \half, \half
        .endr
        vmin.f32    q8, q8, q4
        vmin.f32    q9, q9, q5
        vmin.f32    q10, q10, q6
        vmin.f32    q11, q11, q7
        widen_bf16
        vmul.f32    q4, q4, q8
        vmul.f32    q5, q5, q9
        vmul.f32    q6, q6, q10
        vmul.f32    q7, q7, q11
    .endif
.endm
