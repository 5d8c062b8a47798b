//! Under any limit on its address space, a call gives the right result or says what was refused.

use hybla::ndarray::{Array2, ArrayView2, s};
use hybla::num_complex::Complex64;
use hybla::{Error, Matrix, Result, Runtime, Scalar, Triangle};

use super::assert_in_service;
use crate::harness::memory::status_bytes;
use crate::harness::{Backend, backend, in_own_process};

const ORDER: usize = 600;

/// Runs `work` with this many bytes more than the process has mapped.
fn with_room<R>(bytes: u64, work: impl FnOnce() -> R) -> R {
    let mapped = status_bytes("VmSize");
    let mut before = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each call gets a valid limit, and the process is this test's own.
    unsafe {
        assert_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut before), 0);
        let limit = libc::rlimit { rlim_cur: mapped + bytes, ..before };
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
        let outcome = work();
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &before), 0);
        outcome
    }
}

/// From none, in steps that grow, to more than any buffer that depends on the processor.
fn rooms() -> impl Iterator<Item = u64> {
    std::iter::successors(Some(0), |room| Some(room + room / 8 + (384 << 10)))
        .take_while(|room| *room < 1 << 36)
}

/// Each row has its large entry one column further right, so that LU moves all rows.
fn shifted<T: Scalar>(order: usize) -> Array2<T> {
    let entry =
        |(row, col): (usize, usize)| if col == (row + 1) % order { order } else { (row + col) % 2 };
    Array2::from_shape_fn((order, order), |at| T::from_coefficient((entry(at) as f64).into()))
}

/// Raises the limit until the call succeeds. The expected result comes last, since computing it
/// leaves buffers behind that the call would otherwise have to ask for.
fn sweep<T: Scalar>(
    backend: Backend,
    a: Array2<T>,
    call: impl Fn(&Runtime, ArrayView2<T>) -> Result<Array2<T>>,
) {
    in_own_process(|| {
        let runtime = backend.builder(size_of::<T>()).build().unwrap();
        runtime.warm_up().unwrap();
        let mut refusals = 0;
        let result = rooms().find_map(|room| match with_room(room, || call(&runtime, a.view())) {
            Err(Error::OutOfMemory { .. }) => {
                refusals += 1;
                None
            }
            outcome => Some(outcome.unwrap()),
        });
        assert!(refusals > 0);
        assert!(result == Some(call(&runtime, a.view()).unwrap()));
        assert_in_service(&runtime);
    });
}

#[test]
fn a_real_product() {
    sweep(backend::inline(), shifted::<f64>(ORDER), |runtime, a| runtime.matmul(&a, &a));
}

#[test]
fn a_complex_product() {
    sweep(backend::inline(), shifted::<Complex64>(ORDER), |runtime, a| runtime.matmul(&a, &a));
}

#[test]
fn a_complex_product_on_one_thread() {
    let backend = Backend { threads: 1, ..backend::inline() };
    sweep(backend, shifted::<Complex64>(ORDER), |runtime, a| runtime.matmul(&a, &a));
}

/// faer's buffer takes at least 32 MiB on each thread.
#[test]
fn a_complex_product_does_without_the_large_buffer() {
    in_own_process(|| {
        let runtime = backend::inline().builder(size_of::<Complex64>()).build().unwrap();
        runtime.warm_up().unwrap();
        let a = Array2::from_elem((300, 300), Complex64::new(1.0, 2.0));
        let square = with_room(24 << 20, || runtime.matmul(&a, &a)).unwrap();
        assert!(square.iter().all(|&entry| entry == Complex64::new(-900.0, 1200.0)));
    });
}

#[test]
fn a_matrix_takes_a_strided_array_without_room_for_a_copy() {
    in_own_process(|| {
        let whole = Array2::from_shape_fn((4000, 4000), |(i, j)| (4000 * i + j) as f64);
        let matrix = with_room(0, || Matrix::from(whole.slice_move(s![..;-1, 1..])));
        let is_in_place =
            |((i, j), &entry): ((usize, usize), &f64)| entry == (4000 * (3999 - i) + j + 1) as f64;
        assert!(
            matrix.dim() == (4000, 3999) && matrix.view().unwrap().indexed_iter().all(is_in_place)
        );
    });
}

#[test]
fn lu_and_all_that_is_taken_from_it() {
    sweep(backend::inline(), shifted::<f64>(2 * ORDER), |runtime, a| {
        let lu = runtime.lu_factor(&a)?;
        let _all_at_once = (lu.l()?, lu.u()?, lu.permutation()?, lu.rcond()?);
        lu.solve(&a)
    });
}

#[test]
fn cholesky_and_its_factor() {
    // Its factor is all ones, and so exact whichever loops the room allows.
    let a = Array2::from_shape_fn((ORDER, ORDER), |(i, j)| Complex64::from(1.0 + i.min(j) as f64));
    sweep(backend::inline(), a, |runtime, a| runtime.cholesky(&a, Triangle::Upper)?.l());
}

#[test]
fn qr_and_its_workspaces() {
    let backend = Backend { tile: Some(300), ..backend::inline() };
    sweep(backend, shifted::<f64>(2 * ORDER), |runtime, a| runtime.qr(&a)?.r());
}

#[test]
fn a_first_call_that_must_start_its_threads() {
    in_own_process(|| {
        let a = Array2::<f64>::ones((ORDER, ORDER));
        let (mut c, mut has_lacked_threads) = (a.clone(), false);
        let succeeds = |room| {
            let runtime = backend::inline().builder(size_of::<f64>()).build().unwrap();
            let outcome = with_room(room, || runtime.gemm(1.0, &a, &a, 0.0, &mut c));
            match &outcome {
                Err(Error::ThreadRefused { .. }) => has_lacked_threads = true,
                Ok(_) | Err(Error::OutOfMemory { .. }) => {}
                Err(error) => panic!("{error} with room for {room} bytes"),
            }
            assert_in_service(&runtime);
            outcome.is_ok()
        };
        assert!(rooms().any(succeeds));
        assert!(has_lacked_threads && c == a * ORDER as f64);
    });
}
