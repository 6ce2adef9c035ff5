//! The sizes of workgroups and tiles for each kind of device. None depends on the subgroup's size,
//! except where cooperative matrices demand it.

use siskin_kernels::Format;
use siskin_kernels::Precision;

use crate::adapter::MatrixShape;
use crate::kernel::THREADS;
use crate::{Adapter, DeviceType, Kernel, Recorder, Shader};

/// What the choice of tiles depends on.
#[derive(Clone, Copy)]
pub(crate) struct Tiles {
    device_type: DeviceType,
    has_few_registers: bool,
    /// Whether tuned kernels may have 256 threads and 32 KiB of shared memory.
    is_roomy: bool,
}

/// A GEMM kernel, and the outputs and the rows that one of its workgroups takes.
#[derive(Clone, Copy)]
pub(crate) struct Gemm {
    pub kernel: Kernel,
    pub outputs: usize,
    pub rows: usize,
}

impl Recorder {
    pub(crate) fn tiles(&self) -> Tiles {
        Tiles::new(self.adapter())
    }
}

impl Tiles {
    pub fn new(adapter: &Adapter) -> Self {
        let limits = &adapter.limits;
        let threads =
            limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]);
        Self {
            device_type: adapter.tuned_for(),
            has_few_registers: adapter.has_few_registers,
            is_roomy: threads >= 256 && limits.max_compute_shared_memory_size >= 32 << 10,
        }
    }

    pub fn is_software(self) -> bool {
        self.device_type == DeviceType::Software
    }

    /// For a kernel whose workgroup takes a row. On a CPU, each further vector of threads only adds
    /// to the cost of barriers.
    pub fn row_threads(self) -> usize {
        if self.is_software() { 16 } else { THREADS }
    }

    /// `factors` is 2 if it also takes a partner.
    pub fn gemv(
        self,
        shader: Shader,
        format: Format,
        columns: usize,
        tokens: usize,
        factors: usize,
        has_experts: bool,
    ) -> Kernel {
        // Four threads cover a panel's rows. A large GPU needs many such lanes to hide its memory's
        // latency, and each should still have a few runs of 32 columns.
        let wanted = (4 * factors * (columns / 128)).next_power_of_two();
        let threads = match self.device_type {
            DeviceType::Software => 16,
            DeviceType::Discrete if self.is_roomy && shader.is_tuned() => wanted.clamp(64, 256),
            _ => wanted.clamp(64, THREADS),
        };
        let by_halves = self.has_few_registers && tokens > 1;
        let own = [has_experts.into(), tokens, by_halves.into(), factors];
        Kernel::new(shader, &own).with_threads(threads).with_format(format)
    }

    pub fn gemm(self, shader: Shader, format: Format, has_experts: bool) -> Gemm {
        let rows = match (self.has_few_registers, shader.is_tuned()) {
            (true, true) => 3,
            (true, false) => 4,
            (false, _) => 8,
        };
        let threads = if self.is_software() { 16 } else { 64 };
        let kernel =
            Kernel::new(shader, &[has_experts.into(), rows, self.has_few_registers.into()]);
        Gemm {
            kernel: kernel.with_threads(threads).with_format(format),
            outputs: 4 * threads,
            rows,
        }
    }

    pub fn gemm_matrix(shape: MatrixShape, format: Format, has_experts: bool) -> Gemm {
        let (side, threads) = (shape.side as usize, 4 * shape.subgroup as usize);
        let kernel = Kernel::new(Shader::GemmMatrix, &[has_experts.into(), side]);
        Gemm {
            kernel: kernel.with_threads(threads).with_format(format),
            outputs: 8 * side,
            rows: 4 * side,
        }
    }

    /// The kernel for this many queries of one KV head, the queries in a workgroup, and the
    /// workgroups across a head.
    pub fn attention(
        self,
        size: usize,
        pages: Option<[Precision; 2]>,
        queries: usize,
    ) -> (Kernel, usize, usize) {
        // Finding a quantised page's scales takes the registers of a query.
        let filled = match pages.is_some_and(|both| both.iter().any(|it| it.is_quantised())) {
            _ if !self.has_few_registers => 4,
            true => 1,
            false => 2,
        };
        let fours = match queries.div_ceil(filled) {
            0..=1 => 1,
            2 => 2,
            _ => 8,
        };
        let chunks = size.div_ceil(64).min(if self.has_few_registers { 1 } else { 4 });
        let threads = if self.is_software() { 16 * fours } else { THREADS };
        let kernel =
            Kernel::new(Shader::Attention, &[size, pages.is_some().into(), fours, chunks, filled])
                .with_pages(pages.unwrap_or([Precision::Half; 2]));
        (kernel.with_threads(threads), filled * fours, size.div_ceil(64 * chunks))
    }

    /// The number of workgroups that keep the device busy.
    pub fn busy_groups(self) -> usize {
        match self.device_type {
            DeviceType::Discrete => 512,
            DeviceType::Integrated => 64,
            DeviceType::Software => 1,
        }
    }
}
