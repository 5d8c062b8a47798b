//! Users' own kernels.

use std::ffi::c_void;

use crate::{Block, DeviceError};

/// A user's own task body.
pub trait CustomKernel: Send + Sync {
    /// Works on blocks in memory that the CPU can reach.
    fn on_cpu(&self, blocks: &[Block]);

    /// Queues work on blocks in a GPU's memory.
    fn on_cuda(&self, stream: &dyn CudaStream, blocks: &[Block]) -> Result<(), String>;
}

/// The stream that a [`CustomKernel`] gets. Its context is current.
pub trait CudaStream {
    /// The `CUstream`.
    fn handle(&self) -> usize;

    /// Launches `name` from a PTX module, which is loaded once for each device.
    ///
    /// # Safety
    ///
    /// `arguments` must point to what the kernel takes, and it must keep to the task's blocks.
    unsafe fn launch(
        &self,
        ptx: &str,
        name: &str,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        arguments: &[*const c_void],
    ) -> Result<(), DeviceError>;
}
