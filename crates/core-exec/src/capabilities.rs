//! What a device can do, and what to ask an adapter for.

use std::ops::RangeInclusive;

use wgpu::Features;

/// Larger blocks of constants go in a uniform buffer, whatever the device allows.
pub(crate) const MAX_IMMEDIATE_WORDS: usize = 64;

/// What the library may use of a device. Kernels are chosen by this alone, never by vendor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// The device's features.
    pub features: Features,
    /// The device's limits.
    pub limits: wgpu::Limits,
    /// The widths that a subgroup may have, or `None` without subgroups.
    pub subgroup_sizes: Option<RangeInclusive<u32>>,
    /// Whether a CPU runs the shaders.
    pub is_software: bool,
}

impl Capabilities {
    /// What every WebGPU device has: default limits and no features.
    pub fn baseline() -> Self {
        Self {
            features: Features::empty(),
            limits: wgpu::Limits::default(),
            subgroup_sizes: None,
            is_software: false,
        }
    }

    /// What `device` was created with.
    pub fn of(device: &wgpu::Device) -> Self {
        let (features, info) = (device.features(), device.adapter_info());
        let (narrowest, widest) = (info.subgroup_min_size, info.subgroup_max_size);
        let has_subgroups =
            features.contains(Features::SUBGROUP) && 4 <= narrowest && narrowest <= widest && widest <= 128;
        Self {
            features,
            limits: device.limits(),
            subgroup_sizes: has_subgroups.then_some(narrowest..=widest),
            is_software: info.device_type == wgpu::DeviceType::Cpu,
        }
    }

    /// The most bytes that one storage binding can hold.
    pub fn max_binding_bytes(&self) -> u64 {
        // Shaders address words with a `u32`, and drivers disagree about bindings past 2 GiB.
        self.limits.max_storage_buffer_binding_size.min(self.limits.max_buffer_size).min(1 << 31) & !15
    }

    /// The most invocations in a one-dimensional workgroup.
    pub fn max_threads(&self) -> u32 {
        self.limits.max_compute_invocations_per_workgroup.min(self.limits.max_compute_workgroup_size_x)
    }

    /// The largest one-dimensional workgroup whose size is a power of two, up to `most` invocations.
    pub fn widest_workgroup(&self, most: u32) -> u32 {
        1 << self.max_threads().min(most).max(1).ilog2()
    }

    pub(crate) fn immediate_words(&self) -> usize {
        if self.features.contains(Features::IMMEDIATES) {
            (self.limits.max_immediate_size as usize / 4).min(MAX_IMMEDIATE_WORDS)
        } else {
            0
        }
    }
}

/// The features and limits that make this library fastest on `adapter`.
///
/// None is required. If you create the device for other work too, merge these into your own request.
pub fn device_descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
    let mut wanted = Features::SUBGROUP
        | Features::INDIRECT_FIRST_INSTANCE
        | Features::TIMESTAMP_QUERY
        | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
        | Features::TIMESTAMP_QUERY_INSIDE_PASSES;
    wanted.set(Features::IMMEDIATES, adapter.limits().max_immediate_size > 0);
    wgpu::DeviceDescriptor {
        required_features: adapter.features() & wanted,
        required_limits: adapter.limits(),
        ..Default::default()
    }
}
