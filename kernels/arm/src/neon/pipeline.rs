//! Keeping loads a step ahead of their use.
//!
//! The small cores (Cortex-A55, A510) issue in order, and wait four cycles for a vector that
//! has just been loaded. LLVM puts each load right before its use, unless something with a side
//! effect lies between: so the assembly for `sdot` and `smmla` is not marked `pure`.

use siskin_kernels::unroll;

/// Calls `work(index, load(index))` for each index below `count`, which is 8 at most.
#[inline(always)]
pub(crate) fn pipeline<X: Copy>(
    count: usize,
    load: impl Fn(usize) -> X,
    mut work: impl FnMut(usize, X),
) {
    let mut next = load(0);
    unroll!(for index in [0, 1, 2, 3, 4, 5, 6, 7] {
        if index < count {
            let loaded = next;
            next = load((index + 1).min(count - 1));
            work(index, loaded);
        }
    });
    let _ = next;
}

/// `std::array::from_fn`, which is not sure to be inlined.
#[inline(always)]
pub(crate) fn array<X: Copy, const N: usize>(element: impl Fn(usize) -> X) -> [X; N] {
    let mut array = [element(0); N];
    for (index, slot) in array.iter_mut().enumerate().skip(1) {
        *slot = element(index);
    }
    array
}
