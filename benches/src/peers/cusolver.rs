//! cuSOLVER. Workspaces are allocated before the clock starts.

use hybla_check::dense::Raw;

use super::gpu::GpuLibrary;
use super::{Method, letter, zero_based};
use crate::Outcome;
use crate::library::Handle;

pub const FILES: [&str; 3] = ["libcusolver.so", "libcusolver.so.12", "libcusolver.so.11"];
const LOWER: i32 = 0;

/// Takes all the memory for a matrix like this C. The function that it gives makes a round trip.
pub fn prepare(
    GpuLibrary { gpu, library, handle }: GpuLibrary,
    method: Method,
    like: &Raw,
    is_resident: bool,
) -> Outcome<impl Fn(Raw) -> Outcome<f64> + use<>> {
    let ([m, n], mut entries) = (like.c.shape, 0);
    let matrix = gpu.allocate(like.c.bytes.len())?;
    let name =
        format!("cusolverDn{}{}", letter(like.precision).to_ascii_uppercase(), method.name());
    let (query, first) =
        (&*format!("{name}_bufferSize"), if method == Method::Cholesky { LOWER } else { m });
    // SAFETY: cuSOLVER's signature. Cholesky's has the triangle where the others have the rows.
    unsafe {
        checked!(library, query(
            handle => Handle, first => i32, n => i32, matrix.address => Handle, m => i32, &mut entries => &mut i32,
        ))
    }?;
    let steps = m.min(n) as usize;
    let workspace = gpu.allocate(entries as usize * like.precision.element().bytes())?;
    let pivots = gpu.allocate(steps * size_of::<i32>())?;
    let (tau, info) = (gpu.allocate(like.byproducts.tau.len())?, gpu.allocate(size_of::<i32>())?);

    Ok(move |Raw { c, byproducts, .. }: Raw| {
        let [workspace, info] = [&workspace, &info].map(|memory| memory.address);
        let (name, mut rows) = (&*name, vec![0; steps]);
        // SAFETY: cuSOLVER's signatures, with buffers of the sizes it asked for.
        let seconds = matrix.round_trip(c.bytes, is_resident, |a| unsafe {
            match method {
                Method::Lu => checked!(library, name(
                    handle => Handle, m => i32, n => i32, a => Handle, m => i32,
                    workspace => Handle, pivots.address => Handle, info => Handle,
                ))
                .and_then(|()| pivots.download(&mut rows)),
                Method::Cholesky => checked!(library, name(
                    handle => Handle, LOWER => i32, n => i32, a => Handle, n => i32,
                    workspace => Handle, entries => i32, info => Handle,
                )),
                Method::Qr => checked!(library, name(
                    handle => Handle, m => i32, n => i32, a => Handle, m => i32,
                    tau.address => Handle, workspace => Handle, entries => i32, info => Handle,
                ))
                .and_then(|()| tau.download(byproducts.tau)),
            }
        });
        *byproducts.pivots = zero_based(&rows);
        seconds
    })
}
