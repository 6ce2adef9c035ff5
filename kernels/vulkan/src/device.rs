//! An open GPU: its queue, and what to do when it fails.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use ash::vk;

use crate::adapter::{DOT_EXTENSIONS, MATRIX_EXTENSIONS};
use crate::budget::Budget;
use crate::pipelines::{Layout, Pipelines};
use crate::{Adapter, DeviceType, Error, Kernel, Options, Result};

/// A GPU that is silent for this long has hung.
const PATIENCE: Duration = Duration::from_secs(20);
/// A software driver compiles while it runs, and shares the CPU with everything else.
const SOFTWARE_PATIENCE: Duration = Duration::from_secs(600);

/// An open GPU. Any thread may use it.
pub struct Device {
    pub(crate) raw: ash::Device,
    pub(crate) layout: Layout,
    pub(crate) budget: Budget,
    pub(crate) allocated_bytes: AtomicU64,
    pub(crate) buffers_made: AtomicU64,
    adapter: Adapter,
    queue: Mutex<(vk::Queue, vk::Fence)>,
    pipelines: Mutex<Pipelines>,
    /// Why nothing more can run.
    failure: OnceLock<Error>,
    has_hung: AtomicBool,
}

impl Device {
    /// Opens a device. Its compiled kernels are kept in the `cache` folder, if there is one.
    pub fn open(adapter: Adapter, cache: Option<&Path>) -> Result<Arc<Self>> {
        let raw = create(&adapter, vk::DeviceCreateInfo::default(), &[])?;
        // SAFETY: the device was made with this queue.
        let queue = unsafe { raw.get_device_queue(adapter.queue_family, 0) };
        // From here on, dropping it destroys whatever has been made.
        let mut device = Self {
            raw,
            layout: Layout::default(),
            budget: Budget::new(),
            allocated_bytes: 0.into(),
            buffers_made: 0.into(),
            adapter,
            queue: Mutex::new((queue, vk::Fence::null())),
            pipelines: Mutex::default(),
            failure: OnceLock::new(),
            has_hung: false.into(),
        };
        // SAFETY: the structure is valid.
        lock(&device.queue).1 = unsafe { device.raw.create_fence(&Default::default(), None) }?;
        device.layout.create(&device.raw)?;
        if let Some(folder) = cache {
            lock(&device.pipelines).open_cache(&device.raw, &device.adapter, folder)?;
        }
        Ok(Arc::new(device))
    }

    /// What it is and can do.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// The options that it was found with.
    pub fn options(&self) -> &Options {
        &self.adapter.options
    }

    /// Writes the kernels that have been compiled to the cache, if there is one.
    pub fn save_kernels(&self) {
        lock(&self.pipelines).save_cache(&self.raw);
    }

    /// Gives the device up: all later work fails with this error.
    pub fn fail(&self, error: &dyn std::fmt::Display) -> Error {
        self.failure.get_or_init(|| Error::Failed(error.to_string())).clone()
    }

    /// Fails if the device has been given up.
    pub fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub(crate) fn pipeline(&self, kernel: &Kernel) -> Result<vk::Pipeline> {
        lock(&self.pipelines).get(&self.raw, &self.adapter, &self.layout, kernel)
    }

    /// A GPU that has hung may still be using anything, so nothing of it may be destroyed.
    pub(crate) fn is_idle(&self) -> bool {
        !self.has_hung.load(Relaxed)
    }

    /// Runs commands to their end, and says how long that took.
    ///
    /// # Safety
    /// They must be recorded and valid, and all that they use must be alive.
    pub(crate) unsafe fn submit(&self, commands: vk::CommandBuffer) -> Result<Duration> {
        let guard = lock(&self.queue);
        self.check()?;
        let ((queue, fence), commands, start) = (*guard, [commands], Instant::now());
        let is_software = self.adapter.device_type == DeviceType::Software;
        let patience = if is_software { SOFTWARE_PATIENCE } else { PATIENCE };
        // SAFETY: the lock gives this thread the queue and the fence, and the caller vouches for
        // the commands.
        let result = unsafe {
            self.raw
                .queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&commands)], fence)
                .and_then(|()| self.raw.wait_for_fences(&[fence], true, patience.as_nanos() as u64))
                .and_then(|()| self.raw.reset_fences(&[fence]))
        };
        match result {
            Ok(()) => Ok(start.elapsed()),
            Err(vk::Result::TIMEOUT) => {
                self.has_hung.store(true, Relaxed);
                Err(self.fail(&"the GPU stopped answering"))
            }
            Err(code) => Err(self.fail(&Error::from(code))),
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if !self.is_idle() {
            return std::mem::forget(Arc::clone(&self.adapter.instance));
        }
        // SAFETY: buffers and commands hold the device, so none is left, and it is idle.
        unsafe {
            lock(&self.pipelines).destroy(&self.raw);
            self.raw.destroy_pipeline_layout(self.layout.pipeline, None);
            self.raw.destroy_descriptor_set_layout(self.layout.set, None);
            self.raw.destroy_fence(lock(&self.queue).1, None);
            self.raw.destroy_device(None);
        }
    }
}

/// Makes a device with the features that the kernels use, beside any that `info` has.
pub(crate) fn create(
    adapter: &Adapter,
    info: vk::DeviceCreateInfo<'_>,
    extensions: &[&std::ffi::CStr],
) -> Result<ash::Device> {
    let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family);
    let queues = [queue.queue_priorities(&[0.5])];
    let mut dot = vk::PhysicalDeviceShaderIntegerDotProductFeatures::default()
        .shader_integer_dot_product(true);
    let mut matrix =
        vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
    let mut half = vk::PhysicalDeviceShaderFloat16Int8Features::default().shader_float16(true);
    let mut model = vk::PhysicalDeviceVulkanMemoryModelFeatures::default()
        .vulkan_memory_model(true)
        .vulkan_memory_model_device_scope(true);
    let mut subgroups = vk::PhysicalDeviceSubgroupSizeControlFeatures::default()
        .subgroup_size_control(true)
        .compute_full_subgroups(true);

    let (mut info, mut names) = (info.queue_create_infos(&queues), extensions.to_vec());
    if adapter.has_dot {
        names.extend(DOT_EXTENSIONS);
        info = info.push_next(&mut dot);
    }
    if adapter.has_matrix() {
        names.extend(MATRIX_EXTENSIONS);
        info = info.push_next(&mut matrix).push_next(&mut half);
        info = info.push_next(&mut model).push_next(&mut subgroups);
    }
    let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let info = info.enabled_extension_names(&names);
    // SAFETY: the adapter has these extensions and features.
    Ok(unsafe { adapter.instance.raw.create_device(adapter.handle, &info, None) }?)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Command buffers, which are freed together.
pub(crate) struct CommandPool {
    device: Arc<Device>,
    raw: vk::CommandPool,
}

impl CommandPool {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let info =
            vk::CommandPoolCreateInfo::default().queue_family_index(device.adapter.queue_family);
        // SAFETY: the structure is valid.
        let raw = unsafe { device.raw.create_command_pool(&info, None) }?;
        Ok(Self { device: Arc::clone(device), raw })
    }

    /// A buffer of the commands that `record` adds. They follow all earlier work, and the CPU can
    /// read what they write.
    pub fn record(&mut self, record: impl FnOnce(vk::CommandBuffer)) -> Result<vk::CommandBuffer> {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let raw = &self.device.raw;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.raw);
        let (stages, writes) = (
            Stage::COMPUTE_SHADER | Stage::TRANSFER,
            Access::SHADER_WRITE | Access::TRANSFER_WRITE,
        );
        let before = vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(
            writes | Access::SHADER_READ | Access::TRANSFER_READ | Access::UNIFORM_READ,
        );
        let after = before.dst_access_mask(Access::HOST_READ);
        // SAFETY: `&mut self` gives this thread the pool, and the buffer is begun and ended in turn.
        unsafe {
            let commands = raw.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            raw.begin_command_buffer(commands, &Default::default())?;
            raw.cmd_pipeline_barrier(
                commands,
                stages,
                stages,
                Default::default(),
                &[before],
                &[],
                &[],
            );
            record(commands);
            raw.cmd_pipeline_barrier(
                commands,
                stages,
                Stage::HOST,
                Default::default(),
                &[after],
                &[],
                &[],
            );
            raw.end_command_buffer(commands)?;
            Ok(commands)
        }
    }
}

impl Drop for CommandPool {
    fn drop(&mut self) {
        if self.device.is_idle() {
            // SAFETY: every submission has been waited for.
            unsafe { self.device.raw.destroy_command_pool(self.raw, None) };
        }
    }
}
