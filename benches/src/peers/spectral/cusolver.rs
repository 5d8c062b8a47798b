//! cuSOLVER's `syevd`, and `gesvdp`, which is its fastest SVD of a large matrix.

use std::cell::RefCell;

use hybla_check::dense::{Raw, Spectrum};

use super::require_success;
use crate::Outcome;
use crate::library::Handle;
use crate::peers::gpu::GpuLibrary;

const LOWER: i32 = 0;
const THIN: i32 = 1;
/// CUDA's codes for the entries and for their real parts, in the order of `Precision`.
const DATA_TYPES: [[i32; 2]; 4] = [[0, 0], [1, 1], [4, 0], [5, 1]];

pub fn routine(spectrum: Spectrum) -> &'static str {
    if spectrum.is_hermitian() { "syevd" } else { "gesvdp" }
}

/// Takes all the memory for a problem like this. The function that it gives times no transfer.
pub fn prepare(
    GpuLibrary { gpu, library, handle }: GpuLibrary,
    spectrum: Spectrum,
    like: &Raw,
) -> Outcome<impl Fn(Raw) -> Outcome<f64> + use<>> {
    let ([m, n], [entry, real]) =
        (like.c.shape.map(i64::from), DATA_TYPES[like.precision as usize]);
    let (job, is_hermitian) = (i32::from(spectrum.has_vectors()), spectrum.is_hermitian());
    let matrix = gpu.allocate(like.c.bytes.len())?;
    let values = gpu.allocate(like.byproducts.values.len())?;
    // U and V are there even if they are not wanted, so that every argument is valid.
    let columns = if is_hermitian { 0 } else { m.min(n) as usize };
    let vectors =
        |rows: i64| gpu.allocate(rows as usize * columns * like.precision.element().bytes());
    let (u, v, info) = (vectors(m)?, vectors(n)?, gpu.allocate(size_of::<i32>())?);

    let name = format!("cusolverDnX{}", routine(spectrum));
    let (query, a) = (&*format!("{name}_bufferSize"), matrix.address);
    let (mut params, mut device_bytes, mut host_bytes) = (0, 0, 0);
    // SAFETY: cuSOLVER's signatures. The few bytes of the default parameters are never freed.
    unsafe {
        checked!(library, "cusolverDnCreateParams"(&mut params => *mut Handle))?;
        match is_hermitian {
            true => checked!(library, query(
                handle => Handle, params => Handle, job => i32, LOWER => i32, n => i64,
                entry => i32, a => Handle, n => i64, real => i32, values.address => Handle,
                entry => i32, &mut device_bytes => &mut usize, &mut host_bytes => &mut usize,
            )),
            false => checked!(library, query(
                handle => Handle, params => Handle, job => i32, THIN => i32, m => i64, n => i64,
                entry => i32, a => Handle, m => i64, real => i32, values.address => Handle,
                entry => i32, u.address => Handle, m => i64, entry => i32, v.address => Handle, n => i64,
                entry => i32, &mut device_bytes => &mut usize, &mut host_bytes => &mut usize,
            )),
        }
    }?;
    let on_device = gpu.allocate(device_bytes)?;
    let on_host = RefCell::new(vec![1u128; host_bytes / size_of::<u128>() + 1]);

    Ok(move |Raw { c, byproducts, .. }: Raw| {
        let (name, mut on_host, mut perturbation) = (&*name, on_host.borrow_mut(), 0.0);
        // Naming the whole of the memory makes the closure own it.
        let ([on_device], on_host) =
            ([&on_device].map(|memory| memory.address), on_host.as_mut_ptr());
        // SAFETY: cuSOLVER's signatures, with buffers of the sizes it asked for.
        let seconds = matrix.round_trip(c.bytes, true, |a| unsafe {
            match is_hermitian {
                true => checked!(library, name(
                    handle => Handle, params => Handle, job => i32, LOWER => i32, n => i64,
                    entry => i32, a => Handle, n => i64, real => i32, values.address => Handle,
                    entry => i32, on_device => Handle, device_bytes => usize,
                    on_host => *mut u128, host_bytes => usize, info.address => Handle,
                )),
                false => checked!(library, name(
                    handle => Handle, params => Handle, job => i32, THIN => i32, m => i64, n => i64,
                    entry => i32, a => Handle, m => i64, real => i32, values.address => Handle,
                    entry => i32, u.address => Handle, m => i64, entry => i32, v.address => Handle, n => i64,
                    entry => i32, on_device => Handle, device_bytes => usize,
                    on_host => *mut u128, host_bytes => usize, info.address => Handle,
                    &mut perturbation => &mut f64,
                )),
            }
        })?;
        let mut status = [0];
        info.download(&mut status)?;
        require_success(name, status[0])?;
        values.download(byproducts.values)?;
        if spectrum == Spectrum::Svd {
            u.download(byproducts.u)?;
            v.download(byproducts.vt)?;
            *byproducts.holds_v = true;
        }
        Ok(seconds)
    })
}
