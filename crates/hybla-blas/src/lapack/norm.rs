//! `lange`, `lansy` and `lanhe`. They have no way to refuse an argument, so they check none.

use hybla::{Norm, Scalar, Triangle};
use hybla_dense::Computation;
use hybla_tile::{Block, Structure};

use crate::call::Outcome;
use crate::flag::Flag;

precisions!(real_function [s d c z] lange {
    lange::<T>, [m n],
    (norm: Letter, m: Size, n: Size, a: Input, lda: Size, work: ByValue<*mut Real>)
});

unsafe fn lange<T: Scalar>(
    computation: &mut Computation,
    norm: Flag,
    m: i64,
    n: i64,
    a: *const T,
    lda: i64,
    _work: *mut T::Real,
) -> Outcome<f64> {
    // SAFETY: the caller's promise.
    unsafe { measure(computation, norm, Structure::General, [m, n], a, lda) }
}

precisions!(real_function [s d c z] lansy {
    of_triangle::<T, false>, [n],
    (norm: Letter, uplo: Letter, n: Size, a: Input, lda: Size, work: ByValue<*mut Real>)
});

precisions!(real_function [c z] lanhe {
    of_triangle::<T, true>, [n],
    (norm: Letter, uplo: Letter, n: Size, a: Input, lda: Size, work: ByValue<*mut Real>)
});

/// `lansy` and `lanhe`.
unsafe fn of_triangle<T: Scalar, const IS_HERMITIAN: bool>(
    computation: &mut Computation,
    norm: Flag,
    uplo: Flag,
    n: i64,
    a: *const T,
    lda: i64,
    _work: *mut T::Real,
) -> Outcome<f64> {
    let mirrored = if IS_HERMITIAN { Structure::Hermitian } else { Structure::Symmetric };
    let structure = mirrored(uplo.triangle().unwrap_or(Triangle::Lower));
    // SAFETY: the caller's promise.
    unsafe { measure(computation, norm, structure, [n, n], a, lda) }
}

/// For an unknown norm, where the reference's value is undefined, it gives NaN.
#[inline]
unsafe fn measure<T: Scalar>(
    computation: &mut Computation,
    norm: Flag,
    structure: Structure,
    shape: [i64; 2],
    a: *const T,
    lda: i64,
) -> Outcome<f64> {
    let (shape, strides) = (shape.map(|len| len.max(0) as usize), [1, lda as isize]);
    // SAFETY: the caller's promise. It is only read, so its columns may overlap.
    let a = unsafe { Block::from_raw(a.cast_mut().cast(), T::ELEMENT, shape, strides) }.read_only();
    match kind(norm) {
        Some(kind) => Ok(computation.norm(kind, a.with(structure).into())?),
        None => Ok(if a.is_empty() { 0.0 } else { f64::NAN }),
    }
}

#[inline]
pub(super) fn kind(norm: Flag) -> Option<Norm> {
    match norm {
        Flag::Letter(b'M') => Some(Norm::Largest),
        Flag::Letter(b'1' | b'O') => Some(Norm::One),
        Flag::Letter(b'I') => Some(Norm::Infinity),
        Flag::Letter(b'F' | b'E') => Some(Norm::Frobenius),
        _ => None,
    }
}
