//! The ways in which kernels borrow memory.

use std::marker::PhantomData;
use std::ops::Range;

/// Equally long rows, a fixed distance apart.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    start: *const f32,
    count: usize,
    columns: usize,
    stride: usize,
    borrow: PhantomData<&'a [f32]>,
}

impl<'a> Rows<'a> {
    /// `count` rows of `columns` values, which start every `stride` values.
    pub fn new(values: &'a [f32], count: usize, columns: usize, stride: usize) -> Self {
        let last = count.saturating_sub(1).checked_mul(stride);
        let end = last.and_then(|last| last.checked_add(columns));
        assert!(count == 0 || end.is_some_and(|end| end <= values.len()), "rows out of bounds");
        Self { start: values.as_ptr(), count, columns, stride, borrow: PhantomData }
    }

    /// The number of rows.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The length of a row.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The distance from one row to the next.
    #[inline]
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// The start of the first row, from which every row may be read.
    #[inline]
    pub fn as_ptr(&self) -> *const f32 {
        self.start
    }

    /// One row.
    #[inline]
    pub fn row(&self, index: usize) -> &'a [f32] {
        assert!(index < self.count);
        // SAFETY: `new` checked that every row lies within the borrowed slice.
        unsafe { std::slice::from_raw_parts(self.start.add(index * self.stride), self.columns) }
    }

    /// Up to `count` rows, from `first` on.
    #[inline]
    pub fn window(&self, first: usize, count: usize) -> Self {
        assert!(first < self.count);
        let start = self.start.wrapping_add(first * self.stride);
        Self { start, count: count.min(self.count - first), ..*self }
    }

    /// Up to `count` of the columns, from `first` on.
    pub fn column_window(&self, first: usize, count: usize) -> Self {
        assert!(first < self.columns);
        Self {
            start: self.start.wrapping_add(first),
            columns: count.min(self.columns - first),
            ..*self
        }
    }
}

/// An input and an output of the same length, which may be the same memory.
pub struct InOut<'a> {
    input: *const f32,
    output: *mut f32,
    len: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

impl<'a> InOut<'a> {
    /// Reads one slice and writes another.
    #[inline]
    pub fn new(input: &'a [f32], output: &'a mut [f32]) -> Self {
        assert_eq!(input.len(), output.len());
        let len = input.len();
        Self { input: input.as_ptr(), output: output.as_mut_ptr(), len, borrow: PhantomData }
    }

    /// Overwrites each value with its result.
    #[inline]
    pub fn in_place(values: &'a mut [f32]) -> Self {
        let (output, len) = (values.as_mut_ptr(), values.len());
        Self { input: output, output, len, borrow: PhantomData }
    }

    /// The values to read.
    #[inline]
    pub fn input(&self) -> &[f32] {
        // SAFETY: it came from a slice of this length, and `&self` keeps writers away.
        unsafe { std::slice::from_raw_parts(self.input, self.len) }
    }

    /// The values to write.
    #[inline]
    pub fn output(&mut self) -> &mut [f32] {
        // SAFETY: it came from a mutable slice of this length, and `&mut self` keeps readers away.
        unsafe { std::slice::from_raw_parts_mut(self.output, self.len) }
    }

    /// A shorter borrow of the same memory.
    #[inline]
    pub fn reborrow(&mut self) -> InOut<'_> {
        InOut { ..*self }
    }

    /// The same part of the input and of the output.
    #[inline]
    pub fn part(&mut self, range: Range<usize>) -> InOut<'_> {
        assert!(range.start <= range.end && range.end <= self.len);
        let (input, output) =
            (self.input.wrapping_add(range.start), self.output.wrapping_add(range.start));
        InOut { input, output, len: range.len(), borrow: PhantomData }
    }

    /// Copies the input to the output.
    #[inline]
    pub fn pass_on(&mut self) {
        if !std::ptr::eq(self.input, self.output) {
            // SAFETY: both came from slices of this length, and a mutable slice overlaps no other.
            unsafe { self.output.copy_from_nonoverlapping(self.input, self.len) };
        }
    }

    /// The input, the output and their length. The two are the same or do not overlap.
    #[inline]
    pub fn raw(&mut self) -> (*const f32, *mut f32, usize) {
        (self.input, self.output, self.len)
    }
}
