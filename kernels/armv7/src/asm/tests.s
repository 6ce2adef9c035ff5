@ For tests: a list of every kernel, and a caller that watches the registers that they must keep.

.macro test_symbol name
    .globl      \name
    .hidden     \name
\name:
.endm

@ The list is subsection 0, and its end subsection 1. Each record is a kernel's address and name.
.pushsection .data.siskin_kernel_list, "aw", %progbits
    .p2align    2
test_symbol siskin_kernel_list
    .subsection 1
test_symbol siskin_kernel_list_end
.popsection

.macro list_kernel name
    .pushsection .rodata.siskin_kernel_names, "a", %progbits
9:  .asciz      "\name"
    .popsection
    .pushsection .data.siskin_kernel_list, "aw", %progbits
    .word       \name, 9b
    .popsection
.endm

@ Calls the kernel r0 with the five arguments at r1. It loads r4-r11 and d8-d15 from r2 before
@ the call, and stores them there after it. It is Thumb code, as Android's callers are.
    .thumb
    .p2align    2
    .type       siskin_neon_watched_call, %function
test_symbol siskin_neon_watched_call
    push        {r4-r12, lr}
    vpush       {d8-d15}
    mov         r12, r0
    ldr         r0, [r1, #16]
    push        {r0, r2}
    ldm         r2!, {r4-r11}
    vldm        r2, {d8-d15}
    ldm         r1, {r0-r3}
    blx         r12
    pop         {r0, r2}
    stm         r2!, {r4-r11}
    vstm        r2, {d8-d15}
    vpop        {d8-d15}
    pop         {r4-r12, pc}
    .arm

@ Breaks the convention, to show that the watching works.
    .p2align    2
    .type       siskin_neon_careless, %function
test_symbol siskin_neon_careless
    mov         r7, #0
    vmov.i32    d15, #0
    bx          lr
