//! What only the assembly can get wrong: the calling convention, and its own conversions of f16.

use std::ffi::{CStr, c_char, c_void};

use half::f16;
use siskin_kernels::Features;

use super::{Entry, UNUSED, kernel};

#[repr(C)]
struct Listed {
    entry: Entry,
    name: *const c_char,
}

/// r4 to r11, and then d8 to d15.
type Registers = [u32; 8 + 16];

unsafe extern "C" {
    static siskin_kernel_list: [Listed; 0];
    static siskin_kernel_list_end: [Listed; 0];
    fn siskin_neon_watched_call(entry: Entry, arguments: &[*mut c_void; 5], _: &mut Registers);
}

/// Enough for any kernel's largest count here: five expanded blocks.
#[repr(C, align(64))]
struct Zeros([u8; 32 << 10]);

/// Which words of [`Registers`] a kernel changes. All kernels accept zeros as data and as options.
fn spoiled_words(entry: Entry, count: usize) -> Vec<usize> {
    let mut buffers = [(); 4].map(|()| Box::new(Zeros([0; _])));
    let [results, first, second, options] =
        buffers.each_mut().map(|buffer| buffer.0.as_mut_ptr().cast());
    let arguments = [results, first, second, std::ptr::without_provenance_mut(count), options];
    let before: Registers = std::array::from_fn(|word| 0xA5C3_0F01 + 0x0101 * word as u32);
    let mut after = before;
    // SAFETY: the tests have checked the CPU, and each buffer is larger than the kernel needs.
    unsafe { siskin_neon_watched_call(entry, &arguments, &mut after) };
    (0..before.len()).filter(|&word| before[word] != after[word]).collect()
}

fn cpu_has(features: Features, what: &str) -> bool {
    let has = Features::detect().contains(features);
    if !has {
        println!("skipped: this CPU cannot run {what}");
    }
    has
}

/// The assembler lists each kernel as it defines it, so none can be left out.
#[test]
fn every_kernel_keeps_the_callee_saved_registers() {
    let (start, end) = (&raw const siskin_kernel_list, &raw const siskin_kernel_list_end);
    let len = (end.addr() - start.addr()) / size_of::<Listed>();
    assert!(len > 8 * 17, "each layout alone has eight kernels");
    // SAFETY: `list_kernel` wrote whole records between the two symbols.
    for listed in unsafe { std::slice::from_raw_parts(start.cast::<Listed>(), len) } {
        // SAFETY: it wrote each name with a NUL.
        let name = unsafe { CStr::from_ptr(listed.name) }.to_str().unwrap();
        let tier = match name.rsplit('_').next() {
            Some("dotprod") => crate::DOTPROD,
            Some("vfpv4") => crate::VFPV4,
            _ => crate::NEON,
        };
        if cpu_has(tier.needs, name) {
            // These counts take every loop.
            for count in [1, 4, 5] {
                assert_eq!(spoiled_words(listed.entry, count), [], "{name}, with {count}");
            }
        }
    }
}

#[test]
fn a_careless_kernel_is_caught() {
    if cpu_has(crate::NEON.needs, "NEON") {
        assert_eq!(spoiled_words(kernel!("careless").0, 1), [3, 22, 23]);
    }
}

#[test]
fn every_f16_widens_exactly_without_vfpv4() {
    if !cpu_has(crate::NEON.needs, "NEON") {
        return;
    }
    let halves: Vec<u16> = (0..=u16::MAX).collect();
    let mut floats = vec![0f32; halves.len()];
    let operands = (halves.as_ptr(), UNUSED);
    // SAFETY: the CPU has NEON, and both vectors have this many columns of 16.
    unsafe {
        kernel!("widen_f16_base").call(floats.as_mut_ptr(), operands, halves.len() / 16, UNUSED);
    }
    for (half, got) in halves.into_iter().map(f16::from_bits).zip(floats) {
        let exact = got.to_bits() == half.to_f32().to_bits();
        assert!(exact || got.is_nan() && half.is_nan(), "{half} became {got}");
    }
}

#[test]
fn every_tie_and_its_neighbours_narrow_to_the_nearest_without_vfpv4() {
    if !cpu_has(crate::NEON.needs, "NEON") {
        return;
    }
    let value = |bits: u16| f16::from_bits(bits).to_f32();
    let around = |bits: u16| {
        let tie = (value(bits) + value(bits.wrapping_add(1))) / 2.0;
        [value(bits), tie.next_down(), tie, tie.next_up()]
    };
    let floats: Vec<f32> = (0..=u16::MAX).flat_map(around).collect();
    let mut halves = vec![f16::ZERO; floats.len()];
    let operands = (floats.as_ptr(), UNUSED);
    // SAFETY: the CPU has NEON, and both vectors have this many fours.
    unsafe { kernel!("narrow_base").call(halves.as_mut_ptr(), operands, floats.len() / 4, UNUSED) };
    for (float, got) in floats.into_iter().zip(halves) {
        let nearest = f16::from_f32(float.clamp(f16::MIN.to_f32(), f16::MAX.to_f32()));
        let exact = got.to_bits() == nearest.to_bits();
        assert!(exact || got.is_nan() && float.is_nan(), "{float} became {got}");
    }
}
