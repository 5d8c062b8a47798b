//! MAGMA's LU, the one factorization that its copy inside PyTorch also exports.

use hybla_check::dense::Raw;

use super::gpu::{Gpu, GpuLibrary};
use super::{letter, zero_based};
use crate::Outcome;
use crate::library::{Handle, open};

/// The ends of the routines' names. The first factors its panels on the CPU, the second on the GPU.
pub const LU_VARIANTS: [&str; 2] = ["gpu", "native"];

pub fn load(file: &str) -> Outcome<GpuLibrary> {
    let (gpu, library) = (Gpu::load()?, open(&[file])?);
    // SAFETY: MAGMA's signature.
    unsafe { checked!(library, "magma_init"()) }?;
    Ok(GpuLibrary { gpu, library, handle: 0 })
}

/// Takes memory for a matrix like this C. The function that it gives makes a round trip.
pub fn prepare(
    magma: GpuLibrary,
    variant: &str,
    like: &Raw,
) -> Outcome<impl Fn(Raw) -> Outcome<f64> + use<>> {
    let (library, matrix) = (magma.library, magma.gpu.allocate(like.c.bytes.len())?);
    let ([m, n], name) = (like.c.shape, format!("magma_{}getrf_{variant}", letter(like.precision)));
    Ok(move |raw: Raw| {
        let (name, mut pivots) = (&*name, vec![0; m.min(n) as usize]);
        // SAFETY: MAGMA's signature with 32-bit integers, and room for a pivot in each step.
        let seconds = matrix.round_trip(raw.c.bytes, false, |a| unsafe {
            checked!(library, name(
                m => i32, n => i32, a => Handle, m => i32, pivots.as_mut_ptr() => *mut i32, &mut 0 => &mut i32,
            ))
        });
        *raw.byproducts.pivots = zero_based(&pivots);
        seconds
    })
}
