//! Inverses from factors, which never multiply the zeros of the identity or of a triangle.

mod steps;
mod tiled;

use hybla_runtime::Graph;
use hybla_tile::{Block, Scalar, Structure, unblocked};

use crate::allocate::{short_zeros, zeros};
use crate::elementwise::Pass;
use crate::product::loops::has_contiguous_lines;
use crate::structured::is_lower;
use crate::tuning::{LARGEST_INVERTED_IN_LOOPS, LARGEST_TRIANGLE_IN_LOOPS};
use crate::{Computation, MatrixRef, Result, Routine, Subject, cholesky};

impl Computation<'_> {
    /// A ← A⁻¹ for a triangular A with no zero on its diagonal. With an original, which must have
    /// the same structure, zeros may also be written to the other triangle.
    #[inline(always)]
    pub(crate) fn invert_triangle<T: Scalar>(&mut self, a: Subject) -> Result {
        self.invert::<T>(Kind::Triangle, as_lower(a))
    }

    /// Overwrites a triangular L with its triangle of LᴴL, or U with that of UUᴴ, as `lauum`.
    #[inline(always)]
    pub fn gram_of_triangle<T: Scalar>(&mut self, a: MatrixRef) -> Result {
        self.invert::<T>(Kind::Gram, as_lower(a.into()))
    }

    /// The same, with the other triangle mirrored from it, so that the result is exactly Hermitian.
    pub(crate) fn whole_gram_of_triangle<T: Scalar>(&mut self, a: Subject) -> Result {
        let a = as_lower(a);
        if a.original.is_some() {
            return self.run_blocked(&Inversion { kind: Kind::Gram, a });
        }
        self.gram_of_triangle::<T>(a.matrix)?;
        let whole = [a.matrix.with(Structure::General)];
        self.run_blocked(&Pass::new("mirror", whole, true, |kernels, [a]| {
            steps::mirror(kernels, a)
        }))
    }

    /// The inverse X of a matrix A from its LU, which has no zero pivot. As with `getri`, XA − I
    /// is small. `backward` is as in [`Factors::Lu`](crate::Factors::Lu).
    #[inline(always)]
    pub(crate) fn invert_lu<T: Scalar>(&mut self, lu: Subject, backward: Block) -> Result {
        // The rows of X are the solutions of Aᵀx = e, and each can be finished by itself.
        let (kind, transposed) = (Kind::Lu { backward }, lu.map(MatrixRef::t));
        if lu.original.is_some() || self.inverts_in_loops(kind, transposed.matrix) {
            return self.invert::<T>(kind, transposed);
        }
        // Every row needs all of L, so none could take its place.
        let mut copy = zeros::<T>(lu.matrix.shape(), lu.matrix.order())?;
        self.copy(lu.matrix, Block::of_mut(&mut copy).into())?;
        self.invert::<T>(
            kind,
            Subject { original: Some(Block::of(&copy).t().into()), ..transposed },
        )
    }

    #[inline(always)]
    fn invert<'m, T: Scalar>(&mut self, kind: Kind<'m>, mut a: Subject<'m>) -> Result {
        if let Some(original) = a.original.take_if(|_| self.inverts_in_loops(kind, a.matrix)) {
            self.copy(original, a.matrix.with(Structure::General))?;
        }
        self.run::<T>(&Inversion { kind, a })
    }

    #[inline(always)]
    fn inverts_in_loops(&self, kind: Kind, a: MatrixRef) -> bool {
        let suits = match kind {
            Kind::Lu { .. } => a.rows() <= LARGEST_INVERTED_IN_LOOPS && a.col_stride() == 1,
            _ => a.rows() <= LARGEST_TRIANGLE_IN_LOOPS && has_contiguous_lines(&a),
        };
        suits && self.allows_direct_forms() && a.resident.is_none()
    }
}

#[inline(always)]
fn as_lower(a: Subject) -> Subject {
    if is_lower(&a.matrix) { a } else { a.map(MatrixRef::t) }
}

#[derive(Clone, Copy)]
enum Kind<'m> {
    /// L⁻¹ of a lower triangle.
    Triangle,
    /// LᴴL of a lower triangle. With an original it fills both triangles.
    Gram,
    /// A⁻ᵀ from the transpose of A's LU. Only the plain loops do without an original.
    Lu { backward: Block<'m> },
}

struct Inversion<'m> {
    kind: Kind<'m>,
    a: Subject<'m>,
}

impl<'m> Routine<'m> for Inversion<'m> {
    fn name(&self) -> &'static str {
        match self.kind {
            Kind::Triangle => "trtri",
            Kind::Gram => "lauum",
            Kind::Lu { .. } => "getri",
        }
    }

    #[inline(always)]
    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        self.a.operands()
    }

    #[inline(always)]
    fn multiply_adds(&self) -> f64 {
        let triangles = if matches!(self.kind, Kind::Lu { .. }) { 4.0 } else { 1.0 };
        triangles * cholesky::multiply_adds(self.a.matrix.rows())
    }

    fn reads_output(&self) -> bool {
        self.a.original.is_none()
    }

    #[inline(always)]
    fn in_loops<T: Scalar>(&self, computation: &mut Computation) -> Option<Result> {
        let a = &self.a.matrix;
        computation.inverts_in_loops(self.kind, *a).then(|| {
            match self.kind {
                Kind::Triangle => unblocked::invert_lower::<T>(a),
                Kind::Gram => unblocked::gram_of_lower::<T>(a),
                Kind::Lu { backward } => {
                    let mut spare = short_zeros::<T>(a.rows())?;
                    unblocked::invert_lower::<T>(&a.block.with(steps::LOWER));
                    unblocked::finish_inverse_of_lu(&a.block.t(), &backward, &mut spare);
                }
            }
            Ok(())
        })
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        match self.kind {
            _ if self.a.matrix.is_empty() => {}
            Kind::Triangle => tiled::invert_triangle(graph, self.a),
            Kind::Gram => tiled::gram(graph, self.a),
            Kind::Lu { backward } => tiled::invert_lu(graph, self.a, backward),
        }
    }
}
