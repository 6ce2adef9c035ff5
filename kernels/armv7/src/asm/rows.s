@ Rotation and recurrences.

@ Both rotations turn r3 times four pairs of a head, as x * cos + partner * sin.
@
@   r0, r6  the results                 q0, q1    the values
@   r1, r7  the values                  q2, q3    the cosines
@   r2      the cosines                 q8, q9    the sines
@   r4      the sines                   q10, q11  the partners, if they are adjacent
@
@ Options: the bytes from the cosines to the sines, and from a head's first half to its second.

kernel rotate_adjacent
    ldr         r4, [r10]
    add         r4, r2, r4
1:  vld1.32     {q0, q1}, [r1]!
    vld1.32     {q2, q3}, [r2]!
    vld1.32     {q8, q9}, [r4]!
    vrev64.32   q10, q0
    vrev64.32   q11, q1
    vmul.f32    q0, q0, q2
    vmul.f32    q1, q1, q3
    vmla.f32    q0, q10, q8
    vmla.f32    q1, q11, q9
    subs        r3, r3, #1
    vst1.32     {q0, q1}, [r0]!
    bne         1b
return rotate_adjacent

@ A pair's values share their cosine, and their sines differ only in sign.
kernel rotate_halves
    ldm         r10, {r4, r5}
    add         r4, r2, r4
    add         r6, r0, r5
    add         r7, r1, r5
1:  vld1.32     {q2}, [r2]!
    vld1.32     {q0}, [r1]!
    vld1.32     {q1}, [r7]!
    vld1.32     {q8}, [r4]!
    vmul.f32    q10, q0, q2
    vmul.f32    q11, q1, q2
    vmla.f32    q10, q1, q8
    vmls.f32    q11, q0, q8
    subs        r3, r3, #1
    vst1.32     {q10}, [r0]!
    vst1.32     {q11}, [r6]!
    bne         1b
return rotate_halves

@ The delta rule on 16 columns of a state of r3 rows. Columns never mix, so two walks down the
@ state do it all: one to recall the key, one to write the correction and read the query. The
@ selective scan takes only the second, and its correction is the value.
@
@   r0, r5  the state's next row        d0       the decay and the strength
@   r1, r6  the key                     d2, d3   a row's key and query
@   r2      the query                   q4-q7    a row
@   r3, r7  the rows that are left      q8-q11   the correction
@   r4      the bytes between rows      q12-q15  what the key recalls, and then the answer
@
@ Options: the bytes between rows, the decay, the strength, and 16 values, which become the answer.

.macro each_quarter op, a, b, c, d, first, second, third, fourth, scalar
    \op\().f32  \a, \first, \scalar
    \op\().f32  \b, \second, \scalar
    \op\().f32  \c, \third, \scalar
    \op\().f32  \d, \fourth, \scalar
.endm

.macro clear_answer
    .irp sums, q12, q13, q14, q15
        vmov.i32    \sums, #0
    .endr
.endm

.macro write_and_read
    clear_answer
    each_quarter vmul, q8, q9, q10, q11, q8, q9, q10, q11, d0[1]

2:  vldm        r0, {q4-q7}
    vld1.32     {d2[]}, [r1]!
    vld1.32     {d3[]}, [r2]!
    subs        r3, r3, #1
    each_quarter vmul, q4, q5, q6, q7, q4, q5, q6, q7, d0[0]
    each_quarter vmla, q4, q5, q6, q7, q8, q9, q10, q11, d2[0]
    each_quarter vmla, q12, q13, q14, q15, q4, q5, q6, q7, d3[0]
    vstm        r0, {q4-q7}
    add         r0, r0, r4
    bne         2b
    vstm        r10, {q12-q15}
.endm

kernel delta_rule
    ldr         r4, [r10], #4
    vld1.32     {d0}, [r10]!
    mov         r5, r0
    mov         r6, r1
    mov         r7, r3
    clear_answer
1:  vld1.32     {d2[]}, [r6]!
    vldm        r5, {q4-q7}
    add         r5, r5, r4
    subs        r7, r7, #1
    each_quarter vmla, q12, q13, q14, q15, q4, q5, q6, q7, d2[0]
    bne         1b

    vldm        r10, {q8-q11}
    each_quarter vmls, q8, q9, q10, q11, q12, q13, q14, q15, d0[0]
    write_and_read
return delta_rule

kernel selective_scan
    ldr         r4, [r10], #4
    vld1.32     {d0}, [r10]!
    vldm        r10, {q8-q11}
    write_and_read
return selective_scan
