//! MAGMA's LU, the one factorization that its copy inside PyTorch also exports.

use hybla::Scalar;
use libloading::Library;

use super::gpu::{DeviceMatrix, Gpu};
use super::{Byproducts, Handle, letter, open, zero_based};
use crate::Outcome;

pub struct Magma {
    pub gpu: Gpu,
    library: &'static Library,
}

impl Magma {
    /// The ends of the routines' names. The first factors its panels on the CPU, the second on the GPU.
    pub const LU_VARIANTS: [&str; 2] = ["gpu", "native"];

    pub(super) fn load(file: &str) -> Outcome<Self> {
        let (gpu, library) = (Gpu::load()?, open(&[file])?);
        // SAFETY: MAGMA's signature.
        unsafe { checked!(library, "magma_init"()) }?;
        Ok(Self { gpu, library })
    }

    pub fn lu<T: Scalar>(&self, variant: &str, a: &DeviceMatrix<T>) -> Outcome<Byproducts<T>> {
        let ([m, n], name) = (a.shape, &*format!("magma_{}getrf_{variant}", letter::<T>()));
        let mut pivots = vec![0; m.min(n) as usize];
        // SAFETY: MAGMA's signature with 32-bit integers, and room for a pivot in each step.
        unsafe {
            checked!(self.library, name(
                m => i32, n => i32, a.memory.address => Handle, m => i32,
                pivots.as_mut_ptr() => *mut i32, &mut 0 => &mut i32,
            ))
        }?;
        self.gpu.synchronize().map(|()| Byproducts { pivots: zero_based(&pivots), tau: Vec::new() })
    }
}
