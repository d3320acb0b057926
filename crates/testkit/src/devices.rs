//! The device matrix.

use std::{fmt, ops::Deref, sync::OnceLock};

use gpu_core_exec::{Capabilities, Context, device_descriptor};

/// A context to test on, which prints as its name.
pub struct Device {
    /// What sets it apart.
    pub name: &'static str,
    context: Context,
}

impl Deref for Device {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device `{}`", self.name)
    }
}

/// Devices on the fastest adapter, shared by all tests of the process:
///
/// | Name | Capabilities |
/// |---|---|
/// | `fastest` | All that the library can use |
/// | `baseline` | Default WebGPU limits and no features |
/// | `cramped` | Those, with 64 KiB bindings, 256 KiB buffers and 3 workgroups a dispatch. The look-back always falls back |
/// | `unknown width` | Subgroups that may be 4 to 128 wide, and the look-back's fallback; only if the adapter has subgroups |
///
/// `GPU_TEST_DEVICES=fastest,baseline` keeps some. lavapipe's subgroups are 4, 8 or 16 wide with
/// `LP_NATIVE_VECTOR_WIDTH` at 128, 256 or 512, and `cargo xtask test` runs each.
///
/// # Panics
///
/// If there is no adapter, or if the variable names no device.
pub fn devices() -> Vec<&'static Device> {
    let wanted = std::env::var("GPU_TEST_DEVICES").unwrap_or_default();
    let kept: Vec<_> = all()
        .iter()
        .filter(|device| wanted.is_empty() || wanted.split(',').any(|name| name == device.name))
        .collect();
    assert!(!kept.is_empty(), "GPU_TEST_DEVICES={wanted} names none of {:?}", all());
    kept
}

/// The first of [`devices`], for tests that do not depend on capabilities.
pub fn fastest() -> &'static Device {
    &all()[0]
}

fn all() -> &'static [Device] {
    static ALL: OnceLock<Vec<Device>> = OnceLock::new();
    ALL.get_or_init(|| {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle().with_env());
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options))
            .expect("GPU tests need an adapter; `cargo xtask test` installs a software one");
        let open = |descriptor: &wgpu::DeviceDescriptor| {
            let (device, queue) =
                pollster::block_on(adapter.request_device(descriptor)).expect("the adapter refused a device");
            Context::new(&device, &queue)
        };
        let (fastest, baseline) = (open(&device_descriptor(&adapter)), open(&Default::default()));
        // wgpu enforces these two. Its buffers stay large, since the harness uploads whole operands.
        let required_limits = wgpu::Limits {
            max_storage_buffer_binding_size: 64 << 10,
            max_compute_workgroups_per_dimension: 3,
            ..Default::default()
        };
        let cramped = open(&wgpu::DeviceDescriptor { required_limits, ..Default::default() });
        let stalling = |context: &Context, change: fn(&mut Capabilities)| {
            let mut capabilities = context.capabilities().clone();
            change(&mut capabilities);
            Context::with_capabilities(context.device(), context.queue(), capabilities)
                .with_tuning("look_back.force_fallback", 1)
        };
        let cramped = stalling(&cramped, |capabilities| capabilities.limits.max_buffer_size = 256 << 10);
        let unknown_width = (fastest.capabilities().subgroup_sizes.is_some()).then(|| {
            ("unknown width", stalling(&fastest, |capabilities| capabilities.subgroup_sizes = Some(4..=128)))
        });
        let always = [("fastest", fastest), ("baseline", baseline), ("cramped", cramped)];
        always.into_iter().chain(unknown_width).map(|(name, context)| Device { name, context }).collect()
    })
}

/// A context with these capabilities that validates everything and runs no shader. It needs no adapter.
pub fn noop(capabilities: &Capabilities) -> Context {
    let descriptor = wgpu::DeviceDescriptor {
        required_features: capabilities.features,
        required_limits: capabilities.limits.clone(),
        ..Default::default()
    };
    let (device, queue) = wgpu::Device::noop(&descriptor);
    Context::with_capabilities(&device, &queue, capabilities.clone())
}
