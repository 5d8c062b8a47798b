//! The cores and their vector instructions.

use super::finding;
use crate::failure::Result;

pub fn describe() -> Result {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let found: Vec<_> =
        vector_extensions().into_iter().filter_map(|(name, has)| has.then_some(name)).collect();
    let vectors = if found.is_empty() { "none recognised".into() } else { found.join(", ") };
    let architecture = std::env::consts::ARCH;
    finding(
        "CPU",
        format_args!("{architecture}, {cores} usable core(s), vector instructions: {vectors}"),
    )
}

fn vector_extensions() -> Vec<(&'static str, bool)> {
    vec![
        #[cfg(target_arch = "x86_64")]
        ("SSE2", is_x86_feature_detected!("sse2")),
        #[cfg(target_arch = "x86_64")]
        ("AVX2", is_x86_feature_detected!("avx2")),
        #[cfg(target_arch = "x86_64")]
        ("FMA", is_x86_feature_detected!("fma")),
        #[cfg(target_arch = "x86_64")]
        ("AVX-512", is_x86_feature_detected!("avx512f")),
        #[cfg(target_arch = "aarch64")]
        ("NEON", std::arch::is_aarch64_feature_detected!("neon")),
    ]
}
