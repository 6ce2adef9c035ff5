//! The shaders, and their specialisation constants.

use std::hash::{DefaultHasher, Hash, Hasher};

use siskin_kernels::packed::{Codes, Scales};
use siskin_kernels::{Format, Precision};

macro_rules! shaders {
    ($($variant:ident: $file:literal,)*) => {
        /// One file of `shaders/`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum Shader {
            $($variant,)*
        }

        /// The name and the compressed SPIR-V of each.
        static FILES: &[(&str, &[u8])] =
            &[$(($file, include_bytes!(concat!(env!("OUT_DIR"), "/", $file, ".spv"))),)*];
    };
}

shaders! {
    Attention: "attention",
    AttentionMerge: "attention_merge",
    CausalConv: "causal_conv",
    CheckIndices: "check_indices",
    Compact: "compact",
    CumulativeSum: "cumulative_sum",
    Elementwise: "elementwise",
    Gather: "gather",
    Gemm: "gemm",
    GemmDot: "gemm_dot",
    GemmMatrix: "gemm_matrix",
    Gemv: "gemv",
    GemvDot: "gemv_dot",
    LookUp: "look_up",
    Map: "map",
    Matmul: "matmul",
    Norm: "norm",
    Peak: "peak",
    PeakDot: "peak_dot",
    Quantise: "quantise",
    QuantiseKv: "quantise_kv",
    Recurrence: "recurrence",
    ReduceColumns: "reduce_columns",
    ReduceRows: "reduce_rows",
    Rope: "rope",
    RopeAngles: "rope_angles",
    Route: "route",
    Scatter: "scatter",
    Slide: "slide",
    Softmax: "softmax",
    Sort: "sort",
    StoreKv: "store_kv",
    ToHalf: "to_half",
    TopK: "top_k",
}

impl Shader {
    /// The name of its file.
    pub fn name(self) -> &'static str {
        FILES[self as usize].0
    }

    /// The names of them all.
    pub fn names() -> impl Iterator<Item = &'static str> {
        FILES.iter().map(|file| file.0)
    }

    /// A hash of them all, which tells builds apart.
    pub fn build() -> u64 {
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), FILES).hash(&mut hasher);
        hasher.finish()
    }

    /// Whether it needs a feature that a device may lack, and so has a plain twin.
    pub fn is_tuned(self) -> bool {
        matches!(self, Self::GemmDot | Self::GemmMatrix | Self::GemvDot | Self::PeakDot)
    }

    pub(crate) fn spirv(self) -> Vec<u32> {
        let bytes = miniz_oxide::inflate::decompress_to_vec(FILES[self as usize].1);
        bytemuck::pod_collect_to_vec(&bytes.expect("the build script compressed it"))
    }
}

/// The size of a workgroup that every device allows.
pub(crate) const THREADS: usize = 128;

/// A shader with its specialisation constants, which the driver compiles into a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// Its code.
    pub shader: Shader,
    /// By `constant_id`: the threads, two chains, five of the shader's own, and a layout.
    pub(crate) constants: [u32; 25],
}

impl Kernel {
    pub(crate) fn new(shader: Shader, own: &[usize]) -> Self {
        let mut constants = [0; 25];
        constants[3..8].iter_mut().zip(own).for_each(|(constant, &own)| *constant = own as u32);
        Self { shader, constants }.with_threads(THREADS)
    }

    pub(crate) fn threads(&self) -> usize {
        self.constants[0] as usize
    }

    pub(crate) fn with_threads(mut self, threads: usize) -> Self {
        self.constants[0] = threads as u32;
        self
    }

    pub(crate) fn with_chains(mut self, chain: u32, partner: u32) -> Self {
        self.constants[1..3].copy_from_slice(&[chain, partner]);
        self
    }

    /// Sets the constants of `pages.glsl`, for keys and for values.
    pub(crate) fn with_pages(mut self, precisions: [Precision; 2]) -> Self {
        self.constants[8..10].copy_from_slice(&precisions.map(|it| it.bits() as u32));
        self
    }

    /// Sets what attention does to its scores.
    pub(crate) fn with_scoring(mut self, has_cap: bool, has_sinks: bool) -> Self {
        self.constants[10..12].copy_from_slice(&[has_cap.into(), has_sinks.into()]);
        self
    }

    /// Sets the constants of `weights.glsl`.
    pub(crate) fn with_format(mut self, format: Format) -> Self {
        let Some(layout) = format.layout() else {
            self.constants[13] = match format {
                Format::F16 => 0,
                Format::BF16 => 1,
                _ => 2,
            };
            return self;
        };
        let (codes, offset) = match layout.codes {
            Codes::Offset(offset) => (0, offset as usize),
            Codes::WithMin => (1, 0),
            Codes::Signed => (2, 0),
            Codes::Table => (3, 0),
        };
        let numbers = [
            layout.planes[0].bits,
            layout.planes[0].at,
            layout.planes.len() - 1,
            codes,
            offset,
            usize::from(layout.scales == Scales::Bf16),
            if layout.is_grouped() { layout.group_len() } else { 0 },
            layout.runs,
            layout.group_scales_at(),
            layout.group_mins_at(),
            layout.codes_at(),
            layout.bytes(),
        ];
        self.constants[8..20].copy_from_slice(&numbers.map(|number| number as u32));
        if layout.codes == Codes::Table {
            self.constants[20] = format.table().unit.to_bits();
            self.constants[21..]
                .copy_from_slice(&bytemuck::cast::<_, [u32; 4]>(format.table().values));
        }
        self
    }
}
