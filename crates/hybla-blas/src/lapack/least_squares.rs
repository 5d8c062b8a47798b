//! `gels`.

use hybla::internal::{Block, Coefficient, Factor, Job, Structure, unblocked};
use hybla::{Diagonal, Scalar, Triangle};
use smallvec::{SmallVec, smallvec};

use super::output;
use super::qr::asks_for_adjoint;
use super::scaling::Magnitude;
use super::workspace::{BLOCK, QUERY, Workspace};
use crate::call::{Outcome, require, size, valid};
use crate::flag::Flag;
use crate::matrix::first_on_diagonal;
use crate::small;

const R: Structure = Structure::Triangular(Triangle::Upper, Diagonal::NonUnit);

pub(crate) unsafe fn gels<T: Scalar>(
    job: &mut Job,
    trans: Flag,
    m: i64,
    n: i64,
    nrhs: i64,
    a: *mut T,
    lda: i64,
    b: *mut T,
    ldb: i64,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let is_adjoint = valid(asks_for_adjoint::<T>(trans), 1)?;
    let (m, n, nrhs) = (size(m, 2)?, size(n, 3)?, size(nrhs, 4)?);
    // SAFETY: the caller's promise.
    let (a, b) = unsafe { (output(a, [m, n], lda, 6)?, output(b, [m.max(n), nrhs], ldb, 8)?) };
    let (steps, breadth) = (m.min(n), m.min(n).max(nrhs));
    let best = breadth.saturating_mul(BLOCK).saturating_add(steps);
    let workspace = Workspace { least: steps + breadth, best };
    // SAFETY: the caller's promise. The reference, too, answers when `lwork` is too small.
    unsafe { workspace.report(work) };
    require(workspace.accepts(lwork), 10)?;
    if lwork == QUERY || b.is_empty() {
        return Ok(0);
    }

    let of_a = Magnitude::of::<T>(&a);
    if matches!(of_a, Magnitude::Zero) {
        return clear(job, b).map(|()| 0);
    }
    let (equations, unknowns) = if is_adjoint { (n, m) } else { (m, n) };
    let (sides, solutions) = (b.part(..equations, ..), b.part(..unknowns, ..));
    let of_b = Magnitude::of::<T>(&sides);
    of_a.scale::<T>(&a);
    of_b.scale::<T>(&sides);
    let is_small = small::suits_qr(job, &a) && small::suits_reflection(job, &b);
    let info = match is_small && m >= n && !is_adjoint {
        true => fit_unblocked::<T>(job, a, b)?,
        false => solve::<T>(job, a, is_adjoint, b)?,
    };
    if info == 0 {
        of_a.scale::<T>(&solutions);
        of_b.unscale::<T>(&solutions);
    }
    Ok(info)
}

/// All four cases come from the QR factorization of whichever of A and Aᴴ is tall.
fn solve<T: Scalar>(job: &mut Job, a: Block, is_adjoint: bool, b: Block) -> Outcome<usize> {
    // Factoring Aᵀ in place leaves in A what `gelqf` would, and gives the conjugates of Aᴴ's factors.
    let is_wide = a.rows() < a.cols();
    let tall = if is_wide { a.t() } else { a };
    let (reflectors, steps) = (job.qr::<T>(tall)?, tall.cols());
    let r = Factor::Triangular { a: tall.part(..steps, ..).read_only().with(R), inverted: false };
    let [q, r] = [reflectors.q(), r].map(|factor| if is_wide { factor.conj() } else { factor });

    let info = first_on_diagonal(&a, |pivot: T| pivot.is_zero());
    let is_overdetermined = is_wide == is_adjoint;
    if is_overdetermined {
        // The rows of QᴴB below the solution stay, and their norm is the residual's.
        let factors = [q.inverse(), r.inverse()];
        job.apply(if info == 0 { &factors } else { &factors[..1] }, b)?;
    } else if info == 0 {
        clear(job, b.part(steps.., ..))?;
        job.apply(&[r.t().conj().inverse(), q], b)?;
    }
    Ok(info)
}

/// The usual case, of a tall A that is not transposed, when it is small.
fn fit_unblocked<T: Scalar>(job: &mut Job, a: Block, b: Block) -> Outcome<usize> {
    let mut tau: SmallVec<[T; 16]> = smallvec![T::zero(); a.cols()];
    unblocked::qr(a, &mut tau);
    unblocked::reflect(a, &tau, true, b);
    let info = first_on_diagonal(&a, |pivot: T| pivot.is_zero());
    if info == 0 {
        let r = a.part(..a.cols(), ..).read_only().with(R);
        small::solve::<T>(job, &[Factor::Triangular { a: r, inverted: true }], b)?;
    }
    Ok(info)
}

fn clear(job: &mut Job, b: Block) -> Outcome {
    Ok(job.apply(&[Factor::Scalar(Coefficient::ZERO)], b)?)
}
