//! A leading dimension of 2³⁰, which overflows any 32-bit offset.

use hybla::ndarray::{ArrayViewMut2, ShapeBuilder};

use crate::harness::reference::{self, product};
use crate::harness::{Number, Rig, full_of_ties, s, widen};
use crate::one_array::check_chain;

on_every_backend!(every_routine);

const STRIDE: usize = 1 << 30;

/// Address space of which only the pages that are touched take memory.
struct Mapping {
    start: *mut libc::c_void,
    bytes: usize,
}

impl Mapping {
    fn new(bytes: usize) -> Self {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping overlaps nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0) };
        assert_ne!(start, libc::MAP_FAILED, "{}", std::io::Error::last_os_error());
        Self { start, bytes }
    }

    fn columns<T: Number>(&mut self, rows: usize, cols: usize) -> ArrayViewMut2<'_, T> {
        assert!(rows <= STRIDE && cols * STRIDE * size_of::<T>() <= self.bytes);
        // SAFETY: the entries are distinct and lie in the mapping, which is aligned, initialised
        // and borrowed for as long as the view.
        unsafe {
            ArrayViewMut2::from_shape_ptr((rows, cols).strides((1, STRIDE)), self.start.cast())
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: no view outlives the mapping.
        unsafe { libc::munmap(self.start, self.bytes) };
    }
}

/// Multiplies A by X and solves for X again, which is exact for these matrices. The other routines
/// follow in the same memory.
fn every_routine<T: Number>(rig: &Rig) {
    for (n, by_rows) in [(4, false), (4, true), (37, false), (37, true)] {
        let mut mapping = Mapping::new(n * STRIDE * size_of::<T>());
        let parts = (s![..n, ..], s![n..2 * n, ..], s![2 * n.., ..]);
        let (a, x, b) = mapping.columns::<T>(3 * n, n).multi_slice_move(parts);
        let [mut a, mut x, mut b] =
            [a, x, b].map(|view| if by_rows { view.reversed_axes() } else { view });
        let [a_values, x_values] = [1, 2].map(|seed| full_of_ties((n, n), T::IS_COMPLEX, seed));
        a.assign(&a_values.mapv(T::narrow));
        x.assign(&x_values.mapv(T::narrow));

        let report = rig.gemm(T::one(), &a, &x, T::zero(), &mut b).unwrap();
        assert_eq!(widen(&b), product(&a_values, &x_values));
        rig.assert_placement(&report, 0);

        let (factors, _) = reference::lu(&a_values);
        assert_eq!(widen(&rig.lu_factor(&a).unwrap().factors()), factors);
        let lu = rig.lu_factor_in_place(&mut a).unwrap();
        assert_eq!(widen(&lu.factors()), factors);
        rig.assert_placement(lu.report(), n);

        let report = lu.solve_in_place(&mut b).unwrap();
        assert_eq!(widen(&b), x_values);
        rig.assert_placement(&report, n);

        drop(lu);
        check_chain(rig, [a, x, b]);
    }
}
