//! cuSOLVER. Workspaces are allocated before the clock starts.

use libloading::Library;

use super::gpu::{DeviceMatrix, Gpu, Memory};
use super::{Byproducts, Handle, Method, open, zero_based};
use crate::Outcome;

const LOWER: i32 = 0;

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

    pub fn prepare<'p>(
        &'p self,
        method: Method,
        matrix: &'p DeviceMatrix,
    ) -> Outcome<Prepared<'p>> {
        let (Self { library, handle, gpu }, n, a, mut entries) =
            (self, matrix.n, matrix.memory.address, 0);
        // SAFETY: cuSOLVER's signatures.
        unsafe {
            match method {
                Method::Lu => checked!(library, "cusolverDnDgetrf_bufferSize"(
                    *handle => Handle, n => i32, n => i32, a => Handle, n => i32, &mut entries => &mut i32,
                )),
                Method::Cholesky => checked!(library, "cusolverDnDpotrf_bufferSize"(
                    *handle => Handle, LOWER => i32, n => i32, a => Handle, n => i32, &mut entries => &mut i32,
                )),
                Method::Qr => checked!(library, "cusolverDnDgeqrf_bufferSize"(
                    *handle => Handle, n => i32, n => i32, a => Handle, n => i32, &mut entries => &mut i32,
                )),
            }
        }?;
        Ok(Prepared {
            cusolver: self,
            method,
            matrix,
            entries,
            workspace: gpu.allocate(entries as usize * size_of::<f64>())?,
            pivots: gpu.allocate(n as usize * size_of::<i32>())?,
            tau: gpu.allocate(n as usize * size_of::<f64>())?,
            info: gpu.allocate(size_of::<i32>())?,
        })
    }
}

/// A factorization with all the memory that it needs.
pub struct Prepared<'p> {
    cusolver: &'p Cusolver,
    method: Method,
    matrix: &'p DeviceMatrix,
    entries: i32,
    workspace: Memory,
    pivots: Memory,
    tau: Memory,
    info: Memory,
}

impl Prepared<'_> {
    pub fn run(&self) -> Outcome<Byproducts> {
        let (Cusolver { library, handle, gpu }, n, entries) =
            (self.cusolver, self.matrix.n, self.entries);
        let [a, workspace, info] =
            [&self.matrix.memory, &self.workspace, &self.info].map(|memory| memory.address);
        let (mut pivots, mut tau) = (vec![0; n as usize], vec![0.0; n as usize]);
        // SAFETY: cuSOLVER's signatures, with buffers of the sizes it asked for.
        unsafe {
            match self.method {
                Method::Lu => checked!(library, "cusolverDnDgetrf"(
                    *handle => Handle, n => i32, n => i32, a => Handle, n => i32,
                    workspace => Handle, self.pivots.address => Handle, info => Handle,
                ))
                .and_then(|()| self.pivots.read(&mut pivots)),
                Method::Cholesky => checked!(library, "cusolverDnDpotrf"(
                    *handle => Handle, LOWER => i32, n => i32, a => Handle, n => i32,
                    workspace => Handle, entries => i32, info => Handle,
                )),
                Method::Qr => checked!(library, "cusolverDnDgeqrf"(
                    *handle => Handle, n => i32, n => i32, a => Handle, n => i32,
                    self.tau.address => Handle, workspace => Handle, entries => i32, info => Handle,
                ))
                .and_then(|()| self.tau.read(&mut tau)),
            }
        }?;
        gpu.synchronize().map(|()| Byproducts { pivots: zero_based(&pivots), tau })
    }
}
