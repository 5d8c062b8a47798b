//! Link options of the shared library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // Cargo would pass an option for a `cdylib` on to the Python extension, as it does the next.
        println!("cargo::rustc-link-arg=-Wl,-soname,libhybla_blas.so");
        // Worker threads outlive a `dlclose`.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
