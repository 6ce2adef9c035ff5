//! Compiling kernels, and keeping the results: in memory, and in a file if there is a folder for it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, process};

use ash::vk;

use crate::adapter::SLOTS;
use crate::{Adapter, Error, Kernel, Refusal, Result, Shader};

/// Every device has room for this many bytes of push constants.
pub(crate) const ARGUMENT_BYTES: u32 = 128;
/// A cache file is this, a checksum, and the driver's own bytes. The last byte is the version.
const MAGIC: &[u8; 8] = b"SiskinP\x01";

/// The layout that all kernels share: the slots, and then a uniform buffer that describes them.
#[derive(Default)]
pub(crate) struct Layout {
    pub set: vk::DescriptorSetLayout,
    pub pipeline: vk::PipelineLayout,
}

impl Layout {
    pub fn create(&mut self, device: &ash::Device) -> Result<()> {
        let stage = vk::ShaderStageFlags::COMPUTE;
        let bindings: [_; SLOTS + 1] = std::array::from_fn(|slot| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(slot as u32);
            binding
                .descriptor_type(Self::descriptor_type(slot))
                .descriptor_count(1)
                .stage_flags(stage)
        });
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the structure is valid.
        self.set = unsafe { device.create_descriptor_set_layout(&info, None) }?;
        let sets = [self.set];
        let arguments = [vk::PushConstantRange::default().stage_flags(stage).size(ARGUMENT_BYTES)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
        // SAFETY: the structure is valid.
        self.pipeline =
            unsafe { device.create_pipeline_layout(&info.push_constant_ranges(&arguments), None) }?;
        Ok(())
    }

    pub fn descriptor_type(slot: usize) -> vk::DescriptorType {
        if slot < SLOTS {
            vk::DescriptorType::STORAGE_BUFFER
        } else {
            vk::DescriptorType::UNIFORM_BUFFER
        }
    }
}

#[derive(Default)]
pub(crate) struct Pipelines {
    /// Refusals are kept too, so that the driver is asked only once.
    compiled: HashMap<Kernel, Result<vk::Pipeline>>,
    cache: vk::PipelineCache,
    file: Option<PathBuf>,
    /// The size of the driver's cache when it was last read or written.
    saved_bytes: usize,
    has_warned: bool,
}

impl Pipelines {
    pub fn open_cache(
        &mut self,
        device: &ash::Device,
        adapter: &Adapter,
        folder: &Path,
    ) -> Result<()> {
        let file =
            folder.join(format!("{:016x}.pipelines", hash((&adapter.identity, Shader::build()))));
        let bytes = fs::read(&file).unwrap_or_default();
        let data = checked(&bytes).unwrap_or_default();
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
        // SAFETY: the data is what this driver gave, since drivers crash on anything else.
        self.cache = unsafe { device.create_pipeline_cache(&info, None) }?;
        (self.file, self.saved_bytes) = (Some(file), data.len());
        Ok(())
    }

    pub fn save_cache(&mut self, device: &ash::Device) {
        let Some(file) = &self.file else { return };
        // SAFETY: the cache is of this device.
        let data = unsafe { device.get_pipeline_cache_data(self.cache) }.unwrap_or_default();
        if data.len() <= self.saved_bytes {
            return;
        }
        self.saved_bytes = data.len();
        let partial = file.with_extension(process::id().to_string());
        let written = fs::create_dir_all(file.parent().unwrap_or(file))
            .and_then(|()| fs::write(&partial, sealed(&data)))
            .and_then(|()| fs::rename(&partial, file));
        if let Err(error) = written {
            log::warn!("cannot keep the GPU's kernels in {}: {error}", file.display());
            let _ = fs::remove_file(partial);
            self.file = None;
        }
    }

    pub fn get(
        &mut self,
        device: &ash::Device,
        adapter: &Adapter,
        layout: &Layout,
        kernel: &Kernel,
    ) -> Result<vk::Pipeline> {
        if let Some(known) = self.compiled.get(kernel) {
            return known.clone();
        }
        let refusal = Error::Refused(kernel.shader.name());
        let is_refused = match adapter.options.refuse {
            Some(Refusal::Tuned) => kernel.shader.is_tuned(),
            Some(Refusal::Attention) => kernel.shader == Shader::Attention,
            refusal => refusal.is_some(),
        };
        let flags = vk::PipelineCreateFlags::empty();
        let pipeline =
            (!is_refused).then(|| compile(device, adapter, layout, self.cache, kernel, flags));
        // Some drivers report success and give no pipeline.
        let pipeline = pipeline.flatten().filter(|&pipeline| pipeline != vk::Pipeline::null());
        if pipeline.is_none() && !std::mem::replace(&mut self.has_warned, true) {
            let instead = if kernel.shader.is_tuned() { "a plainer kernel" } else { "the CPU" };
            log::warn!("{refusal}, so {instead} does its work");
        }
        self.compiled.entry(*kernel).or_insert(pipeline.ok_or(refusal)).clone()
    }

    /// # Safety
    /// The device must be idle.
    pub unsafe fn destroy(&mut self, device: &ash::Device) {
        // SAFETY: nothing is using them.
        unsafe {
            self.compiled.values().flatten().for_each(|&own| device.destroy_pipeline(own, None));
            device.destroy_pipeline_cache(self.cache, None);
        }
    }
}

pub(crate) fn compile(
    device: &ash::Device,
    adapter: &Adapter,
    layout: &Layout,
    cache: vk::PipelineCache,
    kernel: &Kernel,
    flags: vk::PipelineCreateFlags,
) -> Option<vk::Pipeline> {
    let code = kernel.shader.spirv();
    let info = vk::ShaderModuleCreateInfo::default().code(&code);
    // SAFETY: the code is valid SPIR-V, and needs only features that the device was opened with.
    let module = unsafe { device.create_shader_module(&info, None) }.ok()?;
    let entries: Vec<_> = (0..kernel.constants.len() as u32)
        .map(|id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 })
        .collect();
    let constants = vk::SpecializationInfo::default().map_entries(&entries);
    let constants = constants.data(bytemuck::cast_slice(&kernel.constants));
    let mut stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(vk::ShaderStageFlags::COMPUTE)
        .module(module)
        .name(c"main")
        .specialization_info(&constants);
    let mut subgroup = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
    if let (Shader::GemmMatrix, Some(shape)) = (kernel.shader, adapter.matrix) {
        subgroup.required_subgroup_size = shape.subgroup;
        stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        stage = stage.push_next(&mut subgroup);
    }
    let info =
        vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(layout.pipeline);
    // SAFETY: the structures are valid, and a pipeline does not need its module once it is made.
    unsafe {
        let pipelines = device.create_compute_pipelines(cache, &[info], None);
        device.destroy_shader_module(module, None);
        pipelines.ok()?.pop()
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn sealed(data: &[u8]) -> Vec<u8> {
    [MAGIC, &hash(data).to_le_bytes(), data].concat()
}

fn checked(file: &[u8]) -> Option<&[u8]> {
    let (checksum, data) = file.strip_prefix(MAGIC)?.split_first_chunk()?;
    (*checksum == hash(data).to_le_bytes()).then_some(data)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_cache_never_reaches_the_driver() {
        let file = sealed(b"the driver's bytes");
        assert_eq!(checked(&file), Some(&b"the driver's bytes"[..]));
        for at in 0..file.len() {
            let mut changed = file.clone();
            changed[at] ^= 1;
            assert_eq!((checked(&changed), checked(&file[..at])), (None, None));
        }
    }
}
