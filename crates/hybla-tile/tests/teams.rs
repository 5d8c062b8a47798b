//! The CPU's kernels give the same bits whoever turns up and wherever their operands lie, and a
//! piece that is interrupted leaves no other waiting.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use hybla_tile::{
    Block, Coefficient, CpuKernels, Diagonal, Interruption, Kernels, Scalar, Structure, Team,
    Triangle, Watch,
};
use ndarray::{Array2, ArrayViewMut2, ShapeBuilder};
use num_complex::{Complex32, Complex64};

const SIZE: usize = 5;

/// A team of which only some threads turn up. It never skips a piece, which is the harder case.
struct Threads<'w> {
    present: usize,
    /// The watch for each piece, given how many began before it.
    watch_of: &'w (dyn Fn(usize) -> Watch + Sync),
    begun: AtomicUsize,
}

impl Team for Threads<'_> {
    fn size(&self) -> usize {
        SIZE
    }

    fn for_each(&self, count: usize, piece: &(dyn Fn(usize) + Sync)) {
        let (next, is_interrupted) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = || {
            let claims = std::iter::repeat_with(|| next.fetch_add(1, SeqCst));
            for index in claims.take_while(|&index| index < count) {
                let watch = (self.watch_of)(self.begun.fetch_add(1, SeqCst));
                is_interrupted
                    .fetch_or(watch.over(|| Interruption::catch(|| piece(index))).is_err(), SeqCst);
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.present.min(count) {
                scope.spawn(work);
            }
            work();
        });
        if is_interrupted.into_inner() {
            Interruption::Cancelled.raise();
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Kernel {
    /// With this inner dimension.
    Gemm(usize),
    Syrk(usize),
    Trsm,
    Lu,
    Cholesky,
    Qr,
    Magnitudes(usize),
}

/// The shapes of the output, which between them take every way of sharing a kernel.
const CASES: [(Kernel, [usize; 2]); 15] = [
    (Kernel::Gemm(7), [9, 5]),
    (Kernel::Gemm(131), [101, 67]),
    (Kernel::Gemm(1250), [391, 197]),
    (Kernel::Gemm(3001), [13, 11]),
    (Kernel::Gemm(777), [1003, 1]),
    (Kernel::Gemm(777), [1, 1003]),
    (Kernel::Gemm(1), [301, 303]),
    (Kernel::Syrk(97), [201, 201]),
    (Kernel::Trsm, [301, 203]),
    (Kernel::Trsm, [601, 1]),
    (Kernel::Lu, [2003, 45]),
    (Kernel::Lu, [403, 390]),
    (Kernel::Cholesky, [403, 403]),
    (Kernel::Qr, [1001, 8]),
    (Kernel::Magnitudes(777), [1003, 2]),
];

/// A matrix that starts `shift` entries after a cache line. Its sums round in any order.
struct Shifted<T> {
    entries: Vec<T>,
    shape: ndarray::Shape<ndarray::Ix2>,
    start: usize,
}

impl<T: Scalar> Shifted<T> {
    fn new([rows, cols]: [usize; 2], by_columns: bool, shift: usize) -> Self {
        let entries = vec![T::zero(); rows * cols + 32];
        let start = entries.as_ptr().addr().wrapping_neg() % 64 / size_of::<T>() + shift;
        let mut matrix = Self { entries, shape: (rows, cols).set_f(by_columns), start };
        for ((row, col), entry) in matrix.view().indexed_iter_mut() {
            let part = |seed: usize| {
                ((row * seed + col * 7919) * (row + col + seed) % 1009) as f64 / 1009.0
            };
            let diagonal = if row == col && rows == cols { rows as f64 } else { 0.0 };
            *entry =
                T::from_coefficient(Coefficient::new(part(31) - 0.5 + diagonal, part(57) - 0.5));
        }
        matrix
    }

    fn view(&mut self) -> ArrayViewMut2<'_, T> {
        ArrayViewMut2::from_shape(self.shape, &mut self.entries[self.start..]).unwrap()
    }
}

fn run<T: Scalar>(
    team: &dyn Team,
    (kernel, [m, n]): (Kernel, [usize; 2]),
    by_columns: bool,
    shifts: [usize; 3],
) -> Array2<T> {
    let k = if let Kernel::Gemm(k) | Kernel::Syrk(k) | Kernel::Magnitudes(k) = kernel {
        k
    } else if let Kernel::Trsm = kernel {
        m
    } else {
        1
    };
    let mut matrices = [([m, k], shifts[0]), ([k, n], shifts[1]), ([m, n], shifts[2])]
        .map(|(shape, shift)| Shifted::<T>::new(shape, by_columns, shift));
    let [a, b, mut output] = matrices.each_mut().map(Shifted::view);
    let (a, b, c) = (Block::of(&a), Block::of(&b), Block::of_mut(&mut output));
    let (cpu, factor): (&mut dyn Kernels, _) = (&mut CpuKernels::new(team), Coefficient::from(0.3));
    match kernel {
        Kernel::Gemm(_) => cpu.gemm(factor, a, b, factor, c),
        Kernel::Syrk(_) => {
            cpu.gemm(factor, a, a.t(), factor, c.with(Structure::Symmetric(Triangle::Lower)))
        }
        Kernel::Trsm => {
            cpu.trsm(a.with(Structure::Triangular(Triangle::Lower, Diagonal::NonUnit)), c)
        }
        Kernel::Lu => cpu.lu_leaf(c, Block::of_mut(&mut Array2::<u64>::zeros((n, 1)))),
        Kernel::Cholesky => cpu.cholesky_leaf(c),
        Kernel::Magnitudes(_) => cpu.add_product_of_magnitudes(a, b, c),
        Kernel::Qr => cpu.qr_leaf(c, Block::of_mut(&mut Array2::<T>::zeros((n, n)))),
    }
    .unwrap();
    output.to_owned()
}

fn unwatched(present: usize) -> Threads<'static> {
    Threads { present, watch_of: &|_| Watch::default(), begun: AtomicUsize::new(0) }
}

#[test]
fn the_bits_depend_on_neither_helpers_nor_addresses() {
    fn check<T: Scalar>() {
        for (case, by_columns) in CASES.into_iter().flat_map(|case| [(case, true), (case, false)]) {
            let expected = run::<T>(&unwatched(1), case, by_columns, [0; 3]);
            for (present, shifts) in [(SIZE, [0; 3]), (1, [1, 2, 3]), (2, [7, 5, 1])] {
                let is_equal = run::<T>(&unwatched(present), case, by_columns, shifts) == expected;
                assert!(is_equal, "{case:?} of {:?}, {present} present, {shifts:?}", T::ELEMENT);
            }
        }
    }
    check::<f32>();
    check::<f64>();
    check::<Complex32>();
    check::<Complex64>();
}

/// One piece alone sees the flag, as when it alone is refused memory, and the others run on.
#[test]
fn an_interrupted_piece_ends_its_kernel() {
    let cancelled = Watch::default().and(&Arc::new(AtomicBool::new(true)));
    for case in [CASES[2], CASES[11], CASES[12]] {
        let (whole, mut interruptions) = (unwatched(SIZE), 0);
        let expected = run::<f64>(&whole, case, true, [0; 3]);
        let pieces = whole.begun.into_inner();
        for victim in (0..pieces).step_by(pieces.div_ceil(12)) {
            let watch_of =
                |piece| if piece == victim { cancelled.clone() } else { Watch::default() };
            let team = Threads { watch_of: &watch_of, ..unwatched(SIZE) };
            match Interruption::catch(|| run::<f64>(&team, case, true, [0; 3])) {
                Ok(result) => assert!(result == expected, "{case:?} ran on without piece {victim}"),
                Err(_) => interruptions += 1,
            }
        }
        assert!(interruptions > 0, "{case:?}");
    }
}
