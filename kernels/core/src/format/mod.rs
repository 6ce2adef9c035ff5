//! The weight formats of GGUF files, as they lie on disk.

macro_rules! formats {
    ($($name:ident = $id:literal, $block_len:literal, $block_bytes:literal;)*) => {
        /// How a tensor's values are stored in a file. A row is a run of whole blocks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types, missing_docs)]
        pub enum Format {
            $($name = $id),*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The name that GGUF tools use.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            /// The number of weights in a block.
            pub const fn block_len(self) -> usize {
                match self { $(Self::$name => $block_len),* }
            }

            /// The size of a block in the file.
            pub const fn block_bytes(self) -> usize {
                match self { $(Self::$name => $block_bytes),* }
            }
        }
    };
}

formats! {
    // name = GGUF id, weights in a block, bytes in a block
    F32 = 0, 1, 4;
    F16 = 1, 1, 2;
    BF16 = 30, 1, 2;
    Q4_0 = 2, 32, 18;
    Q4_1 = 3, 32, 20;
    Q5_0 = 6, 32, 22;
    Q5_1 = 7, 32, 24;
    Q8_0 = 8, 32, 34;
    Q2_K = 10, 256, 84;
    Q3_K = 11, 256, 110;
    Q4_K = 12, 256, 144;
    Q5_K = 13, 256, 176;
    Q6_K = 14, 256, 210;
    IQ1_S = 19, 256, 50;
    IQ1_M = 29, 256, 56;
    IQ2_XXS = 16, 256, 66;
    IQ2_XS = 17, 256, 74;
    IQ2_S = 22, 256, 82;
    IQ3_XXS = 18, 256, 98;
    IQ3_S = 21, 256, 110;
    IQ4_NL = 20, 32, 18;
    IQ4_XS = 23, 256, 136;
    TQ1_0 = 34, 256, 54;
    TQ2_0 = 35, 256, 66;
    MXFP4 = 39, 32, 17;
    Q1_0 = 41, 128, 18;
    Q2_0 = 42, 64, 18;
}

impl Format {
    /// The format with this GGUF type id.
    pub fn from_id(id: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.id() == id)
    }

    /// The GGUF type id.
    pub const fn id(self) -> u32 {
        self as u32
    }

    /// Whether the values are plain floats.
    pub const fn is_float(self) -> bool {
        self.block_len() == 1
    }

    /// The size of a row in the file, unless it overflows or ends inside a block.
    pub fn row_bytes(self, columns: usize) -> Option<usize> {
        let whole = columns.is_multiple_of(self.block_len());
        (columns / self.block_len()).checked_mul(self.block_bytes()).filter(|_| whole)
    }

    /// Decodes whole blocks, which need no alignment.
    pub fn dequantize(self, _blocks: &[u8], _values: &mut [f32]) {
        unreachable!("the block readers land next")
    }
}
