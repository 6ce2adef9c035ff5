//! Measuring the most that a device can do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::dispatch::{Dispatch, Slot};
use crate::kernel::THREADS;
use crate::{Buffer, Device, Kernel, Matrix, Placement, Recorder, Result, Shader};

/// Larger than any GPU's cache.
const READ_BYTES: usize = 512 << 20;
/// The rounds of a thread's loop.
const READ_ROUNDS: usize = 16;
const ARITHMETIC_ROUNDS: usize = 256;
const GROUPS: usize = 2048;
/// The work is doubled until it takes this long.
const LEAST_TIME: Duration = Duration::from_millis(150);

/// A device's highest rates. A multiply-add counts as two operations.
#[derive(Clone, Copy, Debug)]
pub struct Peak {
    /// Reading memory.
    pub bytes_per_second: f64,
    /// Arithmetic in f32.
    pub f32_ops_per_second: f64,
    /// Integer dot products, if it has them.
    pub int8_ops_per_second: Option<f64>,
}

impl Peak {
    /// Measures them, which takes a few seconds.
    pub fn measure(device: &Arc<Device>) -> Result<Self> {
        let bytes =
            READ_BYTES.min((device.adapter().memory_bytes / 4).try_into().unwrap_or(usize::MAX));
        let mut source = Buffer::new(device, bytes, Placement::Device)?;
        // Memory that was never written may all be one page.
        let pattern: Vec<u8> =
            (0..1u32 << 20).map(|at| (at.wrapping_mul(0x9E37_79B9) >> 24) as u8).collect();
        for at in (0..bytes).step_by(pattern.len()) {
            source.write(at, &pattern[..pattern.len().min(bytes - at)])?;
        }
        let group_len = THREADS * READ_ROUNDS * 4;
        let source = Matrix::dense(&Arc::new(source), 0, bytes / 4 / group_len, group_len);
        let sink = Arc::new(Buffer::new(
            device,
            4 * THREADS * source.rows.max(GROUPS),
            Placement::Device,
        )?);
        let output = |groups| Matrix::dense(&sink, 0, groups, THREADS);

        let reads = per_second(device, &sink, &|recorder| {
            recorder.in_batches(&[&source], 0, |recorder, rows| {
                let dispatch = Dispatch::new(
                    Kernel::new(Shader::Peak, &[1]),
                    [rows.len(), 1, 1],
                    64 * group_len,
                )
                .bind(Slot::Output, &output(rows.len()))
                .bind(Slot::Source, &source.slice_rows(rows));
                recorder.push(dispatch.sizes(&[READ_ROUNDS]))
            })
        })?;
        let group_cost = THREADS * ARITHMETIC_ROUNDS * 32;
        let arithmetic = |shader, ops: f64| {
            let rate = per_second(device, &sink, &|recorder| {
                let dispatch = Dispatch::new(Kernel::new(shader, &[]), [GROUPS, 1, 1], group_cost);
                recorder
                    .push(dispatch.bind(Slot::Output, &output(GROUPS)).sizes(&[ARITHMETIC_ROUNDS]))
            });
            rate.map(|rate| rate * ops * GROUPS as f64 * group_cost as f64)
        };
        Ok(Self {
            bytes_per_second: reads * 4.0 * source.span() as f64,
            f32_ops_per_second: arithmetic(Shader::Peak, 2.0)?,
            int8_ops_per_second: device
                .adapter()
                .has_dot
                .then(|| arithmetic(Shader::PeakDot, 8.0))
                .transpose()?,
        })
    }
}

/// How many times a second the device can do what `add` lists.
fn per_second(
    device: &Arc<Device>,
    scratch: &Arc<Buffer>,
    add: &dyn Fn(&mut Recorder) -> Result<()>,
) -> Result<f64> {
    let mut repeats = 1;
    loop {
        let mut recorder = Recorder::new(device, scratch);
        (0..repeats).try_for_each(|_| add(&mut recorder))?;
        let mut commands = recorder.finish()?;
        // The first run also records, and wakes the device.
        commands.run(&|| false, None)?;
        let start = Instant::now();
        commands.run(&|| false, None)?;
        if start.elapsed() >= LEAST_TIME || repeats == 1 << 12 {
            return Ok(f64::from(repeats) / start.elapsed().as_secs_f64());
        }
        repeats *= 2;
    }
}
