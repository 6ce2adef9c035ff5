//! Finding the machine's GPUs, and what each can do.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{ext, khr, vk};

use crate::Options;

/// The number of storage buffers that a kernel may bind.
pub(crate) const SLOTS: usize = 8;
/// Shaders count bytes in 32 bits, and no driver needs bindings larger than this.
const MOST_BINDING_BYTES: usize = 1 << 30;
const ARM: u32 = 0x13B5;

pub(crate) const DOT_EXTENSIONS: [&CStr; 1] = [khr::shader_integer_dot_product::NAME];
pub(crate) const MATRIX_EXTENSIONS: [&CStr; 4] = [
    khr::cooperative_matrix::NAME,
    khr::shader_float16_int8::NAME,
    khr::vulkan_memory_model::NAME,
    ext::subgroup_size_control::NAME,
];

/// The kinds of device, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceType {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU on the CPU's chip.
    Integrated,
    /// A driver that runs on the CPU.
    Software,
}

/// The cooperative matrices that a device multiplies: square, of f16, summed in f32.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MatrixShape {
    pub side: u32,
    pub subgroup: u32,
}

/// A device that could be opened, as the options let it appear.
#[derive(Clone)]
pub struct Adapter {
    pub(crate) instance: Arc<Instance>,
    pub(crate) handle: vk::PhysicalDevice,
    pub(crate) options: Options,
    pub(crate) queue_family: u32,
    pub(crate) memory_types: vk::PhysicalDeviceMemoryProperties,
    pub(crate) limits: vk::PhysicalDeviceLimits,
    pub(crate) matrix: Option<MatrixShape>,
    /// Mali spills a tile that other GPUs hold with ease.
    pub(crate) has_few_registers: bool,
    /// The device's name.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// It changes with the device and with the driver's build.
    pub identity: String,
    /// What it is.
    pub device_type: DeviceType,
    /// Whether it has integer dot products.
    pub has_dot: bool,
    /// The memory that this process may use.
    pub memory_bytes: u64,
    /// The most bytes in one buffer.
    pub buffer_bytes: usize,
    /// The most bytes that a kernel can reach through one slot.
    pub binding_bytes: usize,
}

pub(crate) struct Instance {
    pub entry: ash::Entry,
    pub raw: ash::Instance,
}

impl Instance {
    fn new() -> Option<Self> {
        // SAFETY: this loads the system's Vulkan library, which has to be trusted.
        let entry = unsafe { ash::Entry::load() }.ok()?;
        // Some drivers leave threads behind, so the library is never unloaded.
        std::mem::forget(entry.clone());
        let application =
            vk::ApplicationInfo::default().engine_name(c"Siskin").api_version(vk::API_VERSION_1_1);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the structures are valid. A loader for Vulkan 1.0 lacks the calls that follow.
        let raw = unsafe {
            entry.try_enumerate_instance_version().ok()??;
            entry.create_instance(&info, None).ok()?
        };
        Some(Self { entry, raw })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every device holds the instance, so none is left.
        unsafe { self.raw.destroy_instance(None) };
    }
}

impl Adapter {
    /// The devices that can run the kernels, best first. There are none without Vulkan 1.1.
    pub fn all(options: &Options) -> Vec<Self> {
        let Some(instance) = Instance::new().map(Arc::new) else { return Vec::new() };
        // SAFETY: the instance is alive.
        let handles = unsafe { instance.raw.enumerate_physical_devices() }.unwrap_or_default();
        let mut all: Vec<_> = handles
            .into_iter()
            .filter_map(|handle| Self::new(&instance, handle, options))
            .collect();
        all.sort_by_key(|adapter| adapter.device_type);
        all
    }

    fn new(
        instance: &Arc<Instance>,
        handle: vk::PhysicalDevice,
        options: &Options,
    ) -> Option<Self> {
        let query = Query::new(instance, handle)?;
        let (basic, limits) = (&query.basic, query.basic.limits);
        if (limits.max_per_stage_descriptor_storage_buffers as usize) < SLOTS {
            return None;
        }
        let device_type = match basic.device_type {
            vk::PhysicalDeviceType::CPU => DeviceType::Software,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceType::Integrated,
            _ => DeviceType::Discrete,
        };
        let name = text(basic.device_name_as_c_str().ok());
        let (driver, (memory_types, memory_bytes)) = (query.driver(), query.memory());
        let build = u128::from_le_bytes(basic.pipeline_cache_uuid);
        let largest: vk::PhysicalDeviceMaintenance3Properties<'_> = query.properties();
        let binding_bytes = MOST_BINDING_BYTES.min(limits.max_storage_buffer_range as usize);
        Some(Self {
            instance: Arc::clone(instance),
            handle,
            options: options.clone(),
            queue_family: query.compute_queue()?,
            memory_types,
            limits,
            matrix: query.matrix_shape().filter(|_| !options.plain && !options.no_matrix),
            has_few_registers: basic.vendor_id == ARM || options.few_registers,
            identity: format!("{name}, {driver}, {:x}, {build:032x}", basic.driver_version),
            name,
            driver,
            device_type,
            has_dot: query.has_dot() && !options.plain && !options.no_dot,
            memory_bytes: memory_bytes.min(options.memory.unwrap_or(u64::MAX)),
            buffer_bytes: largest.max_memory_allocation_size.min(i32::MAX as u64) as usize,
            binding_bytes: binding_bytes.min(options.binding.unwrap_or(usize::MAX)),
        })
    }

    /// Whether it has cooperative matrices that the kernels can use.
    pub fn has_matrix(&self) -> bool {
        self.matrix.is_some()
    }

    /// Whether the CPU can read the device's memory at full speed.
    pub fn shares_memory(&self) -> bool {
        use vk::MemoryPropertyFlags as Flags;
        let wanted = Flags::DEVICE_LOCAL | Flags::HOST_COHERENT | Flags::HOST_CACHED;
        let types = self.memory_types.memory_types_as_slice();
        self.is_unified() && types.iter().any(|own| own.property_flags.contains(wanted))
    }

    pub(crate) fn is_unified(&self) -> bool {
        self.device_type != DeviceType::Discrete && !self.options.discrete
    }

    /// The kind of device that kernels and tiles are chosen for.
    pub(crate) fn tuned_for(&self) -> DeviceType {
        if self.options.as_hardware { DeviceType::Discrete } else { self.device_type }
    }
}

fn text(text: Option<&CStr>) -> String {
    text.unwrap_or_default().to_string_lossy().into_owned()
}

/// Questions to the driver about a device that has Vulkan 1.1.
struct Query<'a> {
    instance: &'a Instance,
    handle: vk::PhysicalDevice,
    basic: vk::PhysicalDeviceProperties,
    extensions: Vec<vk::ExtensionProperties>,
}

impl<'a> Query<'a> {
    fn new(instance: &'a Instance, handle: vk::PhysicalDevice) -> Option<Self> {
        // SAFETY: the handle is of this instance.
        let (basic, extensions) = unsafe {
            let extensions = instance.raw.enumerate_device_extension_properties(handle).ok()?;
            (instance.raw.get_physical_device_properties(handle), extensions)
        };
        (basic.api_version >= vk::API_VERSION_1_1).then_some(Self {
            instance,
            handle,
            basic,
            extensions,
        })
    }

    fn has(&self, names: &[&CStr]) -> bool {
        let has =
            |name| self.extensions.iter().any(|own| own.extension_name_as_c_str() == Ok(name));
        names.iter().copied().all(has)
    }

    fn properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut wanted = T::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut wanted);
        // SAFETY: the handle is of this instance, and callers check for the structure's extension.
        unsafe { self.instance.raw.get_physical_device_properties2(self.handle, &mut all) };
        wanted
    }

    fn features<T: vk::ExtendsPhysicalDeviceFeatures2 + Default>(&self) -> T {
        let mut wanted = T::default();
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut wanted);
        // SAFETY: the handle is of this instance, and callers check for the structure's extension.
        unsafe { self.instance.raw.get_physical_device_features2(self.handle, &mut all) };
        wanted
    }

    fn driver(&self) -> String {
        if !self.has(&[khr::driver_properties::NAME]) {
            return format!("version {:x}", self.basic.driver_version);
        }
        let driver: vk::PhysicalDeviceDriverProperties<'_> = self.properties();
        let words = [driver.driver_name_as_c_str().ok(), driver.driver_info_as_c_str().ok()];
        // Qualcomm's takes several lines.
        words.map(text).join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// A family that only computes leaves the display's queue free.
    fn compute_queue(&self) -> Option<u32> {
        // SAFETY: the handle is of this instance.
        let families =
            unsafe { self.instance.raw.get_physical_device_queue_family_properties(self.handle) };
        let families = (0..).zip(families.iter().map(|family| family.queue_flags));
        let computing = families.filter(|(_, flags)| flags.contains(vk::QueueFlags::COMPUTE));
        Some(computing.min_by_key(|(_, flags)| flags.contains(vk::QueueFlags::GRAPHICS))?.0)
    }

    /// The types of memory, and the room in the largest heap on the device.
    fn memory(&self) -> (vk::PhysicalDeviceMemoryProperties, u64) {
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut all = vk::PhysicalDeviceMemoryProperties2::default();
        if self.has(&[ext::memory_budget::NAME]) {
            all = all.push_next(&mut budget);
        }
        // SAFETY: the handle is of this instance.
        unsafe { self.instance.raw.get_physical_device_memory_properties2(self.handle, &mut all) };
        let memory = all.memory_properties;
        let heaps = memory.memory_heaps_as_slice().iter().zip(budget.heap_budget);
        let local =
            heaps.filter(|(heap, _)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let room = local.map(|(heap, budget)| if budget > 0 { budget } else { heap.size }).max();
        (memory, room.unwrap_or(0))
    }

    fn has_dot(&self) -> bool {
        let features = || self.features::<vk::PhysicalDeviceShaderIntegerDotProductFeatures<'_>>();
        self.has(&DOT_EXTENSIONS) && features().shader_integer_dot_product != 0
    }

    fn matrix_shape(&self) -> Option<MatrixShape> {
        if !self.has(&MATRIX_EXTENSIONS) {
            return None;
        }
        let matrix: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'_> = self.features();
        let half: vk::PhysicalDeviceShaderFloat16Int8Features<'_> = self.features();
        let model: vk::PhysicalDeviceVulkanMemoryModelFeatures<'_> = self.features();
        let control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'_> = self.features();
        let sizes: vk::PhysicalDeviceSubgroupSizeControlProperties<'_> = self.properties();
        let subgroup = self.properties::<vk::PhysicalDeviceSubgroupProperties<'_>>().subgroup_size;
        let needed = [
            matrix.cooperative_matrix,
            half.shader_float16,
            model.vulkan_memory_model,
            // With that model on, the atomics of other kernels need this.
            model.vulkan_memory_model_device_scope,
            control.subgroup_size_control,
            control.compute_full_subgroups,
        ];
        let limits = &self.basic.limits;
        let is_usable = !needed.contains(&0)
            && sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && 4 * subgroup <= limits.max_compute_work_group_size[0]
            && limits.max_compute_shared_memory_size >= 32 << 10;

        let calls =
            khr::cooperative_matrix::Instance::new(&self.instance.entry, &self.instance.raw);
        // SAFETY: the device has the extension.
        let shapes =
            unsafe { calls.get_physical_device_cooperative_matrix_properties(self.handle) };
        let suits = |shape: &vk::CooperativeMatrixPropertiesKHR<'_>| {
            matches!([shape.m_size, shape.n_size, shape.k_size], [8, 8, 8] | [16, 16, 16])
                && [shape.a_type, shape.b_type] == [vk::ComponentTypeKHR::FLOAT16; 2]
                && [shape.c_type, shape.result_type] == [vk::ComponentTypeKHR::FLOAT32; 2]
                && shape.scope == vk::ScopeKHR::SUBGROUP
        };
        let side = shapes.ok()?.into_iter().filter(suits).map(|shape| shape.m_size).max()?;
        is_usable.then_some(MatrixShape { side, subgroup })
    }
}
