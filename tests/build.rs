//! Sets `cfg(shared_data)` if the real inputs lie beside the checkout. Without them, their tests show as ignored.

use std::path::Path;

fn main() {
    let data = Path::new("../../shared/data");
    println!("cargo::rustc-check-cfg=cfg(shared_data)");
    // A path that does not exist would rerun this script, and rebuild the crate, every time.
    println!(
        "cargo::rerun-if-changed={}",
        if data.is_dir() { data } else { Path::new("build.rs") }.display()
    );
    if data.is_dir() {
        println!("cargo::rustc-cfg=shared_data");
    }
}
