//! Sets `cfg(gpu_tests)` when `HYBLA_DEVICES` demands a GPU.
//!
//! A test can only be ignored at compile time, and one that returned early would count as passed.

fn main() {
    println!("cargo::rerun-if-env-changed=HYBLA_DEVICES");
    println!("cargo::rustc-check-cfg=cfg(gpu_tests)");
    let devices = std::env::var("HYBLA_DEVICES").unwrap_or_default();
    if devices.trim().to_ascii_lowercase().starts_with("cuda") {
        println!("cargo::rustc-cfg=gpu_tests");
    }
}
