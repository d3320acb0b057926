//! Checks shaders with no GPU.
//!
//! A template is expanded with every combination of the values that its `option`s list, for
//! baseline WebGPU and for a device with subgroups. naga validates each variant and translates it
//! to SPIR-V, MSL and HLSL.
//!
//! ```
//! use gpu_core_exec::Shader;
//! use gpu_testkit::shaders::Check;
//!
//! let half = r#"{% set T = option("T", ["u32", "f32"]) %} fn map(x: {{ T }}) -> {{ T }} { return x / 2; }"#;
//! assert_eq!(Check::new().shader(Shader::new("half.wgsl", half)).run()?, 2);
//! # Ok::<(), gpu_testkit::anyhow::Error>(())
//! ```

mod browser;
mod chromium;
mod files;
mod translate;

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    sync::Mutex,
};

use anyhow::{Result, ensure};
use gpu_core_exec::{
    Capabilities, CheckedVariant, Context, Shader, ShaderError, check_variants, for_browser,
};
use wgpu::Features;

use crate::bench::{Bench, Case};

/// Operations change algorithm with their size, so each case is linked below and above the usual switches.
const CASE_ROWS: [u32; 2] = [1 << 10, 1 << 16];

/// Shaders to check.
#[derive(Default)]
#[must_use = "call `run`"]
pub struct Check<'a> {
    subjects: Vec<Subject<'a>>,
    uses_browser: bool,
}

enum Subject<'a> {
    /// With the folder that its files lie in, if they are on disk.
    Template(Shader, Option<PathBuf>),
    Case(&'a Case),
}

/// Complete WGSL, and where it came from.
enum Module<'a> {
    Expanded(CheckedVariant, Option<&'a Path>),
    Linked { name: String, wgsl: String },
}

impl<'a> Check<'a> {
    /// Nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a template.
    pub fn shader(mut self, shader: impl Into<Shader>) -> Self {
        self.subjects.push(Subject::Template(shader.into(), None));
        self
    }

    /// Adds a WGSL file, which can include the files beside it, or a folder of them.
    ///
    /// In a folder, files include each other by their paths within it. Those in its `lib/`, and
    /// those that another includes, are checked only where they are included.
    pub fn path(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let (folder, shaders) = files::templates(path.as_ref())?;
        self.subjects
            .extend(shaders.into_iter().map(|shader| Subject::Template(shader, Some(folder.clone()))));
        Ok(self)
    }

    /// Adds the shaders that benchmark cases link, with their real accessors.
    pub fn cases(mut self, cases: &[&'a Case]) -> Self {
        self.subjects.extend(cases.iter().map(|&case| Subject::Case(case)));
        self
    }

    /// Has headless Chromium compile everything too, since it enforces uniformity rules that naga does not.
    ///
    /// It is the program that `CHROMIUM` names, or else `chromium` or Chrome on the `PATH`.
    pub fn browser(self, uses_browser: bool) -> Self {
        Self { uses_browser, ..self }
    }

    /// Returns how many distinct modules passed, or an error that gives each fault's file and line.
    pub fn run(self) -> Result<usize> {
        let faults = Faults::default();
        let (mut seen, mut modules, mut for_the_browser) = (HashSet::new(), Vec::new(), Vec::new());
        for (device, capabilities) in targets() {
            // No browser has immediates, and only a linked shader can use them.
            let is_native = capabilities.features.contains(Features::IMMEDIATES);
            let subjects = self.subjects.iter().filter(|own| !is_native || matches!(own, Subject::Case(_)));
            let gpu = crate::noop(&capabilities);
            let found = in_parallel(subjects, |subject| subject.modules(device, &gpu, &faults));
            for module in found.into_iter().flatten().filter(|module| seen.insert(module.wgsl().to_owned())) {
                if self.uses_browser && !is_native {
                    for_the_browser.push((modules.len(), for_browser(module.wgsl(), &capabilities)));
                }
                modules.push((module, device));
            }
        }
        in_parallel(modules.iter(), |(module, device)| {
            if let Err((line, message)) = translate::to_every_backend(module.wgsl()) {
                faults.add(module.error_at(line, message), device);
            }
        });
        if self.uses_browser {
            let (positions, texts): (Vec<_>, Vec<_>) = for_the_browser.into_iter().unzip();
            for (index, line, message) in browser::compile(&texts)? {
                let (module, device) = &modules[positions[index]];
                faults.add(module.error_at(Some(line), format!("Chromium: {message}")), device);
            }
        }
        let faults: Vec<_> = faults.0.into_inner()?.into_values().collect();
        ensure!(faults.is_empty(), "the shader check failed\n\n{}", faults.join("\n\n"));
        Ok(modules.len())
    }
}

fn targets() -> [(&'static str, Capabilities); 3] {
    let baseline = Capabilities::baseline();
    let subgroups =
        Capabilities { features: Features::SUBGROUP, subgroup_sizes: Some(4..=128), ..baseline.clone() };
    let limits = wgpu::Limits {
        max_immediate_size: 256,
        max_compute_invocations_per_workgroup: 1024,
        max_compute_workgroup_size_x: 1024,
        max_compute_workgroup_size_y: 1024,
        max_compute_workgroup_storage_size: 48 << 10,
        ..Default::default()
    };
    let features = Features::SUBGROUP | Features::IMMEDIATES;
    let desktop = Capabilities { features, limits, subgroup_sizes: Some(32..=32), ..baseline.clone() };
    [("baseline WebGPU", baseline), ("subgroups", subgroups), ("a desktop GPU", desktop)]
}

impl Subject<'_> {
    fn modules(&self, device: &str, gpu: &Context, faults: &Faults) -> Vec<Module<'_>> {
        let found = match self {
            Self::Template(shader, folder) => check_variants(shader, gpu.capabilities())
                .map(|all| {
                    all.into_iter().map(|variant| Module::Expanded(variant, folder.as_deref())).collect()
                })
                .map_err(|error| within(folder.as_deref(), error)),
            Self::Case(case) => linked(case, gpu).map_err(|error| ShaderError {
                file: format!("case `{}`", case.op),
                line: None,
                excerpt: String::new(),
                message: format!("{error:#}"),
            }),
        };
        found.map_err(|error| faults.add(error, device)).unwrap_or_default()
    }
}

fn linked(case: &Case, gpu: &Context) -> Result<Vec<Module<'static>>> {
    let mut modules = Vec::new();
    let largest = case.rows().max().unwrap_or(u32::MAX);
    for n in CASE_ROWS.map(|n| n.min(largest)) {
        for (node, wgsl) in Bench::shaders(gpu.clone(), case, n)? {
            modules.push(Module::Linked {
                name: format!("case `{}`, linked shader of `{node}`", case.op),
                wgsl,
            });
        }
    }
    Ok(modules)
}

impl Module<'_> {
    fn wgsl(&self) -> &str {
        match self {
            Self::Expanded(variant, _) => variant.wgsl(),
            Self::Linked { wgsl, .. } => wgsl,
        }
    }

    fn error_at(&self, line: Option<usize>, message: String) -> ShaderError {
        match self {
            Self::Expanded(variant, folder) => within(*folder, variant.error_at(line, message)),
            Self::Linked { name, wgsl } => {
                let excerpt = line.and_then(|line| wgsl.lines().nth(line.checked_sub(1)?));
                ShaderError { file: name.clone(), line, excerpt: excerpt.unwrap_or_default().into(), message }
            }
        }
    }
}

/// `error` with the whole path of its file, unless that is a bundled one.
fn within(folder: Option<&Path>, error: ShaderError) -> ShaderError {
    match folder.map(|folder| folder.join(&error.file)).filter(|path| path.is_file()) {
        Some(path) => ShaderError { file: path.display().to_string(), ..error },
        None => error,
    }
}

/// The first fault found on each line of text, or in each whole file. Other variants would only repeat it.
#[derive(Default)]
struct Faults(Mutex<BTreeMap<String, String>>);

impl Faults {
    fn add(&self, mut error: ShaderError, device: &str) {
        error.message += &format!(" (for {device})");
        let mut faults = self.0.lock().expect("nothing panics while it holds the lock");
        let place = if error.line.is_some() { error.excerpt.trim() } else { &error.file };
        faults.entry(place.to_owned()).or_insert_with(|| error.to_string());
    }
}

/// `work` of each item, in their order.
fn in_parallel<T, R: Send>(items: impl Iterator<Item = T> + Send, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.enumerate());
    let next = || queue.lock().ok()?.next();
    let drain =
        || std::iter::from_fn(next).map(|(position, item)| (position, work(item))).collect::<Vec<_>>();
    let done: BTreeMap<_, _> = std::thread::scope(|scope| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(drain)).collect();
        let joined = workers.into_iter().map(|worker| worker.join());
        joined.flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    done.into_values().collect()
}

#[test]
fn a_folder_is_checked_through_the_files_that_nothing_includes() -> Result<()> {
    let folder = std::env::temp_dir().join(format!("shader-folder-{}", std::process::id()));
    let write = |name: &str, text: &str| std::fs::write(folder.join(name), text);
    std::fs::create_dir_all(folder.join("parts"))?;
    write("parts/twice.wgsl", "// Needs `ONE`.\nfn twice() -> u32 { return 2 * ONE; }")?;
    write("main.wgsl", "const ONE = {{ option('ONE', ['1u', '1']) }};\n{% include 'parts/twice.wgsl' %}")?;
    let sound = Check::new().path(&folder)?.run();
    write("main.wgsl", "{% include \"parts/twice.wgsl\" %}")?;
    let (broken, absent) = (Check::new().path(&folder)?.run(), Check::new().path(folder.join("absent.wgsl")));
    std::fs::remove_dir_all(&folder)?;

    assert_eq!(sound?, 2);
    let report = broken.unwrap_err().to_string();
    assert!(report.contains(&format!("{}:2: ", folder.join("parts/twice.wgsl").display())), "{report}");
    assert!(absent.is_err());
    Ok(())
}
