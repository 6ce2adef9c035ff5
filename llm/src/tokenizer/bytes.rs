//! GPT-2's spelling of bytes: printable ones stand for themselves, and the other 68 take the
//! characters from U+0100 in order.

pub(super) fn spell(byte: u8) -> char {
    let place = match byte {
        ..=0x20 => byte,
        0x7F..=0xA0 => byte - 0x7F + 0x21,
        0xAD => 0x43,
        printable => return printable.into(),
    };
    char::from_u32(0x100 + u32::from(place)).expect("these are Latin letters")
}

pub(super) fn read(c: char) -> Option<u8> {
    match u32::from(c) {
        code @ ..0x100 => Some(code as u8),
        code @ 0x100..=0x120 => Some((code - 0x100) as u8),
        code @ 0x121..=0x142 => Some((code - 0x121 + 0x7F) as u8),
        0x143 => Some(0xAD),
        _ => None,
    }
}
