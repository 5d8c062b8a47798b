//! cuSOLVER. Workspaces are allocated before the clock starts.

use libloading::Library;

use super::gpu::{DeviceMatrix, Gpu};
use super::{Handle, open, zero_based};
use crate::Outcome;

pub struct Cusolver {
    pub gpu: Gpu,
    library: &'static Library,
    handle: Handle,
}

impl Cusolver {
    pub(super) fn load() -> Outcome<Self> {
        let (gpu, mut handle) = (Gpu::load()?, 0);
        let library = open(&["libcusolver.so", "libcusolver.so.12", "libcusolver.so.11"])?;
        // SAFETY: cuSOLVER's signature.
        unsafe { checked!(library, "cusolverDnCreate"(&mut handle => *mut Handle)) }?;
        Ok(Self { gpu, library, handle })
    }

    /// Prepares an LU of `a`, which gives the pivots each time it is run.
    pub fn getrf(&self, a: &DeviceMatrix) -> Outcome<impl Fn() -> Outcome<Vec<usize>>> {
        let (n, mut entries) = (a.n, 0);
        // SAFETY: cuSOLVER's signature.
        unsafe {
            checked!(self.library, "cusolverDnDgetrf_bufferSize"(
                self.handle => Handle, n => i32, n => i32, a.memory.address => Handle, n => i32, &mut entries => &mut i32,
            ))
        }?;
        let workspace = self.gpu.allocate(entries as usize * size_of::<f64>())?;
        let (pivots, info) = (
            self.gpu.allocate(n as usize * size_of::<i32>())?,
            self.gpu.allocate(size_of::<i32>())?,
        );
        Ok(move || {
            let workspace = &workspace;
            let (pivots, info) = (&pivots, &info);
            // SAFETY: cuSOLVER's signature, with buffers of the sizes it asked for.
            unsafe {
                checked!(self.library, "cusolverDnDgetrf"(
                    self.handle => Handle, n => i32, n => i32, a.memory.address => Handle, n => i32,
                    workspace.address => Handle, pivots.address => Handle, info.address => Handle,
                ))
            }?;
            let mut rows = vec![0; n as usize];
            pivots.read(&mut rows).map(|()| zero_based(&rows))
        })
    }
}
