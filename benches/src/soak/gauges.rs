//! The process's memory, as Linux and NVIDIA's management library count it.

use std::ffi::{c_int, c_uint};
use std::fs;
use std::sync::Arc;

use hybla_benches::{MemoryStatus, return_freed_pages};
use hybla_device::emulated::Monitor;
use libloading::Library;

use crate::Outcome;

pub const MIB: f64 = (1 << 20) as f64;

pub const KINDS: [&str; 4] = ["host", "heap", "pinned", "device"];
/// The bytes of each kind.
pub type Sample = [f64; KINDS.len()];

/// glibc learns to keep up to 64 MiB of freed blocks in each thread's arena, where `malloc_trim` does
/// not reach. Any fixed threshold stops that, and this is the one that it starts with.
pub fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only changes where later blocks come from.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

pub struct Gauges {
    /// An emulated device counts its own memory, which lies in the host's.
    emulated: Option<Arc<Monitor>>,
    nvml: Option<Nvml>,
    /// In a container, the driver may list processes under numbers that they do not know.
    knows_this_process: bool,
}

impl Gauges {
    /// The GPUs must have been started.
    pub fn new(has_gpu: bool, emulated: Option<Arc<Monitor>>) -> Self {
        let nvml = has_gpu.then(Nvml::load).flatten();
        let knows_this_process = nvml.as_ref().and_then(Nvml::of_this_process).is_some();
        Self { emulated, nvml, knows_this_process }
    }

    pub fn device_source(&self) -> &'static str {
        match self.nvml {
            Some(_) if self.knows_this_process => "this process's, by NVML",
            Some(_) => "that of all processes, since NVML does not list this one",
            None if self.emulated.is_some() => "the emulated device's",
            None => "not measured, for lack of a GPU or of NVML",
        }
    }

    pub fn read(&self) -> Outcome<Sample> {
        // What the allocator keeps for reuse is no leak.
        return_freed_pages();
        let status = MemoryStatus::read()?;
        let locked: f64 =
            ["VmPin", "VmLck"].into_iter().filter_map(|name| status.bytes(name)).sum();
        let on_devices = match &self.nvml {
            Some(nvml) if self.knows_this_process => nvml.of_this_process(),
            Some(nvml) => nvml.of_all_processes(),
            None => Some(0),
        };
        let census = self.emulated.as_ref().map(|monitor| monitor.census()).unwrap_or_default();
        let emulated = census.device_bytes as f64;
        Ok([
            status.bytes("VmRSS").ok_or("the system does not tell the resident size")? - emulated,
            crate::heap::bytes() as f64 - emulated,
            locked + (driver_mappings()? + census.pinned_bytes) as f64,
            on_devices.ok_or("NVML has stopped answering")? as f64 + emulated,
        ])
    }
}

/// The pinned memory that CUDA allocates, which the kernel does not count as locked.
fn driver_mappings() -> Outcome<usize> {
    let size = |line: &str| {
        let mut fields = line.split_whitespace();
        let (start, end) = fields.next()?.split_once('-')?;
        let (access, file) = (fields.next()?, fields.nth(3)?);
        let is_drivers =
            access == "rw-s" && (file == "/dev/zero" || file.starts_with("/dev/nvidia"));
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).ok());
        is_drivers.then_some(end? - start?)
    };
    Ok(fs::read_to_string("/proc/self/maps")?.lines().filter_map(size).sum())
}

struct Nvml {
    library: Library,
    devices: Vec<usize>,
}

/// `nvmlProcessInfo_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Process {
    id: c_uint,
    bytes: u64,
    instances: [c_uint; 2],
}

impl Nvml {
    fn load() -> Option<Self> {
        type Get = extern "C" fn(c_uint, &mut usize) -> c_int;
        // SAFETY: the library may be loaded at any time, and these are its functions' signatures.
        unsafe {
            let library = Library::new("libnvidia-ml.so.1").ok()?;
            (library.get::<extern "C" fn() -> c_int>("nvmlInit_v2").ok()?() == 0).then_some(())?;
            let get = *library.get::<Get>("nvmlDeviceGetHandleByIndex_v2").ok()?;
            let device = |index| {
                let mut handle = 0;
                (get(index, &mut handle) == 0).then_some(handle)
            };
            Some(Self { devices: (0..).map_while(device).collect(), library })
        }
    }

    fn of_this_process(&self) -> Option<u64> {
        type List = extern "C" fn(usize, &mut c_uint, *mut Process) -> c_int;
        // SAFETY: this is its signature.
        let list = unsafe { self.library.get::<List>("nvmlDeviceGetComputeRunningProcesses_v3") };
        let list = list.ok()?;
        let on_device = |&device: &usize| {
            let mut all = [Process::default(); 256];
            let mut count = all.len() as c_uint;
            (list(device, &mut count, all.as_mut_ptr()) == 0).then_some(())?;
            let ours = all.iter().take(count as usize).find(|one| one.id == std::process::id())?;
            (ours.bytes != u64::MAX).then_some(ours.bytes)
        };
        self.devices.iter().filter_map(on_device).reduce(|a, b| a + b)
    }

    fn of_all_processes(&self) -> Option<u64> {
        type Get = extern "C" fn(usize, &mut [u64; 3]) -> c_int;
        // SAFETY: this is its signature, and the array is the total, the free and the used bytes.
        let get = unsafe { self.library.get::<Get>("nvmlDeviceGetMemoryInfo") }.ok()?;
        let used = |&device: &usize| {
            let mut bytes = [0; 3];
            (get(device, &mut bytes) == 0).then_some(bytes[2])
        };
        self.devices.iter().map(used).sum()
    }
}
