//! Finds and loads NVIDIA's libraries.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use libloading::Library;

use super::Unavailable;
use crate::fork::Once;

/// The major versions that we can call, the newest first.
pub(super) const CUBLAS_MAJORS: [i32; 2] = [13, 12];

static CUBLAS_FOLDERS: Once<Vec<PathBuf>> = Once::new();

/// Names folders to search for cuBLAS if the system's does not suit. Nothing is loaded yet.
///
/// Only the first call counts, and only if it comes before the probe.
pub fn set_cublas_folders(folders: Vec<PathBuf>) {
    CUBLAS_FOLDERS.get_or_init(|| folders);
}

/// Tries the names in cudarc's order, so that the library checked is the one that it will call.
pub(super) fn driver() -> Result<&'static Library, Unavailable> {
    static DRIVER: Once<Result<Library, String>> = Once::new();
    // The unversioned name comes only with development packages, so the next one tells more.
    let load = || open(&file_name("cuda", "")).or_else(|_| open(&file_name("cuda", ".1")));
    DRIVER.get_or_init(load).as_ref().map_err(|cause| Unavailable::NoDriver(cause.clone()))
}

/// For each cuBLAS that there may be, the files to load in turn, of which it is the last. Those of
/// the system's loader come first.
pub(super) fn cublas_candidates() -> Vec<Vec<PathBuf>> {
    let majors = CUBLAS_MAJORS.map(|major| format!(".{major}"));
    // The older ones are loaded only to say that they are too old.
    let suffixes = majors.iter().map(String::as_str).chain([".11", ".10"]);
    let of_system =
        [""].into_iter().chain(suffixes).map(|suffix| vec![file_name("cublas", suffix)]);
    let in_folders = majors.iter().flat_map(|major| {
        CUBLAS_FOLDERS.get().into_iter().flatten().map(move |folder| {
            // It needs its neighbour, and not every release records where that lies.
            ["cublasLt", "cublas"].map(|name| folder.join(file_name(name, major)))
        })
    });
    of_system.chain(in_folders.filter(|[_, cublas]| cublas.exists()).map(Vec::from)).collect()
}

fn file_name(name: &str, version: &str) -> PathBuf {
    format!("{DLL_PREFIX}{name}{DLL_SUFFIX}{version}").into()
}

pub(super) fn open(file: &Path) -> Result<Library, String> {
    // SAFETY: NVIDIA's libraries may be loaded at any time.
    unsafe { Library::new(file.as_os_str()) }
        .map_err(|error| std::error::Error::source(&error).unwrap_or(&error).to_string())
}

/// # Safety
///
/// `F` must be the function's type, and must not be called once the library is unloaded.
pub(super) unsafe fn function<F: Copy>(library: &Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller's promise.
    let symbol = unsafe { library.get::<F>(name.as_bytes()) };
    symbol.map(|symbol| *symbol).map_err(|_| format!("it lacks {name}"))
}

pub(super) fn require_symbols(library: &Library, symbols: &str) -> Result<(), String> {
    // SAFETY: the address is not used.
    let find = |name| unsafe { function::<*const ()>(library, name) }.map(drop);
    symbols.split_whitespace().try_for_each(find)
}

/// Declares a struct of a library's functions, each under its own name.
macro_rules! function_table {
    ($(#[$doc:meta])* $table:ident { $($name:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug)]
        #[allow(non_snake_case, reason = "the names are the library's")]
        pub(super) struct $table {
            $(pub(super) $name: $type,)*
        }

        impl $table {
            /// # Safety
            ///
            /// The library must be the one that has these functions, and outlive their use.
            pub(super) unsafe fn of(library: &libloading::Library) -> Result<Self, String> {
                // SAFETY: the caller's promise.
                unsafe { Ok(Self { $($name: super::libraries::function(library, stringify!($name))?,)* }) }
            }
        }
    };
}
pub(super) use function_table;
