//! Windows' processor features, CPU sets and affinity mask.

use std::ptr;

use windows_sys::Win32::System::SystemInformation::{
    CpuSetInformation, GetSystemCpuSetInformation, SYSTEM_CPU_SET_INFORMATION as CpuSet,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessAffinityMask, IsProcessorFeaturePresent,
};

use super::LogicalProcessor;

/// Whether the CPU has the feature with this `PF_` number.
pub fn has_feature(number: u32) -> bool {
    // SAFETY: it takes any number, and answers 0 for one that it does not know.
    unsafe { IsProcessorFeaturePresent(number) != 0 }
}

/// Every logical processor, parked or not, in every group.
pub fn processors() -> Option<Vec<LogicalProcessor>> {
    let mut length = 0;
    // SAFETY: with no buffer, it writes only the length that one needs.
    unsafe { GetSystemCpuSetInformation(ptr::null_mut(), 0, &mut length, ptr::null_mut(), 0) };
    let mut buffer = vec![0u64; (length as usize).div_ceil(8)];
    let start = buffer.as_mut_ptr().cast();
    // SAFETY: the buffer has `length` bytes, and the alignment of a record.
    if unsafe { GetSystemCpuSetInformation(start, length, &mut length, ptr::null_mut(), 0) } == 0 {
        return None;
    }

    // Each record gives its own size, since later versions may add fields and types.
    let mut records = bytemuck::cast_slice::<u64, u8>(&buffer).get(..length as usize)?;
    let mut processors = Vec::new();
    while records.len() >= size_of::<CpuSet>() {
        // SAFETY: a record's worth of bytes is left, and a record holds only integers.
        let record = unsafe { records.as_ptr().cast::<CpuSet>().read_unaligned() };
        if record.Type == CpuSetInformation {
            // SAFETY: the type says that this is the union's field.
            let set = unsafe { record.Anonymous.CpuSet };
            let (group, index, core) = (set.Group, set.LogicalProcessorIndex, set.CoreIndex);
            processors.push(LogicalProcessor { group, index, core });
        }
        records = records.get(record.Size as usize..).filter(|_| record.Size > 0)?;
    }
    Some(processors)
}

/// The processors of its group that this process may use, as `start /affinity` sets them.
pub fn affinity_mask() -> Option<u64> {
    let (mut process, mut system) = (0, 0);
    // SAFETY: a process's handle to itself is always valid, and one word is written to each mask.
    let status = unsafe { GetProcessAffinityMask(GetCurrentProcess(), &mut process, &mut system) };
    (status != 0).then_some(process as u64)
}
