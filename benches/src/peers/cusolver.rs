//! cuSOLVER. Workspaces are allocated before the clock starts.

use hybla_check::dense::Raw;

use super::gpu::GpuLibrary;
use super::{Method, coefficients, letter, zero_based};
use crate::Outcome;
use crate::library::Handle;

pub const FILES: [&str; 3] = ["libcusolver.so", "libcusolver.so.12", "libcusolver.so.11"];
const LOWER: i32 = 0;
const PLAIN: i32 = 0;

/// Takes all the memory for a matrix like this C. The function that it gives makes a round trip.
/// If it `goes_on`, that is to the inverse or to Q.
pub fn prepare(
    cusolver @ GpuLibrary { gpu, library, handle }: GpuLibrary,
    method: Method,
    goes_on: bool,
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
        match method {
            Method::Ldlt => checked!(library, query(
                handle => Handle, n => i32, matrix.address => Handle, n => i32, &mut entries => &mut i32,
            )),
            _ => checked!(library, query(
                handle => Handle, first => i32, n => i32, matrix.address => Handle, m => i32, &mut entries => &mut i32,
            )),
        }
    }?;
    let steps = m.min(n) as usize;
    let workspace = gpu.allocate(entries as usize * like.precision.element().bytes())?;
    let pivots = gpu.allocate(steps * size_of::<i32>())?;
    let (tau, info) = (gpu.allocate(like.byproducts.tau.len())?, gpu.allocate(size_of::<i32>())?);
    let by_product = if method == Method::Lu { pivots.address } else { tau.address };
    let addresses = [matrix.address, by_product, info.address];
    let sequel = goes_on.then(|| prepare_sequel(cusolver, method, like, addresses)).transpose()?;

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
                Method::Ldlt => checked!(library, name(
                    handle => Handle, LOWER => i32, n => i32, a => Handle, n => i32,
                    pivots.address => Handle, workspace => Handle, entries => i32, info => Handle,
                ))
                .and_then(|()| pivots.download(&mut rows)),
                Method::Qr => checked!(library, name(
                    handle => Handle, m => i32, n => i32, a => Handle, m => i32,
                    tau.address => Handle, workspace => Handle, entries => i32, info => Handle,
                ))
                .and_then(|()| tau.download(byproducts.tau)),
            }?;
            sequel.as_ref().map_or(Ok(()), |sequel| sequel())
        });
        *byproducts.pivots = zero_based(&rows);
        seconds
    })
}

/// The second step, on a square matrix's factors and their pivots or τ. cuSOLVER has no `getri`, so
/// it solves for an identity, which is on the device before the clock starts.
fn prepare_sequel(
    GpuLibrary { gpu, library, handle }: GpuLibrary,
    method: Method,
    like: &Raw,
    [a, by_product, info]: [Handle; 3],
) -> Outcome<impl Fn() -> Outcome + use<>> {
    let (n, size, mut entries) = (like.c.shape[0], like.precision.element().bytes(), 0);
    let routine = if method == Method::Lu { "getrs" } else { method.sequel(like.precision) };
    let name = format!("cusolverDn{}{routine}", letter(like.precision).to_ascii_uppercase());
    let query = &*format!("{name}_bufferSize");
    // SAFETY: cuSOLVER's signatures.
    unsafe {
        match method {
            Method::Lu => Ok(()),
            Method::Ldlt => unreachable!("no routine goes on from it"),
            Method::Cholesky => checked!(library, query(
                handle => Handle, LOWER => i32, n => i32, a => Handle, n => i32, &mut entries => &mut i32,
            )),
            Method::Qr => checked!(library, query(
                handle => Handle, n => i32, n => i32, n => i32, a => Handle, n => i32,
                by_product => Handle, &mut entries => &mut i32,
            )),
        }
    }?;
    let mut ones = vec![0; if method == Method::Lu { like.c.bytes.len() } else { 0 }];
    let one = coefficients(like.precision)[0].to_le_bytes();
    ones.chunks_mut(size).step_by(n as usize + 1).for_each(|x| x.copy_from_slice(&one[..size]));
    let identity = gpu.allocate(ones.len())?;
    if !ones.is_empty() {
        identity.upload(&ones)?;
    }
    let workspace = gpu.allocate(ones.len() + entries as usize * size)?;

    Ok(move || {
        let (name, work) = (&*name, workspace.address);
        // SAFETY: cuSOLVER's signatures, with buffers of the sizes it asked for. LU's is as large as A.
        unsafe {
            match method {
                Method::Ldlt => unreachable!("no routine goes on from it"),
                Method::Lu => {
                    identity.copy_to(work)?;
                    checked!(library, name(
                        handle => Handle, PLAIN => i32, n => i32, n => i32, a => Handle, n => i32,
                        by_product => Handle, work => Handle, n => i32, info => Handle,
                    ))?;
                    workspace.copy_to(a)
                }
                Method::Cholesky => checked!(library, name(
                    handle => Handle, LOWER => i32, n => i32, a => Handle, n => i32,
                    work => Handle, entries => i32, info => Handle,
                )),
                Method::Qr => checked!(library, name(
                    handle => Handle, n => i32, n => i32, n => i32, a => Handle, n => i32,
                    by_product => Handle, work => Handle, entries => i32, info => Handle,
                )),
            }
        }
    })
}
