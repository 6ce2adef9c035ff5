//! What a driver's compiler says of a kernel: its registers, spills and instructions.

use std::ffi::CStr;

use ash::khr::pipeline_executable_properties as executables;
use ash::vk;

use crate::pipelines::{self, Layout};
use crate::{Adapter, Error, Kernel, Result, device};

/// One of a driver's figures for a kernel. Each driver has its own set.
pub struct Statistic {
    /// The driver's name for it.
    pub name: String,
    /// A count, an estimate, or 0 or 1 for a flag.
    pub value: f64,
}

/// A device that only compiles, so it needs no GPU behind the driver.
pub struct Compiler<'a> {
    adapter: &'a Adapter,
    device: ash::Device,
    layout: Layout,
}

impl<'a> Compiler<'a> {
    /// Fails if the driver lacks `VK_KHR_pipeline_executable_properties`.
    pub fn open(adapter: &'a Adapter) -> Result<Self> {
        // SAFETY: the handle is of this instance.
        let extensions =
            unsafe { adapter.instance.raw.enumerate_device_extension_properties(adapter.handle) }?;
        if !extensions.iter().any(|own| own.extension_name_as_c_str() == Ok(executables::NAME)) {
            return Err(Error::Failed("the GPU's driver gives no statistics".into()));
        }
        let mut feature = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default()
            .pipeline_executable_info(true);
        let info = vk::DeviceCreateInfo::default().push_next(&mut feature);
        let device = device::create(adapter, info, &[executables::NAME])?;
        let mut compiler = Self { adapter, device, layout: Layout::default() };
        compiler.layout.create(&compiler.device)?;
        Ok(compiler)
    }

    /// Compiles a kernel as a [`Device`](crate::Device) would.
    pub fn statistics(&self, kernel: &Kernel) -> Result<Vec<Statistic>> {
        let (cache, flags) =
            (vk::PipelineCache::null(), vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR);
        let pipeline =
            pipelines::compile(&self.device, self.adapter, &self.layout, cache, kernel, flags)
                .filter(|&pipeline| pipeline != vk::Pipeline::null())
                .ok_or(Error::Refused(kernel.shader.name()))?;
        let calls = executables::Device::new(&self.adapter.instance.raw, &self.device);
        // SAFETY: the pipeline keeps its statistics, only executables that it has are asked about,
        // and nothing uses it afterwards.
        let statistics = unsafe {
            let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
            let first = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
            let statistics = calls.get_pipeline_executable_properties(&info).and_then(|all| {
                if all.is_empty() {
                    Ok(Vec::new())
                } else {
                    calls.get_pipeline_executable_statistics(&first)
                }
            });
            self.device.destroy_pipeline(pipeline, None);
            statistics?
        };
        Ok(statistics.iter().filter_map(read).collect())
    }
}

impl Drop for Compiler<'_> {
    fn drop(&mut self) {
        // SAFETY: no pipeline is left, and the device has never run anything.
        unsafe {
            self.device.destroy_pipeline_layout(self.layout.pipeline, None);
            self.device.destroy_descriptor_set_layout(self.layout.set, None);
            self.device.destroy_device(None);
        }
    }
}

fn read(statistic: &vk::PipelineExecutableStatisticKHR<'_>) -> Option<Statistic> {
    use vk::PipelineExecutableStatisticFormatKHR as Format;
    // SAFETY: the format says which field of the union the driver wrote.
    let value = unsafe {
        match statistic.format {
            Format::BOOL32 => statistic.value.b32.into(),
            Format::INT64 => statistic.value.i64 as f64,
            Format::UINT64 => statistic.value.u64 as f64,
            Format::FLOAT64 => statistic.value.f64,
            _ => return None,
        }
    };
    let name = statistic.name_as_c_str().map(CStr::to_string_lossy).ok()?.into_owned();
    Some(Statistic { name, value })
}
