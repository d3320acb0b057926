//! Runs naga's backends, as wgpu does on Vulkan, Metal and Direct3D 12.

use std::fmt::Display;

use naga::{
    back::{hlsl, msl, pipeline_constants::process_overrides, spv},
    valid::{Capabilities, ValidationFlags, Validator},
};

/// A line of the WGSL, if the fault has one, and what is wrong.
type Fault = (Option<usize>, String);

pub(super) fn to_every_backend(wgsl: &str) -> Result<(), Fault> {
    let line = |place: Option<naga::SourceLocation>| place.map(|place| place.line_number as usize);
    let module = naga::front::wgsl::parse_str(wgsl)
        .map_err(|error| (line(error.location(wgsl)), error.message().to_owned()))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| (line(error.location(wgsl)), error.to_string()))?;
    let (module, info) = process_overrides(&module, &info, None, &Default::default())
        .map_err(|error| (None, error.to_string()))?;

    let options = spv::Options { lang_version: (1, 3), ..Default::default() };
    spv::write_vec(&module, &info, &options, None).map_err(failure("SPIR-V"))?;

    let options = msl::Options { lang_version: (2, 4), ..Default::default() };
    let (_, written) =
        msl::write_string(&module, &info, &options, &Default::default()).map_err(failure("MSL"))?;
    written.entry_point_names.into_iter().try_for_each(|name| name.map(drop)).map_err(failure("MSL"))?;

    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_0,
        immediates_target: Some(Default::default()),
        ..Default::default()
    };
    let written = hlsl::Writer::new(String::new(), &options, &Default::default()).write(&module, &info, None);
    let names = written.map_err(failure("HLSL"))?.entry_point_names;
    names.into_iter().try_for_each(|name| name.map(drop)).map_err(failure("HLSL"))
}

fn failure<E: Display>(language: &str) -> impl Fn(E) -> Fault {
    move |error| (None, format!("cannot be translated to {language}: {error}"))
}
