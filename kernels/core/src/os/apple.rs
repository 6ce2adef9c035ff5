//! Apple's `sysctl`.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;

unsafe extern "C" {
    fn sysctlbyname(
        name: *const c_char,
        value: *mut c_void,
        size: *mut usize,
        new_value: *mut c_void,
        new_size: usize,
    ) -> c_int;
}

/// One of the system's 32-bit numbers, unless this version of it has no such name.
pub fn number(name: &str) -> Option<u32> {
    read(name).map(u32::from_ne_bytes)
}

/// One of the system's short strings.
pub fn text(name: &str) -> Option<String> {
    Some(str::from_utf8(&read::<64>(name)?).ok()?.trim_end_matches('\0').into())
}

fn read<const N: usize>(name: &str) -> Option<[u8; N]> {
    let (name, mut value, mut size) = (CString::new(name).ok()?, [0; N], N);
    // SAFETY: the name ends in a NUL, and at most `size` bytes are written to `value`.
    let status = unsafe {
        sysctlbyname(name.as_ptr(), value.as_mut_ptr().cast(), &mut size, ptr::null_mut(), 0)
    };
    (status == 0).then_some(value)
}
