//! Asks naga what an expanded shader declares, reads and writes.

use naga::{
    AddressSpace, Module, ShaderStage, TypeInner,
    valid::{FunctionInfo, GlobalUse, ModuleInfo, ValidationFlags, Validator},
};
use wgpu::{Features, TextureViewDimension};

use super::{Accessor, Plain, Port, PortKind, Role, ValueType, Variant, template::Expansion};
use crate::{Capabilities, ShaderError};

/// A validated shader, without its accessors.
#[derive(Debug)]
pub(crate) struct Interface {
    pub text: String,
    pub ports: Vec<Port>,
    pub entry: Entry,
    pub zeroes_workgroup_memory: bool,
    /// The invocations in a workgroup, or 0 for anything but a compute shader.
    pub threads: u32,
}

#[derive(Debug)]
pub(crate) enum Entry {
    Compute(String),
    Render { vertex: String, fragment: Option<String> },
    Function { name: String, result: ValueType },
}

impl Interface {
    pub fn reflect(variant: &Variant, capabilities: &Capabilities) -> Result<Self, ShaderError> {
        let defines = variant.defines.iter().map(|(name, value)| (*name, value));
        let expansion = Expansion::new(&variant.shader, defines, capabilities)?;
        let (module, info) = validate(&expansion, capabilities)?;
        let whole = |message| expansion.error_at(None, message);
        let (entry, reached, mut ports) = find_entry(&module, &info, variant).map_err(whole)?;

        let mut text = expansion.text.clone();
        for declared in &expansion.declarations.ports {
            let stub = declared.stub();
            let at_declaration = |message| expansion.error_at(expansion.text.find(&stub), message);
            ports.push(resolve(&module, &reached, declared, variant.role).map_err(at_declaration)?);
            text = text.replacen(&stub, "", 1);
        }
        for (handle, variable) in module.global_variables.iter() {
            let at_variable =
                |message| expansion.error_at(start_of(module.global_variables.get_span(handle)), message);
            let used = reached.iter().fold(GlobalUse::empty(), |used, function| used | function[handle]);
            ports.extend(plain_port(&module, variable, used, variant.role).map_err(at_variable)?);
        }
        for (position, port) in ports.iter().enumerate() {
            if ports[..position].iter().any(|other| other.name == port.name) {
                return Err(whole(format!("two bindings are called `{}`; rename one", port.name)));
            }
        }
        let is_chosen = |own: &&naga::EntryPoint| matches!(&entry, Entry::Compute(name) if *name == own.name);
        let threads =
            module.entry_points.iter().find(is_chosen).map_or(0, |own| own.workgroup_size.iter().product());
        let zeroes_workgroup_memory = !expansion.declarations.skips_zeroing;
        Ok(Self { text, ports, entry, zeroes_workgroup_memory, threads })
    }

    /// What a function returns.
    pub fn result(&self) -> Option<&ValueType> {
        if let Entry::Function { result, .. } = &self.entry { Some(result) } else { None }
    }

    pub fn tile_rows(&self) -> Option<u32> {
        self.ports
            .iter()
            .find_map(|port| if let PortKind::Tile(rows) = port.kind { Some(rows) } else { None })
    }
}

fn start_of(span: naga::Span) -> Option<usize> {
    span.to_range().map(|range| range.start)
}

/// Parses the text, and checks it against what the device can do.
pub(super) fn validate(
    expansion: &Expansion,
    capabilities: &Capabilities,
) -> Result<(Module, ModuleInfo), ShaderError> {
    let module = naga::front::wgsl::parse_str(&expansion.text).map_err(|error| {
        let mut message = error.message().to_owned();
        for note in error.labels().map(|(_, label)| label).chain(error.notes()) {
            if !message.contains(note) {
                message = format!("{message}; {note}");
            }
        }
        // A label inside a stub describes the accessor. The caller's line is the one to mend.
        let starts: Vec<_> = error.labels().filter_map(|(span, _)| start_of(span)).collect();
        let own = starts.iter().find(|&&start| !expansion.text[start..].starts_with("lk_"));
        expansion.error_at(own.or(starts.first()).copied(), message)
    })?;
    let info = Validator::new(ValidationFlags::all(), shader_capabilities(capabilities))
        .validate(&module)
        .map_err(|error| {
            let causes = std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |cause| {
                cause.source()
            });
            let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
            expansion.error_at(error.spans().last().and_then(|(span, _)| start_of(*span)), message)
        })?;
    for (index, entry) in
        module.entry_points.iter().enumerate().filter(|(_, entry)| entry.stage == ShaderStage::Compute)
    {
        check_workgroup(&module, entry, info.get_entry_point(index), &capabilities.limits).map_err(
            |message| expansion.error_at(expansion.text.find(&format!("fn {}(", entry.name)), message),
        )?;
    }
    Ok((module, info))
}

fn shader_capabilities(capabilities: &Capabilities) -> naga::valid::Capabilities {
    use naga::valid::Capabilities as Naga;
    // The device has the last word on the rarer features, when the pipeline is created.
    let mut allowed = Naga::all() - Naga::IMMEDIATES;
    allowed.set(Naga::SUBGROUP, capabilities.subgroup_sizes.is_some());
    for (shader, feature) in [
        (Naga::FLOAT64, Features::SHADER_F64),
        (Naga::SHADER_FLOAT16, Features::SHADER_F16),
        (Naga::SHADER_INT64, Features::SHADER_INT64),
        (Naga::SHADER_FLOAT32_ATOMIC, Features::SHADER_FLOAT32_ATOMIC),
        (Naga::SUBGROUP_BARRIER, Features::SUBGROUP_BARRIER),
        (Naga::MEMORY_DECORATION_COHERENT, Features::MEMORY_DECORATION_COHERENT),
        (Naga::MEMORY_DECORATION_VOLATILE, Features::MEMORY_DECORATION_VOLATILE),
    ] {
        allowed.set(shader, capabilities.features.contains(feature));
    }
    allowed
}

fn check_workgroup(
    module: &Module,
    entry: &naga::EntryPoint,
    info: &FunctionInfo,
    limits: &wgpu::Limits,
) -> Result<(), String> {
    let [x, y, z] = entry.workgroup_size.map(u64::from);
    let memory = (module.global_variables.iter())
        .filter(|(handle, variable)| variable.space == AddressSpace::WorkGroup && !info[*handle].is_empty())
        .map(|(_, variable)| module.types[variable.ty].inner.try_size(module.to_ctx()).unwrap_or(u32::MAX))
        .map(|bytes| u64::from(bytes).next_multiple_of(16))
        .sum();
    let needs = [
        (x * y * z, limits.max_compute_invocations_per_workgroup, "invocations"),
        (x, limits.max_compute_workgroup_size_x, "invocations along x"),
        (y, limits.max_compute_workgroup_size_y, "invocations along y"),
        (z, limits.max_compute_workgroup_size_z, "invocations along z"),
        (memory, limits.max_compute_workgroup_storage_size, "bytes of workgroup memory"),
    ];
    match needs.into_iter().find(|&(needed, limit, _)| needed > u64::from(limit)) {
        Some((needed, limit, unit)) => {
            Err(format!("a workgroup needs {needed} {unit}, but the device allows {limit}"))
        }
        None => Ok(()),
    }
}

/// The entry, what it reaches, and the ports that are its arguments.
type Found<'a> = (Entry, Vec<&'a FunctionInfo>, Vec<Port>);

fn find_entry<'a>(module: &Module, info: &'a ModuleInfo, variant: &Variant) -> Result<Found<'a>, String> {
    let wanted = variant.entry.as_deref();
    let stage = |stage, wanted: Option<&str>| {
        let all = module.entry_points.iter().enumerate().filter(|(_, entry)| entry.stage == stage);
        let mut found = all.filter(|(_, entry)| wanted.is_none_or(|name| entry.name == name));
        match (found.next(), found.next()) {
            (Some(_), Some(_)) => {
                Err(format!("it has several {stage:?} entry points; keep one, or name it with `.entry(..)`"))
            }
            (found, _) => Ok(found.map(|(index, entry)| (entry.name.clone(), info.get_entry_point(index)))),
        }
    };
    let missing = |what| {
        format!("it has no {what}{}", wanted.map(|name| format!(" called `{name}`")).unwrap_or_default())
    };
    match variant.role {
        Role::Compute => {
            let (name, reached) =
                stage(ShaderStage::Compute, wanted)?.ok_or_else(|| missing("`@compute` entry point"))?;
            Ok((Entry::Compute(name), vec![reached], Vec::new()))
        }
        Role::Render => {
            let (vertex, reached) =
                stage(ShaderStage::Vertex, None)?.ok_or_else(|| missing("`@vertex` entry point"))?;
            let (fragment, also_reached) = stage(ShaderStage::Fragment, None)?.unzip();
            Ok((
                Entry::Render { vertex, fragment },
                [reached].into_iter().chain(also_reached).collect(),
                Vec::new(),
            ))
        }
        Role::Function => {
            let name = wanted.unwrap_or("map");
            let found = module.functions.iter().find(|(_, function)| function.name.as_deref() == Some(name));
            let (handle, function) = found.ok_or(format!("it has no function called `{name}`"))?;
            let result = function.result.as_ref().ok_or(format!("`{name}` returns nothing"))?;
            let result = words_only(ValueType::of(module, result.ty))?;
            let arguments = function.arguments.iter().map(|argument| {
                let ty = words_only(ValueType::of(module, argument.ty))?;
                let port = Port::new(argument.name.as_deref().unwrap_or_default(), PortKind::Argument, ty);
                Ok(Port { used: vec![Accessor::Get], ..port })
            });
            let arguments = arguments.collect::<Result<_, String>>()?;
            Ok((Entry::Function { name: name.into(), result }, vec![&info[handle]], arguments))
        }
    }
}

fn words_only(ty: ValueType) -> Result<ValueType, String> {
    if ty.is_words() {
        return Ok(ty);
    }
    Err(format!("`{}` cannot be a row or a parameter; use a fixed-size type made of 32-bit scalars", ty.name))
}

/// Fills in a declared port's types and uses.
fn resolve(module: &Module, reached: &[&FunctionInfo], declared: &Port, role: Role) -> Result<Port, String> {
    let marker = |name: String| {
        let found =
            module.global_variables.iter().find(|(_, variable)| variable.name.as_ref() == Some(&name));
        found.ok_or(format!("`{}` is declared inside a comment or an import", declared.name))
    };
    let resolve_type = |position, ty: &ValueType| {
        let mut resolved = ValueType::of(module, marker(declared.type_marker(position))?.1.ty);
        resolved.is_raw = ty.is_raw;
        words_only(resolved)
    };
    let mut port = declared.clone();
    port.ty = resolve_type(declared.arguments.len(), &declared.ty)?;
    for (position, ty) in port.arguments.iter_mut().enumerate() {
        *ty = resolve_type(position, ty)?;
    }
    for (position, &accessor) in declared.kind.accessors().iter().enumerate() {
        let (handle, _) = marker(declared.use_marker(position))?;
        if reached.iter().any(|function| !function[handle].is_empty()) {
            port.used.push(accessor);
        }
    }
    let is_input =
        !port.writes() && matches!(port.kind, PortKind::Table | PortKind::Param | PortKind::Function);
    match role {
        Role::Function if !is_input && port.kind != PortKind::Window => {
            Err("a map takes rows as its function's parameters, and may only declare functions, and tables, windows and params to read".into())
        }
        Role::Render if !is_input => Err("a render shader may only declare functions, and tables and params to read".into()),
        _ => Ok(port),
    }
}

fn plain_port(
    module: &Module,
    variable: &naga::GlobalVariable,
    used: GlobalUse,
    role: Role,
) -> Result<Option<Port>, String> {
    let (Some(name), Some(naga::ResourceBinding { group, binding })) = (&variable.name, variable.binding)
    else {
        return Ok(None);
    };
    if role == Role::Function {
        return Err(format!(
            "a map cannot have `@binding` variables; make `{name}` a parameter or a `table`"
        ));
    }
    let mut ty = ValueType::of(module, variable.ty);
    let is_written = used.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC);
    let mut writes = is_written;
    let resource = match (variable.space, &module.types[variable.ty].inner) {
        (AddressSpace::Uniform, _) => Plain::Uniform,
        (AddressSpace::Storage { access }, inner) => {
            let (min_bytes, mut stride_bytes) = (ty.size_bytes, None);
            if let TypeInner::Array { base, size: naga::ArraySize::Dynamic, stride } = *inner {
                (ty, stride_bytes) = (ValueType::of(module, base), Some(stride));
            }
            // wgpu takes a writable binding for a write, whatever the shader does with it.
            writes = access.contains(naga::StorageAccess::STORE);
            Plain::Storage { read_only: !writes, min_bytes, stride_bytes }
        }
        (_, &TypeInner::Sampler { comparison }) => Plain::Sampler { comparison },
        (_, &TypeInner::Image { dim, arrayed, class }) => {
            let dimension = match (dim, arrayed) {
                (naga::ImageDimension::D1, _) => TextureViewDimension::D1,
                (naga::ImageDimension::D2, false) => TextureViewDimension::D2,
                (naga::ImageDimension::D2, true) => TextureViewDimension::D2Array,
                (naga::ImageDimension::D3, _) => TextureViewDimension::D3,
                (naga::ImageDimension::Cube, false) => TextureViewDimension::Cube,
                (naga::ImageDimension::Cube, true) => TextureViewDimension::CubeArray,
            };
            Plain::Texture { dimension, class }
        }
        _ => return Err(format!("`{name}` is of a kind that the graph cannot bind; use a raw node")),
    };
    let reads = used.intersects(GlobalUse::READ | GlobalUse::ATOMIC) || !is_written;
    let accessors = [(reads, Accessor::Load), (writes, Accessor::Store)];
    let used = accessors
        .into_iter()
        .filter(|(is_used, _)| *is_used && !used.is_empty())
        .map(|(_, accessor)| accessor);
    Ok(Some(Port {
        used: used.collect(),
        ..Port::new(name, PortKind::Plain { group, binding, resource }, ty)
    }))
}
