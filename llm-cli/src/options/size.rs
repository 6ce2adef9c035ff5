//! A number of bytes, as a flag gives it.

use bytesize::ByteSize;

/// A lone letter is a power of 1024, as it is to Docker and systemd.
pub fn bytes(text: &str) -> Result<u64, &'static str> {
    let suffix = if text.to_uppercase().ends_with(['K', 'M', 'G', 'T']) { "iB" } else { "" };
    let size = format!("{text}{suffix}").parse::<ByteSize>();
    size.map(|size| size.0).map_err(|_| "expected a size such as 512M or 1.5G")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let sizes = ["128M", "128m", "128 MiB", "128MB", "1.5G", "4096"].map(bytes);
        assert_eq!(sizes, [128 << 20, 128 << 20, 128 << 20, 128_000_000, 3 << 29, 4096].map(Ok));
        assert!(["", "M", "-1", "lots", "12Q"].map(bytes).iter().all(Result::is_err));
    }
}
