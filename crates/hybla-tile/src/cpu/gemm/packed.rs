//! Large real products on AVX-512, with both operands packed.
//!
//! faer reads B where it lies and streams 48 rows of A from L2 for every 4 columns. With all cores
//! busy that is more than the caches deliver. Here a sliver of B stays in L1 while half as many
//! bytes of A pass it.

use std::arch::x86_64::{__m512, __m512d};
use std::cell::RefCell;

use num_traits::Zero;

use super::vectors::Vector;
use crate::{Block, Coefficient, Element, Scalar, spans, streaming};

/// The kernel's rows, in vectors.
const HEIGHT: usize = 3;
/// A packed block of A takes about half a mebibyte, which leaves room for a second thread in L2.
const PANELS_OF_A: usize = 10;
const DEPTH: usize = 256;
const COLUMNS: usize = 1024;
/// Below this in any direction, packing costs more than it gains.
const SMALLEST_SIDE: usize = 96;
const COLUMNS_PREFETCHED: usize = 4;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[allow(dead_code, reason = "it is used through pointers")] [u8; 64]);

thread_local! {
    static SCRATCH: RefCell<Vec<CacheLine>> = const { RefCell::new(Vec::new()) };
}

/// C ← αAB, plus C unless `replace`. Returns false, having done nothing, where faer is the better choice.
pub(super) fn try_multiply(
    alpha: Coefficient,
    a: Block,
    b: Block,
    replace: bool,
    c: Block,
) -> bool {
    #[target_feature(enable = "avx512f")]
    fn with_avx512<V: Vector>(product: Product<V::Entry>, scratch: &mut Vec<CacheLine>) {
        // SAFETY: the vectors are AVX-512's.
        unsafe { product.run::<V, 8>(scratch) }
    }

    let is_large = c.rows().min(c.cols()).min(a.cols()) >= SMALLEST_SIDE;
    if !is_large
        || c.element().is_complex()
        || c.row_stride() != 1
        || !is_x86_feature_detected!("avx512f")
    {
        return false;
    }
    // SAFETY: the instructions were detected.
    let run = |scratch: &RefCell<_>| unsafe {
        match c.element() {
            Element::F32 => with_avx512::<__m512>(
                Product { alpha: alpha.re as f32, a, b, replace, c },
                &mut scratch.borrow_mut(),
            ),
            _ => with_avx512::<__m512d>(
                Product { alpha: alpha.re, a, b, replace, c },
                &mut scratch.borrow_mut(),
            ),
        }
    };
    SCRATCH.try_with(run).is_ok()
}

/// C's columns are contiguous, and no block is empty.
#[derive(Clone, Copy)]
struct Product<'b, T> {
    alpha: T,
    a: Block<'b>,
    b: Block<'b>,
    replace: bool,
    c: Block<'b>,
}

impl<T: Scalar> Product<'_, T> {
    /// # Safety
    ///
    /// The processor must have `V`'s instructions.
    #[inline(always)]
    unsafe fn run<V: Vector<Entry = T>, const WIDTH: usize>(self, scratch: &mut Vec<CacheLine>) {
        let (Self { a, b, c, .. }, height) = (self, HEIGHT * V::LANES);
        let (most_rows, most_cols) = (PANELS_OF_A * height, COLUMNS);
        let most_depth = a.cols().div_ceil(a.cols().div_ceil(DEPTH));
        let (a_len, b_len) =
            (most_rows * most_depth, most_cols.next_multiple_of(WIDTH) * most_depth);
        scratch.resize(
            scratch.len().max(((a_len + b_len) * size_of::<T>()).div_ceil(64)),
            CacheLine([0; 64]),
        );
        // SAFETY: the scratch has this size, and any bits are a `T`.
        let (packed_a, packed_b) = unsafe {
            std::slice::from_raw_parts_mut(scratch.as_mut_ptr().cast::<T>(), a_len + b_len)
        }
        .split_at_mut(a_len);

        for cols in spans(c.cols(), most_cols) {
            for depth in spans(a.cols(), most_depth) {
                pack(b.part(depth.clone(), cols.clone()).t(), WIDTH, packed_b);
                for rows in spans(c.rows(), most_rows) {
                    pack(a.part(rows.clone(), depth.clone()), height, packed_a);
                    let block = c.part(rows, cols.clone());
                    let (entries, replace) =
                        (block.entries_mut::<T>(), self.replace && depth.start == 0);
                    for (col, b) in (0..block.cols())
                        .step_by(WIDTH)
                        .zip(packed_b.chunks_exact(WIDTH * depth.len()))
                    {
                        for (row, a) in (0..block.rows())
                            .step_by(height)
                            .zip(packed_a.chunks_exact(height * depth.len()))
                        {
                            let target = Target {
                                start: entries.at(row, col),
                                pitch: c.col_stride(),
                                rows: height.min(block.rows() - row),
                                cols: WIDTH.min(block.cols() - col),
                            };
                            // SAFETY: the caller's promise, and the target is inside C.
                            unsafe { kernel::<V, WIDTH>(self.alpha, a, b, replace, target) };
                        }
                    }
                }
            }
        }
    }
}

/// Writes the block as panels of `height` rows, each column by column, with zeros below its end.
#[inline(always)]
fn pack<T: Scalar>(block: Block, height: usize, packed: &mut [T]) {
    let (entries, rows, cols) = (block.entries::<T>(), block.rows(), block.cols());
    let packed = &mut packed[..rows.next_multiple_of(height) * cols];
    let full_rows = rows - rows % height;
    if block.row_stride() == 1 {
        for col in 0..cols {
            streaming::prefetch(
                entries.at(0, col + COLUMNS_PREFETCHED).cast(),
                rows * size_of::<T>(),
            );
            for top in (0..full_rows).step_by(height) {
                let target = &mut packed[top * cols + col * height..][..height];
                // SAFETY: these rows of the column are contiguous and inside the block.
                target.copy_from_slice(unsafe {
                    std::slice::from_raw_parts(entries.at(top, col), height)
                });
            }
        }
    } else {
        for (top, panel) in
            (0..full_rows).step_by(height).zip(packed.chunks_exact_mut(height * cols))
        {
            for (col, column) in panel.chunks_exact_mut(height).enumerate() {
                // The next panel's rows are each on a page of their own, where no prefetcher follows.
                for line in
                    col * height * size_of::<T>() / 64..(col + 1) * height * size_of::<T>() / 64
                {
                    streaming::prefetch(
                        entries
                            .at(top + height + line % height, line / height * 64 / size_of::<T>())
                            .cast(),
                        1,
                    );
                }
                for (row, x) in (top..).zip(column) {
                    // SAFETY: the entry is inside the block.
                    *x = unsafe { entries.at(row, col).read() };
                }
            }
        }
    }
    for (col, column) in packed[full_rows * cols..].chunks_exact_mut(height).enumerate() {
        for (row, x) in (full_rows..).zip(column) {
            *x = if row < rows { entries.get(row, col) } else { T::zero() };
        }
    }
}

/// The entries of C that one call of the kernel computes.
struct Target<T> {
    start: *mut T,
    pitch: isize,
    rows: usize,
    cols: usize,
}

/// # Safety
///
/// The processor must have `V`'s instructions, and the target must be writable.
#[inline(always)]
unsafe fn kernel<V: Vector, const WIDTH: usize>(
    alpha: V::Entry,
    a: &[V::Entry],
    b: &[V::Entry],
    replace: bool,
    c: Target<V::Entry>,
) {
    let (height, column) =
        (HEIGHT * V::LANES, |col: usize| c.start.wrapping_offset(col as isize * c.pitch));
    (0..WIDTH).for_each(|col| {
        streaming::prefetch(column(col).cast(), height * size_of::<V::Entry>() + 1)
    });
    // SAFETY: the caller's promise. Whole vectors are used only inside the slices, or a full target.
    unsafe {
        let zero = V::splat(V::Entry::zero());
        let mut sums = [[zero; HEIGHT]; WIDTH];
        for (a, b) in a.chunks_exact(height).zip(b.chunks_exact(WIDTH)) {
            let mut left = [zero; HEIGHT];
            for (part, left) in left.iter_mut().enumerate() {
                *left = V::load(a.as_ptr().add(part * V::LANES));
            }
            for (sums, &right) in sums.iter_mut().zip(b) {
                let right = V::splat(right);
                for (sum, left) in sums.iter_mut().zip(left) {
                    *sum = left.mul_add(right, *sum);
                }
            }
        }

        let (is_full, mut spare) = (c.rows == height && c.cols == WIDTH, [[zero; HEIGHT]; WIDTH]);
        for col in 0..WIDTH {
            let target = if is_full { column(col) } else { spare[col].as_mut_ptr().cast() };
            for (part, sum) in sums[col].into_iter().enumerate() {
                let target = target.add(part * V::LANES);
                sum.mul_add(V::splat(alpha), if replace { zero } else { V::load(target) })
                    .store(target);
            }
        }
        for (col, spare) in spare.iter().enumerate().take(if is_full { 0 } else { c.cols }) {
            for row in 0..c.rows {
                let (target, product) =
                    (column(col).add(row), spare.as_ptr().cast::<V::Entry>().add(row).read());
                target.write(if replace { product } else { target.read() + product });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::arch::x86_64::{__m256, __m256d};

    use ndarray::{Array2, ShapeBuilder, s};
    use num_traits::One;

    use super::*;

    /// The same loops on the vectors that most test machines have.
    #[target_feature(enable = "avx2,fma")]
    fn with_avx2<V: Vector>(product: Product<V::Entry>) {
        // SAFETY: the vectors are AVX2's.
        unsafe { product.run::<V, 4>(&mut Vec::new()) }
    }

    fn check<V: Vector<Entry: ndarray::LinalgScalar + PartialEq>>() {
        let integers = |shape: ndarray::Shape<_>| {
            Array2::from_shape_fn(shape, |(i, j)| {
                V::Entry::from_coefficient((((i * 7 + j * 3) % 11) as f64 - 5.0).into())
            })
        };
        for (m, n, k) in [(1, 1, 1), (24, 8, 5), (203, 13, 401), (7, 1031, 3)] {
            for (by_columns, replace) in [(true, true), (true, false), (false, false)] {
                let (a, b) =
                    (integers((m, k).set_f(by_columns)), integers((k, n).set_f(by_columns)));
                let mut padded = integers((m + 2, n + 2).f());
                let (mut expected, inner, alpha) =
                    (padded.clone(), s![1..=m, 1..=n], -V::Entry::one());
                let kept =
                    if replace { Array2::zeros((m, n)) } else { padded.slice(inner).to_owned() };
                expected.slice_mut(inner).assign(&(kept - a.dot(&b)));

                let mut c = padded.slice_mut(inner);
                // SAFETY: the caller checked the instructions.
                unsafe {
                    with_avx2::<V>(Product {
                        alpha,
                        a: Block::of(&a),
                        b: Block::of(&b),
                        replace,
                        c: Block::of_mut(&mut c),
                    })
                };
                assert_eq!(padded, expected, "{m}×{n}×{k}");
            }
        }
    }

    #[test]
    fn ragged_products_are_exact_and_stay_inside_c() {
        assert!(
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
            "this test needs AVX2"
        );
        check::<__m256>();
        check::<__m256d>();
    }
}
