//! `geqrf`, and `ormqr` or `unmqr`.

use hybla::{Scalar, Side};
use hybla_dense::{Computation, Factors, Form};
use hybla_tile::Block;

use super::workspace::{BLOCK, QUERY, Workspace};
use super::{input, output};
use crate::call::{Outcome, require, size, valid};
use crate::flag::Flag;

/// The room that the reference's `ormqr` wants for a block reflector's T.
const T_ENTRIES: usize = 65 * 64;

precisions!(lapack [s d c z] geqrf {
    geqrf::<T>, [m n],
    (m: Size, n: Size, a: Output, lda: Size, tau: Output, work: Output, lwork: Size)
});

unsafe fn geqrf<T: Scalar>(
    computation: &mut Computation,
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
        computation.with_qr::<T, _>(a.into(), |_, t| {
            // SAFETY: the caller has room for that many, apart from A.
            t.tau().enumerate().for_each(|(step, value)| unsafe { tau.add(step).write(value) });
            Ok(())
        })?;
    }
    // SAFETY: the caller's promise.
    unsafe { workspace.report(work) };
    Ok(0)
}

precisions!(lapack [s d] ormqr {
    multiply_by_q::<T>, [m n k],
    (side: Letter, trans: Letter, m: Size, n: Size, k: Size, a: Input, lda: Size, tau: Input,
     c: Output, ldc: Size, work: Output, lwork: Size)
});

precisions!(lapack [c z] unmqr {
    multiply_by_q::<T>, [m n k],
    (side: Letter, trans: Letter, m: Size, n: Size, k: Size, a: Input, lda: Size, tau: Input,
     c: Output, ldc: Size, work: Output, lwork: Size)
});

/// `ormqr` and `unmqr`.
unsafe fn multiply_by_q<T: Scalar>(
    computation: &mut Computation,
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
    let (side, form) = (valid(side.side(), 1)?, valid(plain_or_adjoint::<T>(trans), 2)?);
    let (m, n, k) = (size(m, 3)?, size(n, 4)?, size(k, 5)?);
    let (order, breadth) = if side == Side::Left { (m, n.max(1)) } else { (n, m.max(1)) };
    require(k <= order, 5)?;
    // SAFETY: the caller's promise.
    let (v, c) =
        unsafe { (input(a, [order, k], lda, 7)?, side.as_left(output(c, [m, n], ldc, 10)?)) };
    let best = breadth.saturating_mul(BLOCK).saturating_add(T_ENTRIES);
    let mut workspace = Workspace { least: breadth, best };
    require(workspace.accepts(lwork), 12)?;
    if lwork != QUERY && (c.is_empty() || k == 0) {
        workspace = Workspace::NONE;
    } else if lwork != QUERY {
        // SAFETY: the caller's promise, and k is not zero.
        let tau = unsafe { std::slice::from_raw_parts(tau, k) };
        let q = Factors::Q { v, t: Block::of_columns(tau, [1, k]).into() };
        computation.multiply::<T>(
            &q,
            if side == Side::Left { form } else { form.transposed() },
            c,
        )?;
    }
    // SAFETY: the caller's promise.
    unsafe { workspace.report(work) };
    Ok(0)
}

/// Real routines spell the adjoint only as T, and complex ones only as C.
pub(super) fn plain_or_adjoint<T: Scalar>(trans: Flag) -> Option<Form> {
    match (trans.form()?, T::ELEMENT.is_complex()) {
        (Form::Plain, _) => Some(Form::Plain),
        (Form::Transposed, false) | (Form::Adjoint, true) => Some(Form::Adjoint),
        _ => None,
    }
}
