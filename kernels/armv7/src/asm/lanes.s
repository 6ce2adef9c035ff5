@ A small language for formulas on eight floats at a time, and the loops that apply them.
@
@ A variable is two vectors, so that each instruction has a twin to hide its latency.
@
@   x        q4-q5    the first operand, and the result       r0   the results
@   y        q6-q7    the second operand                      r1   the first operands
@   a, b, c  q8-q13   working values                          r2   the second operands
@   t        q14-q15  a working value that any macro spoils   r3   the eights that are left
@   p, q     q2, q3   the two parameters                      r4   the formula's constants
@            q0, q1   this constant, and the next             r5   the step of r2
@                                                             r12  the next constant
@
@ Options: the step of r2, which is 0 to use the same eight again, and then p and q.

.macro variable name, low, high
    \name\()_low .req \low
    \name\()_high .req \high
.endm

variable x, q4, q5
variable y, q6, q7
variable a, q8, q9
variable b, q10, q11
variable c, q12, q13
variable t, q14, q15
variable p, q2, q2
variable q, q3, q3
variable even_constant, q0, q0
variable odd_constant, q1, q1

@ An instruction on two or three variables.
.macro do op, result, first, second
    .irp half, low, high
        .ifb \second
            \op \result\()_\half, \first\()_\half
        .else
            \op \result\()_\half, \first\()_\half, \second\()_\half
        .endif
    .endr
.endm

@ An instruction whose last operand is an immediate.
.macro do_immediate op, result, first, immediate
    \op \result\()_low, \first\()_low, #\immediate
    \op \result\()_high, \first\()_high, #\immediate
.endm

@ An instruction whose last operand is a constant: a `float`, or a `word` of bits.
@ Constants are stored in the order of their use, and each is loaded while the last is used.
.macro with op, result, first, value, kind=float
    .pushsection .rodata.siskin_armv7, "a", %progbits
    .\kind \value
    .popsection
    .if CONSTANTS % 2
        vld1.32     {d0[], d1[]}, [r12]!
        do          \op, \result, \first, odd_constant
    .else
        vld1.32     {d2[], d3[]}, [r12]!
        do          \op, \result, \first, even_constant
    .endif
    .set CONSTANTS, CONSTANTS + 1
.endm

.macro load_options
    ldr         r5, [r10], #4
    vld1.32     {d4[], d5[]}, [r10]!
    vld1.32     {d6[], d7[]}, [r10]
.endm

@ Starts a kernel that applies the lines up to `end_map` to r3 eights of one operand or two.
.macro map name, operands=1, constants=1
kernel \name
    load_options
    .if \constants
        .pushsection .rodata.siskin_armv7, "a", %progbits
        .p2align 2
.Lsiskin_constants_\name:
        .popsection
        movw        r4, #:lower16:.Lsiskin_constants_\name - (2f + 8)
        movt        r4, #:upper16:.Lsiskin_constants_\name - (2f + 8)
2:      add         r4, pc, r4
        .set CONSTANTS, 0
    .endif
1:  vld1.32     {q4, q5}, [r1]!
    .if \operands == 2
        vld1.32     {q6, q7}, [r2], r5
    .endif
    .if \constants
        mov         r12, r4
        vld1.32     {d0[], d1[]}, [r12]!
    .endif
    subs        r3, r3, #1
.endm

.macro end_map name
    vst1.32     {q4, q5}, [r0]!
    bne         1b
return \name
    .pushsection .rodata.siskin_armv7, "a", %progbits
    .word 0                                 @ what the last constant's use loads
    .popsection
.endm

@ A kernel whose formula is one line.
.macro map_of name, operands, constants, formula:vararg
    map         \name, \operands, \constants
    \formula
    end_map     \name
.endm

@ A kernel that folds r3 eights into one float at r0. `step` takes x into a, which starts as
@ `start`, and `join` names the instruction that joins two lanes.
.macro fold name, start, join, step:vararg
kernel \name
    load_options
    splat       a_low, \start
    vmov        a_high, a_low
1:  vld1.32     {q4, q5}, [r1]!
    subs        r3, r3, #1
    \step
    bne         1b
    v\join\().f32 q8, q8, q9
    vp\join\().f32 d16, d16, d17
    vp\join\().f32 d16, d16, d16
    vst1.32     {d16[0]}, [r0]
return \name
.endm
