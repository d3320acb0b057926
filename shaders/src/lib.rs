//! The WGSL templates of the `gpu-primitives` crates, embedded as text.
//!
//! There is a folder for each family of kernels. `lib/` holds what kernels share; any kernel that
//! `gpu-core-exec` expands, yours included, can import those files by name.

/// Every file as (`family/name.wgsl`, text), sorted by name.
pub static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The text of `family/name.wgsl`.
pub fn get(name: &str) -> Option<&'static str> {
    FILES.binary_search_by_key(&name, |(name, _)| name).ok().map(|index| FILES[index].1)
}
