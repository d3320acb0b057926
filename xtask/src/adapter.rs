//! Making sure that there is an adapter.

use std::{ffi::OsString, fs, process::Command};

use anyhow::{Context, Result, bail, ensure};

use crate::cargo::{self, Profile, run};

const PACKAGES: [&str; 2] = ["mesa-vulkan-drivers", "libvulkan1"];

/// Describes the adapter. If there is none, it first installs a software one where it knows how.
pub fn ensure() -> Result<String> {
    let mut probe = cargo::build("adapter", Profile::Test)?;
    if let Ok(adapter) = describe(&mut probe) {
        return Ok(adapter);
    }
    if !is_like_debian(&fs::read_to_string("/etc/os-release").unwrap_or_default()) {
        bail!(
            "there is no GPU adapter; install your GPU's driver, or Mesa's software Vulkan (lavapipe): \
             `mesa-vulkan-drivers` on Fedora, `vulkan-swrast` on Arch"
        );
    }
    eprintln!("There is no GPU adapter. Installing Mesa's software Vulkan: {}", PACKAGES.join(" "));
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout.trim_ascii() == b"0");
    let apt = |arguments: &[&str]| {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        run(command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]).args(arguments))
    };
    // One unreachable source fails the update, yet the packages may come from another.
    apt(&["update"]).ok();
    if apt(&[&["install", "--yes", "--no-install-recommends"][..], &PACKAGES].concat()).is_err() {
        bail!("cannot install them; as root, run `apt-get install {}`", PACKAGES.join(" "));
    }
    describe(&mut probe).context("there is still no adapter")
}

/// The environment that gives lavapipe subgroups of `width`.
pub fn lavapipe_settings(width: u32) -> Result<[(&'static str, OsString); 2]> {
    let programs = cargo::programs()?;
    let settings = [
        ("LP_NATIVE_VECTOR_WIDTH", (32 * width).to_string().into()),
        // Code compiled for one width must never be served to another.
        ("MESA_SHADER_CACHE_DIR", programs.join(format!("mesa-cache-{width}")).into()),
    ];
    let adapter = describe(cargo::without_noise(programs.join("adapter")).envs(settings.clone()))?;
    ensure!(
        adapter.ends_with(&format!(" {width} to {width}")),
        "asked for subgroups of {width}, but got {adapter}"
    );
    Ok(settings)
}

fn describe(probe: &mut Command) -> Result<String> {
    let output = probe.output()?;
    let [description, complaint] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "{}", complaint.trim().trim_start_matches("error: "));
    Ok(description.trim().to_owned())
}

fn is_like_debian(os_release: &str) -> bool {
    let names =
        os_release.lines().filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")));
    names.flat_map(|names| names.split([' ', '"', '\''])).any(|name| name == "debian" || name == "ubuntu")
}

#[test]
fn debian_and_its_derivatives_are_recognised() {
    assert!(is_like_debian("NAME=\"Debian GNU/Linux\"\nID=debian\n"));
    assert!(is_like_debian("ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n"));
    assert!(!is_like_debian("ID=fedora\nHOME_URL=\"https://example.org/not debian\"\n"));
}
