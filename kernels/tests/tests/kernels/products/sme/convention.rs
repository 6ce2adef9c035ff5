//! The kernels as a caller sees them. They are called from assembly, since Rust in between would
//! save registers for them, and hide their faults.

use std::arch::{asm, naked_asm};

use siskin_kernels::Features;
use siskin_kernels_arm::sme::kernel::{Kernel, SIDE, Strip, floats_sme, floats_sme2};

use super::at_each_length;

fn kernels() -> Vec<Kernel> {
    let all: [(Features, Kernel); 2] = [(Features::SME, floats_sme), (Features::SME2, floats_sme2)];
    let runs = |&(needs, _): &(Features, Kernel)| {
        let runs = Features::detect().contains(needs);
        if !runs {
            println!("skipped: this CPU lacks {}", needs.names()[0]);
        }
        runs
    };
    all.into_iter().filter(runs).map(|(_, kernel)| kernel).collect()
}

/// Has `call` multiply a small second strip, which takes every path of a kernel, and checks the sums.
fn with_strip(call: impl FnOnce(&Strip)) {
    let (weights, inputs) = ([[2.0f32; SIDE]; 5], [[3.0f32; SIDE]; 6]);
    let mut out = [[1.0f32; SIDE]; SIDE];
    call(&Strip {
        weights: weights.as_ptr().cast(),
        rows: SIDE,
        inputs: inputs.as_ptr().cast(),
        tokens: SIDE,
        first_column: 1,
        columns: weights.len(),
        tile_bytes: size_of_val(&inputs),
        out: out.as_mut_ptr().cast(),
        out_stride_bytes: size_of_val(&out[0]),
    });
    assert_eq!(out, [[31.0; SIDE]; SIDE]);
}

/// x18 to x29, d8 to d15, FPSR and FPCR.
type Registers = [u64; 22];

/// Calls a kernel with these values in the registers that it must keep, and reads them back.
#[unsafe(naked)]
unsafe extern "C" fn call_with(strip: &Strip, kernel: Kernel, registers: &mut Registers) {
    naked_asm!(
        r"
        .macro kept_registers op, at
            mov     x9, \at
            .irp register, x18, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, d8, d9, d10, d11, d12, d13, d14, d15
                \op \register, [x9], #8
            .endr
            .irp register, fpsr, fpcr
                .ifc \op, ldr
                    ldr x10, [x9], #8
                    msr \register, x10
                .else
                    mrs x10, \register
                    str x10, [x9], #8
                .endif
            .endr
        .endm

        sub     sp, sp, #192
        stp     x2, x30, [sp, #176]
        kept_registers str, sp
        kept_registers ldr, x2
        blr     x1
        ldp     x2, x30, [sp, #176]
        kept_registers str, x2
        kept_registers ldr, sp
        add     sp, sp, #192
        ret
        .purgem kept_registers
        "
    )
}

#[test]
fn kernels_keep_the_registers_that_they_must() {
    const FPSR_DIVIDED_BY_ZERO: u64 = 1 << 1;
    const FPCR_FLUSH_TO_ZERO: u64 = 1 << 24;
    let mut before: Registers = std::array::from_fn(|at| 0x0101_0101_0101_0101 * (at as u64 + 1));
    before[20..].copy_from_slice(&[FPSR_DIVIDED_BY_ZERO, FPCR_FLUSH_TO_ZERO]);
    for kernel in kernels() {
        at_each_length(|_| {
            let mut after = before;
            // SAFETY: the CPU runs this kernel, and the strip is whole.
            with_strip(|strip| unsafe { call_with(strip, kernel, &mut after) });
            assert_eq!(after, before);
        });
    }
}

/// What TPIDR2_EL0 points at while a caller's ZA is live.
#[repr(C, align(16))]
struct SaveBlock {
    buffer: *mut u8,
    /// A 16-bit count, and six reserved bytes.
    slices: usize,
}

/// Fills ZA, calls a kernel as a compiler does with ZA live, and gives SVCR and TPIDR2_EL0.
unsafe fn call_with_live_za(
    strip: &Strip,
    kernel: Kernel,
    za: &[u8],
    block: &SaveBlock,
) -> (u64, u64) {
    let (modes, pending);
    // SAFETY: the caller vouches for the kernel, and for the sizes of `za` and of the buffer.
    unsafe {
        asm!(
            ".arch_extension sme",
            "smstart za",
            "rdsvl   x4, #1",
            "mov     w12, #0",
            "2: ldr  za[w12, 0], [x2]",
            "add     x2, x2, x4",
            "add     w12, w12, #1",
            "cmp     w12, w4",
            "b.lo    2b",
            "msr     tpidr2_el0, x3",
            "blr     x1",
            "mrs     x0, svcr",
            "mrs     x1, tpidr2_el0",
            "msr     tpidr2_el0, xzr",
            "smstop",
            ".arch_extension nosme",
            inout("x0") strip => modes,
            inout("x1") kernel => pending,
            in("x2") za.as_ptr(),
            in("x3") block,
            clobber_abi("C"),
        );
    }
    (modes, pending)
}

#[test]
fn kernels_save_a_callers_live_za() {
    for kernel in kernels() {
        at_each_length(|bytes| {
            let za: Vec<u8> = (0..bytes * bytes).map(|at| (at % 251 + 1) as u8).collect();
            for (slices, has_buffer) in [(bytes, true), (3, true), (0, true), (bytes, false)] {
                let mut saved = vec![0; za.len()];
                let buffer = if has_buffer { saved.as_mut_ptr() } else { std::ptr::null_mut() };
                let block = SaveBlock { buffer, slices };
                with_strip(|strip| {
                    // SAFETY: the CPU runs this kernel, and both buffers are as large as ZA.
                    let state = unsafe { call_with_live_za(strip, kernel, &za, &block) };
                    assert_eq!(state, (0, 0), "SME is off, and the caller is told to restore");
                });
                let (filled, rest) = saved.split_at(if has_buffer { slices * bytes } else { 0 });
                assert!(za.starts_with(filled) && rest.iter().all(|&byte| byte == 0));
            }
        });
    }
}

/// The signal, if any, that ends a child process which runs a kernel.
fn signal_from(kernel: Kernel) -> Option<libc::c_int> {
    let mut status = 0;
    // SAFETY: the child takes no lock, and works on its own copy of the memory.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            with_strip(|strip| {
                kernel(strip);
                libc::_exit(0);
            });
        }
        assert!(child > 0 && libc::waitpid(child, &mut status, 0) == child);
    }
    libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status))
}

/// Otherwise, passing on such a CPU would not show that the `sme` tier keeps clear of SME2.
#[test]
fn a_cpu_without_sme2_traps_the_sme2_kernel() {
    let features = Features::detect();
    if !features.contains(Features::SME) || features.contains(Features::SME2) {
        return println!("skipped: this needs a CPU with SME and without SME2");
    }
    assert_eq!(signal_from(floats_sme), None);
    assert_eq!(signal_from(floats_sme2), Some(libc::SIGILL));
}
