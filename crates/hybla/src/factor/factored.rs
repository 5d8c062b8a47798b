//! What all factor objects share: their storage, and applying a chain of factors.

use std::time::Instant;

use hybla_dense::{Factor, Subject};
use hybla_runtime::{Graph, Intent, Steps};
use hybla_tile::{Block, Order, Structure};
use ndarray::{Array2, ArrayView2, aview0};

use crate::allocate::{zeros, zeros_like};
use crate::error::require_shapes;
use crate::invocation::Invocation;
use crate::operand::Source;
use crate::{
    Diagonal, Error, Matrix, Operand, OperandMut, Report, Result, Runtime, Scalar, Triangle,
};

/// Where the factors are. They are always valid on the host, and perhaps on a device too.
pub(super) enum Storage<'a, T> {
    Borrowed(Source<'a>),
    Owned(Matrix<T>),
}

impl<T: Scalar> Storage<'_, T> {
    pub(super) fn source(&self) -> Source<'_> {
        match self {
            Self::Borrowed(source) => source.map(Block::read_only),
            Self::Owned(matrix) => {
                Source { block: matrix.resident.block(), resident: Some(&matrix.resident) }
            }
        }
    }

    pub(super) fn target(&mut self) -> Result<Source<'_>> {
        match self {
            Self::Borrowed(source) => Ok(*source),
            Self::Owned(matrix) => matrix.target(),
        }
    }
}

/// The matrix that is to be factored.
pub(super) struct Input<'a, 'o, T> {
    pub(super) storage: Storage<'a, T>,
    /// Its values, if the storage has yet to get them.
    original: Option<Block<'o>>,
    pub(super) started: Instant,
}

impl<'a, 'o, T: Scalar> Input<'a, 'o, T> {
    pub(super) fn in_place(a: Source<'a>) -> Self {
        Self { storage: Storage::Borrowed(a), original: None, started: Instant::now() }
    }

    /// The entries that `a` stores under `structure`, with zeros for the rest.
    pub(super) fn copy_of(runtime: &Runtime, a: Source<'o>, structure: Structure) -> Result<Self> {
        let (started, a) = (Instant::now(), a.map(|a| a.with(structure)));
        let mut copy = Matrix::from(zeros::<T>(a.shape(), a.block.order())?);
        // Where a resident matrix is should decide where its copy is factored.
        if a.resident.is_some() {
            runtime.copy(a, copy.target()?.map(|copy| copy.with(structure)))?;
        }
        let original = a.resident.is_none().then_some(a.block);
        Ok(Self { storage: Storage::Owned(copy), original, started })
    }
}

/// A factorization that is about to run.
pub(super) struct Plan<'a, 'o, T> {
    pub(super) routine: &'static str,
    pub(super) input: Input<'a, 'o, T>,
    pub(super) multiply_adds: fn(usize, usize) -> f64,
    /// The kind of its steps, given their number.
    pub(super) steps: fn(usize) -> Steps,
}

pub(super) struct Factored<'a, T> {
    pub(super) runtime: Runtime,
    storage: Storage<'a, T>,
    pub(super) report: Report,
}

impl<'a, T: Scalar> Factored<'a, T> {
    /// Runs `algorithm` on the matrix and on `extra`, where it leaves its pivots or the like.
    pub(super) fn new(
        runtime: &Runtime,
        plan: Plan<'a, '_, T>,
        extra: Option<Source>,
        algorithm: impl for<'m> FnOnce(&mut Graph<'_, 'm>, Subject<'m>, Block<'m>),
    ) -> Result<Self> {
        let Plan { routine, multiply_adds, steps, input } = plan;
        let Input { mut storage, original, started } = input;
        let a = storage.target()?;
        let (sizes, operands) = (sizes_of(a), [a, extra.unwrap_or(a)]);
        let call = Invocation {
            started,
            ..factorization(routine, multiply_adds, steps, &sizes, &operands)
        };
        let subject = Subject { matrix: a.block, original };
        let report = runtime.run(call, |graph| algorithm(graph, subject, operands[1].block))?;
        // The results came home by themselves, but not the entries that the algorithm left alone.
        a.resident
            .map_or(Ok(()), |resident| resident.fetch(a.block))
            .map_err(Error::from_runtime)?;
        Ok(Self { runtime: runtime.clone(), storage, report })
    }

    pub(super) fn source(&self) -> Source<'_> {
        self.storage.source()
    }

    pub(super) fn view(&self) -> ArrayView2<'_, T> {
        self.source().block.view()
    }

    /// A row-major copy of the matrix that `part` makes of the factors.
    pub(super) fn extract(&self, part: impl FnOnce(Block) -> Block) -> Result<Array2<T>> {
        self.written_out(part(self.source().block), Order::RowMajor)
    }

    /// The identity's leading rows and columns, in the factors' order.
    pub(super) fn identity(&self, shape: [usize; 2]) -> Result<Array2<T>> {
        let zero = T::zero();
        let zero = aview0(&zero);
        let zeros = zero.broadcast(shape).expect("it is no larger than the factors");
        let identity =
            Block::of(&zeros).with(Structure::Triangular(Triangle::Lower, Diagonal::Unit));
        self.written_out(identity, self.source().block.order())
    }

    /// The whole team does this, since one core takes longer over a large array's fresh pages than a
    /// device over the factorization.
    fn written_out(&self, matrix: Block, order: Order) -> Result<Array2<T>> {
        let mut array = zeros([matrix.rows(), matrix.cols()], order)?;
        self.runtime.copy(Source::plain(matrix), array.target()?).map(|_| array)
    }
}

pub(super) fn sizes_of(a: Source) -> [(&'static str, usize); 2] {
    [("m", a.block.rows()), ("n", a.block.cols())]
}

/// The call that factors the first of `operands`.
pub(super) fn factorization<'s>(
    routine: &'static str,
    multiply_adds: fn(usize, usize) -> f64,
    steps: fn(usize) -> Steps,
    sizes: &'s [(&'static str, usize); 2],
    operands: &'s [Source<'s>],
) -> Invocation<'s> {
    let [m, n] = operands[0].shape();
    let call = Invocation::new(routine, sizes, multiply_adds(m, n), operands);
    Invocation { writing: Intent::WriteThrough, steps: steps(m.min(n)), ..call }
}

/// Which matrix a system has.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Plain,
    Transposed,
    Adjoint,
}

/// A matrix as the product of its factors, from left to right.
pub(super) struct Chain<'f, T> {
    pub(super) factored: &'f Factored<'f, T>,
    pub(super) factors: Vec<Factor<'f>>,
    /// Other storage that the factors lie in.
    pub(super) extra: Option<Source<'f>>,
}

impl<'f, T: Scalar> Chain<'f, T> {
    /// The order of the matrix, which must be square.
    pub(super) fn order(&self, routine: &'static str) -> Result<usize> {
        let [m, n] = self.factored.source().shape();
        require_shapes(m == n, routine, "A must be square", &[("A", &[m, n])]).map(|()| n)
    }

    pub(super) fn solve<B: Operand<Elem = T> + ?Sized>(
        &self,
        form: Form,
        b: &B,
    ) -> Result<B::Owned> {
        self.require_sides(&b.lengths()?)?;
        afresh_if_lost(|| {
            let mut x = zeros_like(b, b.source()?.shape())?;
            self.factored.runtime.copy(b.source()?, x.target()?)?;
            self.solve_in_place(form, x.target()?).map(|_| x)
        })
    }

    /// B must have passed [`Self::require_sides`].
    pub(super) fn solve_in_place(&self, form: Form, b: Source) -> Result<Report> {
        self.apply("solve", self.in_form(form).into_iter().map(Factor::inverse), b)
    }

    pub(super) fn multiply_in_place(&self, form: Form, b: Source) -> Result<Report> {
        self.apply("multiply", self.in_form(form).into_iter().rev(), b)
    }

    pub(super) fn inverse(&self) -> Result<Array2<T>> {
        let mut inverse = self.factored.identity([self.order("inverse")?; 2])?;
        self.solve_in_place(Form::Plain, inverse.target()?).map(|_| inverse)
    }

    /// Applies some factors in this chain's storage to B, the first of them first.
    pub(super) fn apply(
        &self,
        routine: &'static str,
        factors: impl IntoIterator<Item = Factor<'f>>,
        b: Source,
    ) -> Result<Report> {
        let factors: Vec<Factor> = factors.into_iter().collect();
        let ([rows, sides], a) = (b.shape(), self.factored.source());
        let (sizes, operands) = ([("n", rows), ("nrhs", sides)], [b, a, self.extra.unwrap_or(a)]);
        let multiply_adds = factors.iter().map(Factor::multiply_adds).sum::<f64>() * sides as f64;
        let call = Invocation::new(routine, &sizes, multiply_adds, &operands);
        self.factored.runtime.run(call, |graph| hybla_dense::apply(graph, &factors, b.block))
    }

    fn in_form(&self, form: Form) -> Vec<Factor<'f>> {
        match form {
            Form::Plain => self.factors.clone(),
            Form::Transposed => self.factors.iter().rev().map(|factor| factor.t()).collect(),
            Form::Adjoint => self.factors.iter().rev().map(|factor| factor.t().conj()).collect(),
        }
    }

    pub(super) fn require_sides(&self, b: &[usize]) -> Result<()> {
        let a = self.factored.source().shape();
        require_shapes(
            matches!(*b, [rows] | [rows, _] if a == [rows; 2]),
            "solve",
            "A must be n×n, and B a vector or a matrix with n rows",
            &[("A", &a), ("B", b)],
        )
    }
}

/// For work that changes no operand. Its own copy of one may be lost with a device while the
/// original is not, and a second attempt then does without that device.
pub(super) fn afresh_if_lost<R>(attempt: impl Fn() -> Result<R>) -> Result<R> {
    attempt().or_else(
        |error| if matches!(error, Error::DataLost { .. }) { attempt() } else { Err(error) },
    )
}
