//! Conversions, norms and products of magnitudes on each backend, against plain loops.

use std::sync::Arc;

use hybla_device::cuda::CudaDevice;
use hybla_device::emulated::{EmulatedDevice, Emulation};
use hybla_device::{Context, DeviceBuffer, Direction, PinnedBuffer, Role, Stream};
use hybla_tile::Element::{C32, C64, F32, F64};
use hybla_tile::Structure::{General, Hermitian, Symmetric, Triangular};
use hybla_tile::Triangle::{Lower, Upper};
use hybla_tile::{
    Block, Coefficient, CpuKernels, DeviceError, Diagonal, Element, Kernels, Norm, Structure, Team,
};

const STRUCTURES: [Structure; 7] = [
    General,
    Triangular(Lower, Diagonal::Unit),
    Triangular(Upper, Diagonal::NonUnit),
    Symmetric(Lower),
    Symmetric(Upper),
    Hermitian(Lower),
    Hermitian(Upper),
];
/// From plain loops to several pieces in each direction.
const SHAPES: [[usize; 2]; 8] =
    [[0, 3], [3, 0], [4, 4], [70, 70], [5, 300], [300, 37], [531, 531], [140_000, 2]];
const NAN: Coefficient = Coefficient::new(f64::NAN, f64::NAN);

/// It cuts work for so many threads, and does all the pieces itself.
struct Pretending(usize);

impl Team for Pretending {
    fn size(&self) -> usize {
        self.0
    }

    fn for_each(&self, count: usize, piece: &(dyn Fn(usize) + Sync)) {
        (0..count).for_each(piece);
    }
}

enum Executor {
    Cpu(usize),
    Device(Arc<Context>),
}

#[derive(Clone, Copy, Debug)]
struct Layout {
    element: Element,
    shape: [usize; 2],
    strides: [usize; 2],
    structure: Structure,
}

impl Layout {
    /// By columns, by rows, or with no contiguous lines, which only the CPU takes.
    fn new(element: Element, shape @ [rows, cols]: [usize; 2], order: usize) -> Self {
        let strides = [[1, rows + 3], [cols + 1, 1], [2, 2 * rows + 1]][order];
        Self { element, shape, strides, structure: General }
    }

    fn indices(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.shape[1]).flat_map(move |col| (0..self.shape[0]).map(move |row| (row, col)))
    }

    fn stores(self, row: usize, col: usize) -> bool {
        match self.structure.triangle() {
            Some(_) if row == col => !self.structure.has_unit_diagonal(),
            Some(half) => (half == Lower) == (row > col),
            None => true,
        }
    }

    /// What it does not store is NaN.
    fn filled(self, entry: impl Fn(usize, usize) -> Coefficient) -> Operand {
        let len = self.shape[0] * self.strides[0] + self.shape[1] * self.strides[1];
        let mut words = vec![u128::MAX; (len * self.element.bytes()).div_ceil(16) + 1];
        for (row, col) in self.indices().filter(|&(row, col)| self.stores(row, col)) {
            let (z, at) = (entry(row, col), row * self.strides[0] + col * self.strides[1]);
            let start = words.as_mut_ptr();
            // SAFETY: the words have room for every entry.
            unsafe {
                match self.element {
                    F32 => *start.cast::<f32>().add(at) = z.re as f32,
                    F64 => *start.cast::<f64>().add(at) = z.re,
                    C32 => *start.cast::<[f32; 2]>().add(at) = [z.re as f32, z.im as f32],
                    _ => *start.cast::<Coefficient>().add(at) = z,
                }
            }
        }
        Operand { layout: self, words }
    }
}

struct Operand {
    layout: Layout,
    words: Vec<u128>,
}

impl Operand {
    fn stored(&self, row: usize, col: usize) -> Coefficient {
        let Layout { element, shape, strides, .. } = self.layout;
        assert!(row < shape[0] && col < shape[1]);
        let (start, at) = (self.words.as_ptr(), row * strides[0] + col * strides[1]);
        // SAFETY: the words have room for every entry.
        unsafe {
            let single = |at| f64::from(*start.cast::<f32>().add(at));
            match element {
                F32 => single(at).into(),
                F64 => (*start.cast::<f64>().add(at)).into(),
                C32 => Coefficient::new(single(2 * at), single(2 * at + 1)),
                _ => *start.cast::<Coefficient>().add(at),
            }
        }
    }

    fn implied(&self, row: usize, col: usize) -> Coefficient {
        match self.layout.structure {
            Hermitian(_) if row == col => self.stored(row, col).re.into(),
            _ if self.layout.stores(row, col) => self.stored(row, col),
            Symmetric(_) => self.stored(col, row),
            Hermitian(_) => self.stored(col, row).conj(),
            _ => f64::from(row == col).into(),
        }
    }

    /// # Safety
    ///
    /// Its words, or a copy, must be at `start` while the block is used.
    unsafe fn block_at<'b>(&self, start: usize) -> Block<'b> {
        let Layout { element, shape, strides, structure } = self.layout;
        // SAFETY: the caller's promise.
        unsafe { Block::from_raw(start as _, element, shape, strides.map(|step| step as isize)) }
            .with(structure)
    }
}

impl Executor {
    fn run<const N: usize>(
        &self,
        mut operands: [&mut Operand; N],
        kernel: impl FnOnce(&mut dyn Kernels, [Block; N]) -> Result<(), DeviceError>,
    ) {
        let context = match self {
            Self::Device(context) => context,
            Self::Cpu(threads) => {
                let starts = operands.each_mut().map(|x| x.words.as_mut_ptr() as usize);
                // SAFETY: the operands are borrowed until the kernel has run.
                let blocks = std::array::from_fn(|i| unsafe { operands[i].block_at(starts[i]) });
                return kernel(&mut CpuKernels::new(&Pretending(*threads)), blocks).unwrap();
            }
        };
        let guard = context.push().unwrap();
        let stream = Stream::new(&guard, Role::Bulk).unwrap();
        let mut buffers = operands.each_ref().map(|operand| {
            let bytes: Vec<u8> = operand.words.iter().flat_map(|word| word.to_ne_bytes()).collect();
            let mut staged = PinnedBuffer::new(&guard, bytes.len()).unwrap();
            staged.contents(&guard).unwrap().copy_from_slice(&bytes);
            (staged, DeviceBuffer::new(&guard, bytes.len()).unwrap())
        });
        let copy = |(staged, memory): &(PinnedBuffer, DeviceBuffer), direction| {
            let request = staged.request(direction, memory.address(), memory.bytes());
            // SAFETY: the stream is synchronised before either buffer is used again.
            unsafe { stream.copy(&guard, request) }.unwrap();
        };
        buffers.iter().for_each(|pair| copy(pair, Direction::Up));
        // SAFETY: the buffers outlive the kernel.
        let blocks =
            std::array::from_fn(|i| unsafe { operands[i].block_at(buffers[i].1.address()) });
        let mut kernels = stream.kernels(&guard).unwrap();
        kernel(&mut *kernels, blocks).unwrap();
        copy(&buffers[N - 1], Direction::Down);
        stream.synchronize(&guard).unwrap();
        let (words, _) = buffers[N - 1].0.contents(&guard).unwrap().as_chunks();
        operands[N - 1].words = words.iter().copied().map(u128::from_ne_bytes).collect();
    }

    /// Every structure, shape and order. The elements take turns.
    fn layouts(&self) -> impl Iterator<Item = Layout> {
        let orders = if matches!(self, Self::Cpu(_)) { 3 } else { 2 };
        let of_shape = move |(turn, shape): (usize, [usize; 2])| {
            (0..STRUCTURES.len() * orders).map(move |index| Layout {
                structure: STRUCTURES[index / orders],
                ..Layout::new([F32, C64, F64, C32][(turn + index) % 4], shape, index % orders)
            })
        };
        (SHAPES.into_iter().enumerate().flat_map(of_shape))
            .filter(|a| a.shape[0] == a.shape[1] || !a.structure.is_mirrored())
    }

    fn norms(&self, norm: Norm, a: &mut Operand) -> Vec<f64> {
        let mut out = Layout::new(F64, [a.layout.shape[1], 1], 0).filled(|_, _| NAN);
        self.run([a, &mut out], |kernels, [a, out]| kernels.column_norms(norm, a.conj(), out));
        out.layout.indices().map(|(row, _)| out.stored(row, 0).re).collect()
    }
}

/// Small enough that sums of their products are exact in single precision.
fn integer(row: usize, col: usize) -> Coefficient {
    let part = |seed: usize| ((row * seed + col * 29 + row * col % 13) % 11) as f64 - 5.0;
    Coefficient::new(part(3), part(7))
}

fn fraction(row: usize, col: usize) -> Coefficient {
    integer(row, col) / (3 + (row + 5 * col) % 97) as f64
}

fn conversions_round_each_stored_entry(executor: Executor) {
    for (turn, layout) in executor.layouts().enumerate() {
        let other = [F64, F32, C64, C32][layout.element as usize];
        let huge = |row, col| if (row, col) == (2, 2) { 1e60 } else { 1.0 };
        let mut a = layout.filled(|row, col| fraction(row, col) * huge(row, col));
        for (order, structure) in [(0, General), (1, General), (turn % 2, layout.structure)] {
            let target = Layout { structure, ..Layout::new(other, layout.shape, order) };
            let conjugates = structure != General && turn % 3 == 0;
            let mut b = target.filled(|_, _| NAN);
            executor.run([&mut a, &mut b], |kernels, [a, b]| {
                kernels.copy(if conjugates { a.conj() } else { a }, b)
            });
            let expected = target.filled(|row, col| match conjugates {
                true => a.implied(row, col).conj(),
                false => a.implied(row, col),
            });
            for (row, col) in target.indices() {
                let [x, y] = [&b, &expected].map(|operand| operand.stored(row, col));
                assert!(
                    x == y || x.is_nan() && y.is_nan(),
                    "{x} and {y}: {layout:?} to {target:?}"
                );
            }
        }
    }
}

fn sums_take_the_other_precision(executor: Executor) {
    for (shape, order) in [([9, 2], 0), ([300, 290], 0), ([300, 290], 1)] {
        let mut a = Layout::new(C32, shape, order).filled(integer);
        let mut b = Layout::new(C64, shape, 0).filled(fraction);
        let (two, one) = (Coefficient::from(2.0), Coefficient::ONE);
        executor.run([&mut a, &mut b], |kernels, [a, b]| kernels.combine(two, a, one, b));
        for (row, col) in b.layout.indices() {
            assert_eq!(b.stored(row, col), two * integer(row, col) + fraction(row, col));
        }
    }
}

fn norms_agree_with_plain_loops(executor: Executor) {
    for layout in executor.layouts() {
        let mut a = layout.filled(fraction);
        for norm in [Norm::Largest, Norm::Sum, Norm::Euclidean] {
            let found = executor.norms(norm, &mut a);
            for (col, found) in found.iter().enumerate() {
                let moduli = (0..layout.shape[0]).map(|row| a.implied(row, col).norm());
                let (expected, terms) = match norm {
                    Norm::Largest => (moduli.fold(0.0, f64::max), 0),
                    Norm::Sum => (moduli.sum(), layout.shape[0]),
                    Norm::Euclidean => (moduli.map(|x| x * x).sum::<f64>().sqrt(), layout.shape[0]),
                };
                let bound = (terms + 4) as f64 * f64::EPSILON * expected;
                assert!((found - expected).abs() <= bound, "{found}: {norm:?} {col} of {layout:?}");
            }
            if matches!(executor, Executor::Cpu(_)) {
                assert_eq!(Executor::Cpu(1).norms(norm, &mut a), found);
            }
        }
    }
}

fn norms_keep_the_whole_range_and_spread_nan(executor: Executor) {
    let cases = [F32, F64, C32, C64].into_iter().flat_map(|element| {
        [(4, 0), (400, 0), (400, 1)].map(|(rows, order)| Layout::new(element, [rows, 8], order))
    });
    for layout in cases {
        let extremes = match layout.element.is_single_precision() {
            true => [f32::from_bits(8).into(), 2f64.powi(124), 1.0, 1.0],
            // The last two put the entries on both sides of where the scaling changes.
            false => {
                [f64::from_bits(8), 2f64.powi(1020), 2f64.powi(478) * 1.25, 2f64.powi(-482) * 1.25]
            }
        };
        let scales = [&extremes[..], &[0.0, f64::INFINITY, f64::NAN, f64::NAN]].concat();
        let direction = if layout.element.is_complex() { [0.0, -1.0] } else { [-1.0, 0.0] };
        let mut a = layout.filled(|row, col| {
            let size = match (row, col) {
                (0 | 3, 7) => f64::INFINITY,
                (1, _) => 3.0 * scales[col],
                (2, ..5) => 4.0 * scales[col],
                _ => 0.0,
            };
            let [re, im] = direction.map(|part| if part == 0.0 { 0.0 } else { part * size });
            Coefficient::new(re, im)
        });
        for (norm, factor) in [(Norm::Largest, 4.0), (Norm::Sum, 7.0), (Norm::Euclidean, 5.0)] {
            for (found, scale) in executor.norms(norm, &mut a).into_iter().zip(&scales) {
                let expected = factor * scale;
                let is_close = (found / expected - 1.0).abs() <= 4.0 * f64::EPSILON;
                assert!(
                    found == expected || is_close || found.is_nan() && expected.is_nan(),
                    "{found:e} for {expected:e}: {norm:?} of {layout:?}"
                );
            }
        }
    }
}

fn products_of_magnitudes_are_exact(executor: Executor) {
    for (turn, layout) in executor.layouts().enumerate() {
        let ([rows, depth], sides) = (layout.shape, [2, 1, 7, 3, 0][turn % 5]);
        let mut a = layout.filled(integer);
        let [mut x, mut y, before] = [depth, rows, rows]
            .map(|len| Layout::new(layout.element, [len, sides], turn / 2 % 2).filled(integer));
        executor.run([&mut a, &mut x, &mut y], |kernels, [a, x, y]| {
            kernels.add_product_of_magnitudes(a, x, y)
        });
        for (row, col) in y.layout.indices() {
            let term = |k| a.implied(row, k).l1_norm() * x.stored(k, col).l1_norm();
            let expected = before.stored(row, col) + (0..depth).map(term).sum::<f64>();
            assert_eq!(y.stored(row, col), expected, "({row}, {col}) for {layout:?}");
        }
    }
}

macro_rules! on_executors {
    ($($case:ident),*) => {$(
        mod $case {
            use super::*;

            #[test]
            fn cpu() {
                $case(Executor::Cpu(5));
            }

            #[test]
            fn emulated() {
                $case(Executor::Device(Context::new(EmulatedDevice::new(0, Emulation::default()))));
            }

            #[test]
            #[cfg_attr(not(gpu_tests), ignore = "needs a GPU: set HYBLA_DEVICES=cuda")]
            fn gpu() {
                $case(Executor::Device(Context::new(CudaDevice::open(0, None).unwrap())));
            }
        }
    )*};
}

on_executors!(
    conversions_round_each_stored_entry,
    sums_take_the_other_precision,
    norms_agree_with_plain_loops,
    norms_keep_the_whole_range_and_spread_nan,
    products_of_magnitudes_are_exact
);
