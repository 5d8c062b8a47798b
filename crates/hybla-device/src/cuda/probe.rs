//! Finds out whether CUDA can be used, in an order in which nothing can panic.
//!
//! cudarc panics on a missing library or symbol, so both are looked for here first.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::sync::OnceLock;

use cudarc::cublas::sys as blas;
use cudarc::driver::sys::{self, CUresult};
use hybla_tile::DeviceError;
use libloading::Library;

use super::status::Status;

const OLDEST_CUBLAS: i32 = 12;

/// Every driver function that this backend calls.
const DRIVER_SYMBOLS: &str = "cuInit cuDriverGetVersion cuDeviceGetCount cuDeviceGet \
    cuDeviceGetName cuDeviceGetAttribute cuDeviceTotalMem_v2 cuDevicePrimaryCtxRetain \
    cuDevicePrimaryCtxRelease_v2 cuCtxPushCurrent_v2 cuCtxPopCurrent_v2 cuCtxGetCurrent \
    cuCtxGetStreamPriorityRange cuMemAlloc_v2 cuMemFree_v2 cuMemHostAlloc cuMemFreeHost \
    cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemsetD8Async \
    cuMemcpy2DAsync_v2 cuMemHostRegister_v2 cuMemHostUnregister cuStreamCreateWithPriority \
    cuStreamDestroy_v2 cuStreamWaitEvent cuStreamSynchronize cuEventCreate cuEventDestroy_v2 \
    cuEventRecord cuEventQuery cuEventSynchronize cuEventElapsedTime cuModuleLoadData \
    cuModuleUnload cuModuleGetFunction cuLaunchKernel cuLaunchCooperativeKernel";

/// What it also calls to use a part of a GPU. They came with CUDA 12.5.
const PARTITION_SYMBOLS: &str = "cuDeviceGetDevResource cuDevSmResourceSplitByCount \
    cuDevResourceGenerateDesc cuGreenCtxCreate cuGreenCtxDestroy cuGreenCtxStreamCreate";

/// Every cuBLAS function that this backend calls.
const CUBLAS_SYMBOLS: &str = "cublasGetProperty cublasCreate_v2 cublasDestroy_v2 \
    cublasSetStream_v2 cublasSetMathMode cublasSetSmCountTarget \
    cublasSgemm_v2 cublasDgemm_v2 cublasCgemm_v2 cublasZgemm_v2";

/// A working driver and cuBLAS.
#[derive(Clone, Debug)]
pub struct Installation {
    /// The newest CUDA version that the driver supports, such as `13.0`.
    pub driver_version: String,
    /// cuBLAS's version.
    pub cublas_version: String,
    /// How many GPUs this process can see; at least one.
    pub device_count: usize,
}

/// Why there is no GPU to use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Unavailable {
    #[error("the NVIDIA driver's library could not be loaded ({0})")]
    NoDriver(String),
    #[error("the libcuda that was found is a stub for linking, not a driver")]
    StubDriver,
    #[error("the NVIDIA driver is too old: {0}")]
    OldDriver(String),
    #[error("the NVIDIA driver cannot set aside a part of a GPU: {0}")]
    NoPartitions(String),
    #[error("the driver shows no GPU{}", visibility_note())]
    NoDevice,
    #[error("cuBLAS could not be loaded ({0})")]
    NoCublas(String),
    #[error("cuBLAS is too old: {0}")]
    OldCublas(String),
    #[error("there is no cuda:{ordinal}: the driver shows {count} GPU(s)")]
    NoSuchDevice { ordinal: usize, count: usize },
    #[error("{model} has compute capability {major}.{minor}, which is too old")]
    OldDevice { model: String, major: i32, minor: i32 },
    #[error(transparent)]
    Failed(#[from] DeviceError),
}

impl Unavailable {
    /// What the user can do about it.
    pub fn advice(&self) -> &'static str {
        match self {
            Self::NoDriver(_) => {
                "On a machine with an NVIDIA GPU, install its driver. In a container, pass the GPU in."
            }
            Self::StubDriver => {
                "Take CUDA's stubs folder out of LD_LIBRARY_PATH. In a container, pass the GPU in."
            }
            Self::OldDriver(_) => {
                "Update the NVIDIA driver to one that supports CUDA 12.1 or later."
            }
            Self::NoPartitions(_) => {
                "Unset HYBLA_GPU_SMS, or update the NVIDIA driver to one that supports CUDA 12.5."
            }
            Self::NoDevice | Self::NoSuchDevice { .. } => {
                "Compare nvidia-smi's list with CUDA_VISIBLE_DEVICES and HYBLA_DEVICES."
            }
            Self::NoCublas(_) | Self::OldCublas(_) => {
                "Install cuBLAS 12 or 13, and put its folder in LD_LIBRARY_PATH."
            }
            Self::OldDevice { .. } => "Use a GPU of compute capability 7.0 or later.",
            Self::Failed(_) => {
                "Check with nvidia-smi that the GPU is healthy and has free memory, and that the driver is as new as cuBLAS."
            }
        }
    }
}

fn visibility_note() -> String {
    std::env::var_os("CUDA_VISIBLE_DEVICES")
        .map_or_else(String::new, |value| format!(" (CUDA_VISIBLE_DEVICES is {value:?})"))
}

/// Probes once per process. It creates no context, and so takes no device memory.
pub fn installation() -> Result<&'static Installation, Unavailable> {
    static FOUND: OnceLock<Result<Installation, Unavailable>> = OnceLock::new();
    FOUND.get_or_init(probe).as_ref().map_err(Clone::clone)
}

/// Whether there is a driver to probe. This is quick, since it does not initialise the driver.
pub fn has_driver() -> bool {
    driver().is_ok()
}

pub(super) fn require_partitions() -> Result<(), Unavailable> {
    require_symbols(driver()?, PARTITION_SYMBOLS).map_err(Unavailable::NoPartitions)
}

pub(super) type ElapsedTime =
    unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult;

/// cudarc binds only a later version of this function, which needs a driver for CUDA 12.8.
pub(super) fn elapsed_time_function() -> Result<ElapsedTime, Unavailable> {
    // SAFETY: this is its signature, and the library is never unloaded.
    let symbol = unsafe { driver()?.get::<ElapsedTime>(b"cuEventElapsedTime") };
    symbol.map(|symbol| *symbol).map_err(|error| Unavailable::OldDriver(error.to_string()))
}

fn driver() -> Result<&'static Library, Unavailable> {
    static DRIVER: OnceLock<Result<&Library, String>> = OnceLock::new();
    DRIVER.get_or_init(|| load("cuda", &["", ".1"])).clone().map_err(Unavailable::NoDriver)
}

fn probe() -> Result<Installation, Unavailable> {
    let (driver_version, device_count) = probe_driver()?;
    Ok(Installation { driver_version, cublas_version: probe_cublas()?, device_count })
}

fn probe_driver() -> Result<(String, usize), Unavailable> {
    require_symbols(driver()?, DRIVER_SYMBOLS).map_err(Unavailable::OldDriver)?;
    // SAFETY: the symbol exists, and zero is the only valid argument.
    match unsafe { sys::cuInit(0) } {
        CUresult::CUDA_ERROR_STUB_LIBRARY => return Err(Unavailable::StubDriver),
        CUresult::CUDA_ERROR_NO_DEVICE => return Err(Unavailable::NoDevice),
        status => status.check("cuInit")?,
    }
    let (mut version, mut count) = (0, 0);
    // SAFETY: the driver is initialised, and each call writes one integer.
    unsafe {
        sys::cuDriverGetVersion(&mut version).check("cuDriverGetVersion")?;
        sys::cuDeviceGetCount(&mut count).check("cuDeviceGetCount")?;
    }
    let name = format!("{}.{}", version / 1000, version % 1000 / 10);
    if version < hybla_kernels::OLDEST_DRIVER {
        return Err(Unavailable::OldDriver(format!("it supports CUDA {name}")));
    }
    if count <= 0 {
        return Err(Unavailable::NoDevice);
    }
    Ok((name, count as usize))
}

fn probe_cublas() -> Result<String, Unavailable> {
    let newest = format!(".{}", sys::CUDA_VERSION / 1000);
    let cublas =
        load("cublas", &["", &newest, ".12", ".11", ".10"]).map_err(Unavailable::NoCublas)?;
    require_symbols(cublas, CUBLAS_SYMBOLS).map_err(Unavailable::OldCublas)?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the symbol exists, and each call writes one integer.
    unsafe {
        blas::cublasGetProperty(blas::libraryPropertyType::MAJOR_VERSION, &mut major)
            .check("cublasGetProperty")?;
        blas::cublasGetProperty(blas::libraryPropertyType::MINOR_VERSION, &mut minor)
            .check("cublasGetProperty")?;
    }
    if major < OLDEST_CUBLAS {
        return Err(Unavailable::OldCublas(format!("version {major}.{minor} was found")));
    }
    Ok(format!("{major}.{minor}"))
}

/// Tries the names in cudarc's order, so that the library checked is the one that it will call.
/// The library is never unloaded: it may have started threads.
fn load(name: &str, versions: &[&str]) -> Result<&'static Library, String> {
    let mut failures = Vec::new();
    for version in versions {
        // SAFETY: NVIDIA's libraries may be loaded at any time.
        match unsafe { Library::new(format!("{DLL_PREFIX}{name}{DLL_SUFFIX}{version}")) } {
            Ok(library) => return Ok(Box::leak(Box::new(library))),
            Err(error) => {
                failures.push(std::error::Error::source(&error).unwrap_or(&error).to_string())
            }
        }
    }
    // The unversioned name comes only with development packages, so the next one tells more.
    Err(failures.swap_remove(1))
}

fn require_symbols(library: &Library, symbols: &str) -> Result<(), String> {
    // SAFETY: the address is not used.
    let is_missing =
        |symbol: &&str| unsafe { library.get::<*const ()>(symbol.as_bytes()) }.is_err();
    symbols
        .split_whitespace()
        .find(is_missing)
        .map_or(Ok(()), |symbol| Err(format!("it lacks {symbol}")))
}
