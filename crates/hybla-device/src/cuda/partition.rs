//! A few of a GPU's multiprocessors, as a green context.
//!
//! A green context may be current on one thread only, so it is never made current. The primary
//! context stays in use, and kernels are confined by running on the partition's streams.

use std::ptr::null_mut;
use std::sync::OnceLock;

use cudarc::driver::sys::CUdevice;
use hybla_tile::DeviceError;

use super::Unavailable;
use super::probe::{PartitionFunctions, partition_functions};
use super::status::Status;
use crate::{Guard, Handle, Result};

const CU_DEV_RESOURCE_TYPE_SM: u32 = 1;
/// Without this flag, Hopper's smallest part has eight.
const CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING: u32 = 1;
const CU_GREEN_CTX_DEFAULT_STREAM: u32 = 1;

/// A `CUdevResource` of multiprocessors, whose bindings differ from release to release.
#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub(super) struct Resource {
    header: [u8; 96],
    multiprocessors: u32,
    /// More than the 44 bytes that follow in CUDA 12 and 13.
    rest: [u8; 156],
}

pub(super) struct Partition {
    driver: PartitionFunctions,
    device: CUdevice,
    asked: u32,
    /// What the driver rounded that up to.
    pub(super) multiprocessors: usize,
    green: OnceLock<Result<Handle>>,
}

impl Partition {
    /// Creates no context.
    pub(super) fn new(device: CUdevice, asked: u32) -> std::result::Result<Self, Unavailable> {
        let driver = partition_functions()?;
        let multiprocessors = split(&driver, device, asked)?.multiprocessors as usize;
        Ok(Self { driver, device, asked, multiprocessors, green: OnceLock::new() })
    }

    pub(super) fn create_stream(&self, _guard: &Guard, flags: u32, level: i32) -> Result<Handle> {
        let (green, mut stream) = (self.green.get_or_init(|| self.create()).clone()?, null_mut());
        // SAFETY: the green context is live, and the call writes one pointer.
        unsafe { (self.driver.cuGreenCtxStreamCreate)(&mut stream, green as _, flags, level) }
            .check("cuGreenCtxStreamCreate")?;
        Ok(stream as Handle)
    }

    /// Its streams must have been destroyed.
    pub(super) fn destroy(self) -> Result {
        let Some(Ok(green)) = self.green.into_inner() else { return Ok(()) };
        // SAFETY: `self` is consumed, so the handle is not used again.
        unsafe { (self.driver.cuGreenCtxDestroy)(green as _) }.check("cuGreenCtxDestroy")
    }

    fn create(&self) -> Result<Handle> {
        let (driver, mut description, mut green) = (&self.driver, null_mut(), null_mut());
        let mut part = split(driver, self.device, self.asked)?;
        // SAFETY: the part came from the driver, and each call writes one pointer.
        unsafe {
            (driver.cuDevResourceGenerateDesc)(&mut description, &mut part, 1)
                .check("cuDevResourceGenerateDesc")?;
            (driver.cuGreenCtxCreate)(
                &mut green,
                description,
                self.device,
                CU_GREEN_CTX_DEFAULT_STREAM,
            )
            .check("cuGreenCtxCreate")?;
        }
        Ok(green as Handle)
    }
}

fn split(driver: &PartitionFunctions, device: CUdevice, multiprocessors: u32) -> Result<Resource> {
    let [mut whole, mut part] = [Resource { header: [0; _], multiprocessors: 0, rest: [0; _] }; 2];
    let (mut groups, flags) = (1, CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING);
    // SAFETY: one group is asked for, and each resource has room for what the driver writes.
    unsafe {
        (driver.cuDeviceGetDevResource)(device, &mut whole, CU_DEV_RESOURCE_TYPE_SM)
            .check("cuDeviceGetDevResource")?;
        (driver.cuDevSmResourceSplitByCount)(
            &mut part,
            &mut groups,
            &whole,
            null_mut(),
            flags,
            multiprocessors,
        )
        .check("cuDevSmResourceSplitByCount")?;
    }
    if groups == 0 {
        let cause = format!("no part with {multiprocessors} multiprocessors can be made");
        return Err(DeviceError::Failed { operation: "cuDevSmResourceSplitByCount", cause });
    }
    Ok(part)
}
