//! cuBLAS and cuBLAS-XT.

use hybla::ndarray::Array2;
use libloading::Library;

use super::gpu::{DeviceMatrix, Gpu};
use super::{Handle, open, order_of};
use crate::Outcome;

const NO_TRANSPOSE: i32 = 0;
const LOWER: i32 = 0;
const LEFT: i32 = 0;
const NON_UNIT: i32 = 0;
const PINNING_ENABLED: i32 = 1;

pub struct Cublas {
    pub gpu: Gpu,
    library: &'static Library,
    handle: Handle,
}

impl Cublas {
    pub(super) fn load() -> Outcome<Self> {
        let (gpu, mut handle) = (Gpu::load()?, 0);
        let library = open(&["libcublas.so", "libcublas.so.13", "libcublas.so.12"])?;
        // SAFETY: cuBLAS's signature.
        unsafe { checked!(library, "cublasCreate_v2"(&mut handle => *mut Handle)) }?;
        Ok(Self { gpu, library, handle })
    }

    pub fn gemm(&self, a: &DeviceMatrix, b: &DeviceMatrix, c: &DeviceMatrix) -> Outcome {
        let (n, [a, b, c]) = (c.n, [a, b, c].map(|matrix| matrix.memory.address));
        // SAFETY: cuBLAS's signature, on matrices of one order.
        unsafe {
            checked!(self.library, "cublasDgemm_v2"(
                self.handle => Handle, NO_TRANSPOSE => i32, NO_TRANSPOSE => i32, n => i32, n => i32, n => i32,
                &1.0 => &f64, a => Handle, n => i32, b => Handle, n => i32, &0.0 => &f64, c => Handle, n => i32,
            ))
        }?;
        self.gpu.synchronize()
    }

    pub fn xt(&self) -> Outcome<Xt> {
        let mut xt = Xt { library: self.library, handle: 0 };
        // SAFETY: cuBLAS-XT's signatures.
        unsafe {
            checked!(xt.library, "cublasXtCreate"(&mut xt.handle => *mut Handle))?;
            checked!(xt.library, "cublasXtDeviceSelect"(xt.handle => Handle, 1 => i32, &0 => &i32))?;
            checked!(xt.library, "cublasXtSetPinningMemMode"(xt.handle => Handle, PINNING_ENABLED => i32))?;
        }
        Ok(xt)
    }
}

/// The block sizes worth trying for cuBLAS-XT.
pub fn xt_block_sizes(n: usize) -> Vec<usize> {
    [1, 2, 4, 8]
        .into_iter()
        .map(|parts| n.div_ceil(parts))
        .filter(|&block| block >= n.min(1024))
        .collect()
}

pub struct Xt {
    library: &'static Library,
    handle: Handle,
}

impl Xt {
    pub fn gemm(&self, a: &Array2<f64>, b: &Array2<f64>, c: &mut Array2<f64>) -> Outcome {
        let n = order_of(c) as usize;

        // SAFETY: cuBLAS-XT's signature, on matrices of one order.
        unsafe {
            checked!(self.library, "cublasXtDgemm"(
                self.handle => Handle, NO_TRANSPOSE => i32, NO_TRANSPOSE => i32, n => usize, n => usize, n => usize,
                &1.0 => &f64, a.as_ptr() => *const f64, n => usize, b.as_ptr() => *const f64, n => usize,
                &0.0 => &f64, c.as_mut_ptr() => *mut f64, n => usize,
            ))
        }
    }

    pub fn syrk(&self, a: &Array2<f64>, c: &mut Array2<f64>) -> Outcome {
        let n = order_of(c) as usize;
        // SAFETY: cuBLAS-XT's signature, on matrices of one order.
        unsafe {
            checked!(self.library, "cublasXtDsyrk"(
                self.handle => Handle, LOWER => i32, NO_TRANSPOSE => i32, n => usize, n => usize,
                &1.0 => &f64, a.as_ptr() => *const f64, n => usize,
                &0.0 => &f64, c.as_mut_ptr() => *mut f64, n => usize,
            ))
        }
    }

    pub fn trsm(&self, a: &Array2<f64>, b: &mut Array2<f64>) -> Outcome {
        let n = order_of(b) as usize;
        // SAFETY: cuBLAS-XT's signature, on matrices of one order.
        unsafe {
            checked!(self.library, "cublasXtDtrsm"(
                self.handle => Handle, LEFT => i32, LOWER => i32, NO_TRANSPOSE => i32, NON_UNIT => i32,
                n => usize, n => usize, &1.0 => &f64, a.as_ptr() => *const f64, n => usize,
                b.as_mut_ptr() => *mut f64, n => usize,
            ))
        }
    }

    pub fn set_block(&self, block: usize) -> Outcome {
        // SAFETY: cuBLAS-XT's signature.
        unsafe {
            checked!(self.library, "cublasXtSetBlockDim"(self.handle => Handle, block as i32 => i32))
        }
    }
}

impl Drop for Xt {
    fn drop(&mut self) {
        // SAFETY: cuBLAS-XT's signature, and the handle is not used again.
        let destroyed = unsafe { checked!(self.library, "cublasXtDestroy"(self.handle => Handle)) };
        destroyed.unwrap_or_else(|error| eprintln!("warning: {error}"));
    }
}
