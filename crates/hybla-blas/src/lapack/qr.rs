//! `geqrf`, and `ormqr` or `unmqr`.

use hybla::internal::{Job, unblocked};
use hybla::{Scalar, Side};

use super::workspace::{BLOCK, QUERY, Workspace};
use super::{input, output};
use crate::call::{Outcome, require, size, valid};
use crate::flag::{Flag, Form, as_left};
use crate::small;

/// The room that the reference's `ormqr` wants for a block reflector's T.
const T_ENTRIES: usize = 65 * 64;

pub(crate) unsafe fn geqrf<T: Scalar>(
    job: &mut Job,
    m: i64,
    n: i64,
    a: *mut T,
    lda: i64,
    tau: *mut T,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let (m, n) = (size(m, 1)?, size(n, 2)?);
    // SAFETY: the caller's promise.
    let a = unsafe { output(a, [m, n], lda, 4) }?;
    let workspace = match a.is_empty() {
        true => Workspace::NONE,
        false => Workspace { least: n, best: n.saturating_mul(BLOCK) },
    };
    require(workspace.accepts(lwork), 7)?;
    if lwork != QUERY && !a.is_empty() {
        // SAFETY: the caller has room for that many, apart from A.
        let tau = unsafe {
            tau.write_bytes(0, m.min(n));
            std::slice::from_raw_parts_mut(tau, m.min(n))
        };
        if small::suits_qr(job, &a) {
            unblocked::qr(a, tau);
        } else {
            tau.iter_mut().zip(job.qr::<T>(a)?.tau()).for_each(|(slot, value)| *slot = value);
        }
    }
    // SAFETY: the caller's promise.
    unsafe { workspace.report(work) };
    Ok(0)
}

/// `ormqr` and `unmqr`.
pub(crate) unsafe fn multiply_by_q<T: Scalar>(
    job: &mut Job,
    side: Flag,
    trans: Flag,
    m: i64,
    n: i64,
    k: i64,
    a: *const T,
    lda: i64,
    tau: *const T,
    c: *mut T,
    ldc: i64,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let (side, is_adjoint) = (valid(side.side(), 1)?, valid(asks_for_adjoint::<T>(trans), 2)?);
    let (m, n, k) = (size(m, 3)?, size(n, 4)?, size(k, 5)?);
    let (order, breadth) = if side == Side::Left { (m, n.max(1)) } else { (n, m.max(1)) };
    require(k <= order, 5)?;
    // SAFETY: the caller's promise.
    let (v, c) =
        unsafe { (input(a, [order, k], lda, 7)?, as_left(side, output(c, [m, n], ldc, 10)?)) };
    let best = breadth.saturating_mul(BLOCK).saturating_add(T_ENTRIES);
    let mut workspace = Workspace { least: breadth, best };
    require(workspace.accepts(lwork), 12)?;
    if lwork != QUERY && (c.is_empty() || k == 0) {
        workspace = Workspace::NONE;
    } else if lwork != QUERY {
        // SAFETY: the caller's promise, and k is not zero.
        let tau = unsafe { std::slice::from_raw_parts(tau, k) };
        if side == Side::Left && small::suits_reflection(job, &c) {
            unblocked::reflect(v, tau, is_adjoint, c);
        } else {
            let reflectors = job.reflectors(v, tau, c)?;
            let q = if is_adjoint { reflectors.q().inverse() } else { reflectors.q() };
            job.apply(&[if side == Side::Left { q } else { q.t() }], c)?;
        }
    }
    // SAFETY: the caller's promise.
    unsafe { workspace.report(work) };
    Ok(0)
}

/// Real routines spell the adjoint only as T, and complex ones only as C.
pub(super) fn asks_for_adjoint<T: Scalar>(trans: Flag) -> Option<bool> {
    match (trans.form()?, T::ELEMENT.is_complex()) {
        (Form::Plain, _) => Some(false),
        (Form::Transposed, false) | (Form::Adjoint, true) => Some(true),
        _ => None,
    }
}
