//! Where everything lies in a packed block.
//!
//! A packed block holds one block of each of a panel's 16 rows:
//!
//! | Part | Size | Present |
//! |---|---|---|
//! | scales | 16 rows × 16 bits | always |
//! | mins | 16 rows × f16 | with [`Codes::WithMin`] |
//! | group scales | groups × 16 rows × i8 | with [`Scales::Grouped`] |
//! | group mins | groups × 16 rows × i8 | with both |
//! | codes | runs × bits × one line | always |
//!
//! A *line* is 64 bytes: four for each row. A kernel takes a run of 32 weights in eight *steps* of
//! four, so that a 32-bit lane is always one row, and no sum ever crosses lanes. Codes are cut into
//! *planes* of 1, 2, 4 or 8 bits. A plane of `b` bits has `b` lines, and step `s` is in line `s % b`
//! of it, at bit `b * (s / b)` of each byte.
//!
//! Six bits are a plane of their own, since most files have a large matrix of them. Each three
//! lines hold three steps, and [a fourth](Layout::is_scattered) in the two bits that those leave.

use super::PANEL_ROWS;
use crate::format::RUN_LEN;

/// The size of a line.
pub const LINE_BYTES: usize = 4 * PANEL_ROWS;

/// The number of steps in a run.
pub const STEPS: usize = RUN_LEN / 4;

/// The shape of a packed block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The planes that make up a code, in the order of their lines.
    pub planes: &'static [Plane],
    /// What a code means.
    pub codes: Codes,
    /// What multiplies it.
    pub scales: Scales,
    /// The number of runs in a block.
    pub runs: usize,
}

/// Some of the bits of every code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plane {
    /// How many: 1, 2, 4, 6 or 8.
    pub bits: usize,
    /// The place of the lowest in the code.
    pub at: usize,
}

/// What a code means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codes {
    /// An unsigned number, less this.
    Offset(i8),
    /// An unsigned number, with a min that is added after scaling.
    WithMin,
    /// A signed byte.
    Signed,
    /// An index into the format's table of signed bytes.
    Table,
}

/// What multiplies a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scales {
    /// An f16 for the block.
    F16,
    /// A bf16 for the block.
    Bf16,
    /// An f16 for the block, times an i8 for each group.
    Grouped {
        /// The number of weights in a group: 16 or 32.
        len: usize,
    },
}

impl Plane {
    /// The line of this plane that holds a step, and the bit of each byte at which it starts.
    #[inline(always)]
    pub const fn locate(self, step: usize) -> (usize, usize) {
        match self.bits {
            6 => (step / 4 * 3 + step % 4 % 3, 0),
            bits => (step % bits, step / bits * bits),
        }
    }

    /// The lowest `bits` bits of each byte.
    #[inline(always)]
    pub const fn mask(self) -> u32 {
        ((1 << self.bits) - 1) * 0x0101_0101
    }
}

impl Layout {
    /// The number of columns that a block covers.
    #[inline(always)]
    pub const fn columns(self) -> usize {
        self.runs * RUN_LEN
    }

    /// The line of a run that holds a step of one plane, and the bit at which it starts.
    #[inline(always)]
    pub const fn locate(self, plane: usize, step: usize) -> (usize, usize) {
        let (line, shift) = self.planes[plane].locate(step);
        (line + plane * self.planes[0].bits, shift)
    }

    /// Whether a step lies in the top two bits of three lines, its highest bits first.
    #[inline(always)]
    pub const fn is_scattered(self, step: usize) -> bool {
        self.planes[0].bits == 6 && step % 4 == 3
    }

    /// The stored width of a code, which is also the number of lines in a run.
    #[inline(always)]
    pub const fn bits(self) -> usize {
        self.planes[0].bits + if self.planes.len() > 1 { self.planes[1].bits } else { 0 }
    }

    /// Whether decoded codes can be negative. The others are below 64.
    #[inline(always)]
    pub const fn is_signed(self) -> bool {
        matches!(self.codes, Codes::Signed | Codes::Table)
    }

    /// Whether there are mins.
    #[inline(always)]
    pub const fn has_mins(self) -> bool {
        matches!(self.codes, Codes::WithMin)
    }

    /// Whether there are group scales.
    #[inline(always)]
    pub const fn is_grouped(self) -> bool {
        matches!(self.scales, Scales::Grouped { .. })
    }

    /// The largest magnitude of a decoded code.
    #[inline(always)]
    pub const fn largest_code(self) -> usize {
        let top = self.planes[self.planes.len() - 1];
        let below = (1 << (self.bits() - top.bits)) - 1;
        if self.is_signed() { 128 } else { ((1 << top.bits) - 1) << top.at | below }
    }

    /// The same, once its offset is taken away.
    #[inline(always)]
    pub const fn magnitude(self) -> usize {
        let offset = if let Codes::Offset(offset) = self.codes { offset as usize } else { 0 };
        if 2 * offset > self.largest_code() { offset } else { self.largest_code() - offset }
    }

    /// The number of weights whose products a kernel sums before it scales them.
    #[inline(always)]
    pub const fn group_len(self) -> usize {
        match self.scales {
            Scales::Grouped { len } => len,
            _ => RUN_LEN,
        }
    }

    /// The number of group scales that a row has in a block.
    #[inline(always)]
    pub const fn groups(self) -> usize {
        if self.is_grouped() { self.columns() / self.group_len() } else { 0 }
    }

    /// Where the mins start.
    #[inline(always)]
    pub const fn mins_at(self) -> usize {
        2 * PANEL_ROWS
    }

    /// Where the group scales start.
    #[inline(always)]
    pub const fn group_scales_at(self) -> usize {
        self.mins_at() + if self.has_mins() { 2 * PANEL_ROWS } else { 0 }
    }

    /// Where the group mins start.
    #[inline(always)]
    pub const fn group_mins_at(self) -> usize {
        self.group_scales_at() + self.groups() * PANEL_ROWS
    }

    /// Where the codes start.
    #[inline(always)]
    pub const fn codes_at(self) -> usize {
        self.group_mins_at() + if self.has_mins() { self.groups() * PANEL_ROWS } else { 0 }
    }

    /// The size of one run's codes.
    #[inline(always)]
    pub const fn run_bytes(self) -> usize {
        self.bits() * LINE_BYTES
    }

    /// The size of a packed block.
    #[inline(always)]
    pub const fn bytes(self) -> usize {
        self.codes_at() + self.runs * self.run_bytes()
    }
}

/// A layout as a type, so that kernels are compiled for it.
pub trait Packing {
    /// The layout.
    const LAYOUT: Layout;
}

/// The layouts that formats use.
pub mod layouts {
    use super::Codes::{Offset, Signed, Table, WithMin};
    use super::Scales::{Bf16, F16, Grouped};
    use super::{Layout, Packing, Plane};

    macro_rules! layouts {
        ($($name:ident: [$($bits:literal at $at:literal),+], $codes:expr, $scales:expr, $runs:literal;)*) => {$(
            #[allow(missing_docs)]
            pub struct $name;

            impl Packing for $name {
                const LAYOUT: Layout = Layout {
                    planes: &[$(Plane { bits: $bits, at: $at }),+],
                    codes: $codes,
                    scales: $scales,
                    runs: $runs,
                };
            }
        )*};
    }

    layouts! {
        // name: planes, codes, scales, runs in a block
        Bits1: [1 at 1], Offset(1), F16, 4;
        Bits2: [2 at 0], Offset(1), F16, 2;
        Ternary: [2 at 0], Offset(1), F16, 8;
        Bits4: [4 at 0], Offset(8), F16, 1;
        Bits4Min: [4 at 0], WithMin, F16, 1;
        Bits5: [4 at 0, 1 at 4], Offset(16), F16, 1;
        Bits5Min: [4 at 0, 1 at 4], WithMin, F16, 1;
        Bits8: [8 at 0], Signed, F16, 1;
        Table4: [4 at 0], Table, F16, 1;
        Table4Bf16: [4 at 0], Table, Bf16, 1;
        Grouped2Min: [2 at 0], WithMin, Grouped { len: 16 }, 8;
        Grouped3: [2 at 0, 1 at 2], Offset(4), Grouped { len: 16 }, 8;
        Grouped4Min: [4 at 0], WithMin, Grouped { len: 32 }, 8;
        Grouped5Min: [4 at 0, 1 at 4], WithMin, Grouped { len: 32 }, 8;
        Grouped6: [6 at 0], Offset(32), Grouped { len: 16 }, 8;
        GroupedTable16: [4 at 0], Table, Grouped { len: 16 }, 8;
        GroupedTable32: [4 at 0], Table, Grouped { len: 32 }, 8;
    }
}
