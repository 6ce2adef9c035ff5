//! Metadata values, and their conversions from and to Rust's types.

use std::fmt;

/// The type of a value, or of an array's items. The numbers are the file's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    U8 = 0,
    I8 = 1,
    U16 = 2,
    I16 = 3,
    U32 = 4,
    I32 = 5,
    F32 = 6,
    Bool = 7,
    String = 8,
    U64 = 10,
    I64 = 11,
    F64 = 12,
}

/// The type id that announces an array.
pub(super) const ARRAY_ID: u32 = 9;

impl Kind {
    pub(super) fn from_id(id: u32) -> Option<Self> {
        use Kind::*;
        let all = [U8, I8, U16, I16, U32, I32, F32, Bool, String, U64, I64, F64];
        all.into_iter().find(|&kind| kind as u32 == id)
    }

    /// The bytes that an item takes in the file; for a string, those of its length.
    pub(super) fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 | Self::Bool => 1,
            Self::U16 | Self::I16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::String => 8,
        }
    }
}

/// The value of a metadata key: a number, a Boolean, a string, or an array of one of these.
///
/// Make one with `From`, and read it with [`get`](Self::get). It displays as a short summary.
#[derive(Clone, PartialEq)]
pub struct Value {
    pub(super) kind: Kind,
    pub(super) is_array: bool,
    /// The items end to end, so that a vocabulary is two allocations and not one a token.
    pub(super) bytes: Vec<u8>,
    /// Where each string ends in `bytes`.
    pub(super) ends: Vec<usize>,
}

/// One item of a value, at its widest.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Integer(i128),
    Float(f64),
    Bool(bool),
    String(&'a [u8]),
}

impl Value {
    pub(super) fn empty(kind: Kind, is_array: bool) -> Self {
        Self { kind, is_array, bytes: Vec::new(), ends: Vec::new() }
    }

    /// The value as a `T`, if it is one: see [`FromValue`].
    pub fn get<'a, T: FromValue<'a>>(&'a self) -> Option<T> {
        T::from_value(self)
    }

    /// The number of items, if this is an array.
    pub fn array_len(&self) -> Option<usize> {
        self.is_array.then(|| self.len())
    }

    /// The type in the file, such as `u32` or `[string]`.
    pub fn type_name(&self) -> String {
        let item = format!("{:?}", self.kind).to_lowercase();
        if self.is_array { format!("[{item}]") } else { item }
    }

    pub(super) fn len(&self) -> usize {
        match self.kind {
            Kind::String => self.ends.len(),
            kind => self.bytes.len() / kind.size(),
        }
    }

    pub(super) fn string(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start..self.ends[index]]
    }

    fn number<const N: usize>(&self, index: usize) -> [u8; N] {
        self.bytes.as_chunks().0[index]
    }

    fn item(&self, index: usize) -> Item<'_> {
        match self.kind {
            Kind::U8 => Item::Integer(u8::from_le_bytes(self.number(index)).into()),
            Kind::I8 => Item::Integer(i8::from_le_bytes(self.number(index)).into()),
            Kind::U16 => Item::Integer(u16::from_le_bytes(self.number(index)).into()),
            Kind::I16 => Item::Integer(i16::from_le_bytes(self.number(index)).into()),
            Kind::U32 => Item::Integer(u32::from_le_bytes(self.number(index)).into()),
            Kind::I32 => Item::Integer(i32::from_le_bytes(self.number(index)).into()),
            Kind::U64 => Item::Integer(u64::from_le_bytes(self.number(index)).into()),
            Kind::I64 => Item::Integer(i64::from_le_bytes(self.number(index)).into()),
            Kind::F32 => Item::Float(f32::from_le_bytes(self.number(index)).into()),
            Kind::F64 => Item::Float(f64::from_le_bytes(self.number(index))),
            Kind::Bool => Item::Bool(self.bytes[index] != 0),
            Kind::String => Item::String(self.string(index)),
        }
    }

    fn show_item(&self, index: usize, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES: usize = 72;
        match self.item(index) {
            Item::Integer(number) => write!(out, "{number}"),
            Item::Float(number) if self.kind == Kind::F32 => write!(out, "{:?}", number as f32),
            Item::Float(number) => write!(out, "{number:?}"),
            Item::Bool(flag) => write!(out, "{flag}"),
            Item::String(bytes) => {
                let text = String::from_utf8_lossy(bytes);
                let shown = &text[..text.floor_char_boundary(SHOWN_BYTES)];
                write!(out, "{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
            }
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_ITEMS: usize = 6;
        let Some(len) = self.array_len() else { return self.show_item(0, out) };
        out.write_str("[")?;
        for index in 0..len.min(SHOWN_ITEMS) {
            out.write_str(if index == 0 { "" } else { ", " })?;
            self.show_item(index, out)?;
        }
        if len > SHOWN_ITEMS {
            write!(out, ", ... {len} in all")?;
        }
        out.write_str("]")
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {self}", self.type_name())
    }
}

/// A type that a [`Value`] can be read as. This trait is sealed.
///
/// | Type | Reads |
/// |---|---|
/// | any integer | an integer of any width, if it fits |
/// | `f32`, `f64` | any number |
/// | `bool` | a Boolean |
/// | `&str`, `String` | a string that is UTF-8 |
/// | `&[u8]` | any string |
/// | `Cow<str>` | any string, with U+FFFD for what is not UTF-8 |
/// | a `Vec` of one of those | an array |
/// | `&Value` | anything |
pub trait FromValue<'a>: sealed::FromValue<'a> {}

impl<'a, T: sealed::FromValue<'a>> FromValue<'a> for T {}

pub(super) mod sealed {
    use std::borrow::Cow;

    use super::{Item, Value};

    pub trait FromValue<'a>: Sized {
        /// What a message calls this type.
        fn wanted() -> String;
        fn from_value(value: &'a Value) -> Option<Self>;
    }

    pub trait FromItem<'a>: Sized {
        const WANTED: &'static str;
        fn from_item(item: Item<'a>) -> Option<Self>;
    }

    impl<'a, T: FromItem<'a>> FromValue<'a> for T {
        fn wanted() -> String {
            T::WANTED.into()
        }

        fn from_value(value: &'a Value) -> Option<Self> {
            if value.is_array { None } else { T::from_item(value.item(0)) }
        }
    }

    impl<'a, T: FromItem<'a>> FromValue<'a> for Vec<T> {
        fn wanted() -> String {
            format!("a list in which each item is {}", T::WANTED)
        }

        fn from_value(value: &'a Value) -> Option<Self> {
            (0..value.array_len()?).map(|index| T::from_item(value.item(index))).collect()
        }
    }

    impl<'a> FromValue<'a> for &'a Value {
        fn wanted() -> String {
            "any value".into()
        }

        fn from_value(value: &'a Value) -> Option<Self> {
            Some(value)
        }
    }

    macro_rules! from_item {
        ($($type:ty),+: $wanted:expr, $arms:tt) => {$(from_item!(@one $type, $wanted, $arms);)+};
        (@one $type:ty, $wanted:expr, { $($pattern:pat => $result:expr),+ }) => {
            impl<'a> FromItem<'a> for $type {
                const WANTED: &'static str = $wanted;

                fn from_item(item: Item<'a>) -> Option<Self> {
                    match item {
                        $($pattern => $result,)+
                        _ => None,
                    }
                }
            }
        };
    }

    from_item!(u8, u16, u32, u64, usize: "a whole number, neither negative nor too large", {
        Item::Integer(number) => number.try_into().ok()
    });
    from_item!(i8, i16, i32, i64, isize: "a whole number that is not too large", {
        Item::Integer(number) => number.try_into().ok()
    });
    from_item!(f32, f64: "a number", {
        Item::Float(number) => Some(number as Self),
        Item::Integer(number) => Some(number as Self)
    });
    from_item!(bool: "true or false", { Item::Bool(flag) => Some(flag) });
    from_item!(&'a [u8]: "a string", { Item::String(bytes) => Some(bytes) });
    from_item!(Cow<'a, str>: "a string", {
        Item::String(bytes) => Some(String::from_utf8_lossy(bytes))
    });
    from_item!(&'a str: "UTF-8 text", { Item::String(bytes) => str::from_utf8(bytes).ok() });
    from_item!(String: "UTF-8 text", { Item::String(bytes) => Self::from_utf8(bytes.into()).ok() });
}

macro_rules! into_value {
    ($($type:ty => $kind:ident),+: |$value:ident, $item:ident| $push:block) => {$(
        impl From<$type> for Value {
            fn from(item: $type) -> Self {
                Self { is_array: false, ..Self::from([item].as_slice()) }
            }
        }

        impl From<&[$type]> for Value {
            fn from(items: &[$type]) -> Self {
                let mut $value = Self::empty(Kind::$kind, true);
                for $item in items $push
                $value
            }
        }

        impl From<Vec<$type>> for Value {
            fn from(items: Vec<$type>) -> Self {
                items.as_slice().into()
            }
        }
    )+};
}

into_value!(
    u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32, u64 => U64, i64 => I64,
    f32 => F32, f64 => F64: |value, number| { value.bytes.extend(number.to_le_bytes()); }
);
into_value!(bool => Bool: |value, flag| { value.bytes.push(u8::from(*flag)); });
into_value!(&str => String, String => String: |value, text| {
    value.bytes.extend(text.as_bytes());
    value.ends.push(value.bytes.len());
});
