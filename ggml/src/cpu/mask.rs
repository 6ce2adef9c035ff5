//! A set of cores, written as a hexadecimal mask.

use std::{collections::BTreeSet, fmt, str::FromStr};

use crate::Error;

/// A set of cores, numbered as the operating system numbers them.
///
/// Its text is a hexadecimal number whose bit `n` stands for core `n`, as `taskset` has it.
///
/// ```
/// use siskin_ggml::cpu::CpuMask;
///
/// let mask: CpuMask = "0xf0".parse()?;
/// assert_eq!(mask, (4..8).collect());
/// # Ok::<(), siskin_ggml::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuMask(BTreeSet<usize>);

impl CpuMask {
    /// Whether the set holds this core.
    pub fn contains(&self, core: usize) -> bool {
        self.0.contains(&core)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().copied()
    }

    pub(super) fn includes(&self, other: &Self) -> bool {
        self.0.is_superset(&other.0)
    }

    /// Reads one of Linux's lists, such as `0-3,6` or `4 5`.
    pub(super) fn from_list(list: &str) -> Option<Self> {
        let mut cores = BTreeSet::new();
        for range in list.trim().split([',', ' ']) {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            cores.extend((first.parse::<u16>().ok()?..=last.parse().ok()?).map(usize::from));
        }
        (!cores.is_empty()).then_some(Self(cores))
    }
}

impl FromIterator<usize> for CpuMask {
    fn from_iter<I: IntoIterator<Item = usize>>(cores: I) -> Self {
        Self(cores.into_iter().collect())
    }
}

impl FromStr for CpuMask {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
        let digits: Option<Vec<u32>> = digits.chars().rev().map(|c| c.to_digit(16)).collect();
        let Some(digits) = digits.filter(|digits| !digits.is_empty()) else {
            let message =
                format!("{text:?} is not a hexadecimal CPU mask, such as 0xf0 for cores 4 to 7");
            return Err(Error::invalid_input(message));
        };
        Ok((0..4 * digits.len()).filter(|core| digits[core / 4] >> (core % 4) & 1 == 1).collect())
    }
}

impl fmt::Display for CpuMask {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("0x")?;
        (0..=self.0.last().map_or(0, |last| last / 4)).rev().try_for_each(|place| {
            let bits = (0..4).filter(|bit| self.contains(4 * place + bit));
            write!(formatter, "{:x}", bits.map(|bit| 1u8 << bit).sum::<u8>())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn masks_are_read_and_written_in_hexadecimal() {
        let cases: [(&str, &[usize], &str); 4] = [
            ("0x5", &[0, 2], "0x5"),
            ("00C1", &[0, 6, 7], "0xc1"),
            ("0X10000000000000002", &[1, 64], "0x10000000000000002"),
            ("0", &[], "0x0"),
        ];
        for (text, cores, written) in cases {
            let mask: CpuMask = text.parse().unwrap();
            assert_eq!(mask.iter().collect::<Vec<_>>(), cores);
            assert_eq!(mask.to_string(), written);
        }
    }

    #[test]
    fn the_kernels_lists_are_read() {
        for (list, mask) in [("0-7\n", "ff"), ("\t0-1,3,6-7", "cb"), ("4 5 6 \n", "70"), ("2", "4")]
        {
            assert_eq!(CpuMask::from_list(list), mask.parse().ok());
        }
        for list in ["", "\n", "3-", "3-1", "0-99999999999", "<unknown>"] {
            assert_eq!(CpuMask::from_list(list), None);
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "0x", "4-7", "0,1", "-1", " f", "0xfg", "é"] {
            assert_eq!(text.parse::<CpuMask>().unwrap_err().kind(), ErrorKind::InvalidInput);
        }
    }
}
