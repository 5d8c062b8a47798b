//! `gesdd` and `gesvd`, which are one algorithm here.

use hybla::{Norm, Scalar};
use hybla_dense::{Computation, MatrixRef};

use super::output;
use super::spectrum::{not_finite, store};
use super::workspace::{QUERY, Workspace};
use crate::call::{Outcome, require, size, valid};
use crate::flag::Flag;

/// Which of one side's singular vectors are wanted, and where.
#[derive(Clone, Copy, PartialEq)]
enum Job {
    None,
    Thin,
    Square,
    /// The thin ones, over A.
    Overwrite,
}

impl Job {
    fn of(letter: Flag) -> Option<Self> {
        match letter {
            Flag::Letter(b'N') => Some(Self::None),
            Flag::Letter(b'S') => Some(Self::Thin),
            Flag::Letter(b'A') => Some(Self::Square),
            Flag::Letter(b'O') => Some(Self::Overwrite),
            _ => None,
        }
    }

    /// Where U goes, or Vᴴ if the vectors are rows. Its leading dimension is at `position`.
    #[inline]
    unsafe fn target<'a, T: Scalar, const ARE_ROWS: bool>(
        self,
        a: MatrixRef<'a>,
        (start, leading): (*mut T, i64),
        position: u8,
    ) -> Outcome<Option<MatrixRef<'a>>> {
        let [m, n] = a.shape();
        let (len, steps) = (if ARE_ROWS { n } else { m }, m.min(n));
        let count = if self == Self::Square { len } else { steps };
        let shape @ [rows, cols] = if ARE_ROWS { [count, len] } else { [len, count] };
        require(leading > 0, position)?;
        match self {
            Self::None => Ok(None),
            Self::Overwrite => Ok(Some(a.part(..rows, ..cols))),
            // SAFETY: the caller's promise.
            _ => unsafe { output(start, shape, leading, position) }.map(Some),
        }
    }
}

precisions!(lapack [s d] gesdd {
    |c, jobz, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, _: *mut Integer| {
        gesdd::<T>(c, jobz, m, n, a, lda, s, (u, ldu), (vt, ldvt), work, lwork)
    }, [m n],
    (jobz: Letter, m: Size, n: Size, a: Output, lda: Size, s: ByValue<*mut Real>, u: Output,
     ldu: Size, vt: Output, ldvt: Size, work: Output, lwork: Size, iwork: ByValue<*mut Integer>)
});

precisions!(lapack [c z] gesdd {
    |c, jobz, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, _: *mut Real, _: *mut Integer| {
        gesdd::<T>(c, jobz, m, n, a, lda, s, (u, ldu), (vt, ldvt), work, lwork)
    }, [m n],
    (jobz: Letter, m: Size, n: Size, a: Output, lda: Size, s: ByValue<*mut Real>, u: Output,
     ldu: Size, vt: Output, ldvt: Size, work: Output, lwork: Size, rwork: ByValue<*mut Real>,
     iwork: ByValue<*mut Integer>)
});

/// As in the reference, NaN in A gives −4 with no call of the error handler.
unsafe fn gesdd<T: Scalar>(
    computation: &mut Computation,
    jobz: Flag,
    m: i64,
    n: i64,
    a: *mut T,
    lda: i64,
    s: *mut T::Real,
    u: (*mut T, i64),
    vt: (*mut T, i64),
    work: *mut T,
    lwork: i64,
) -> Outcome<isize> {
    let (job, m, n) = (valid(Job::of(jobz), 1)?, size(m, 2)?, size(n, 3)?);
    let (of_u, of_vt) = match job {
        Job::Overwrite if m >= n => (job, Job::Thin),
        Job::Overwrite => (Job::Thin, job),
        _ => (job, job),
    };
    // SAFETY: the caller's promise.
    unsafe {
        let a = output(a, [m, n], lda, 5)?;
        let sides = [of_u.target::<T, false>(a, u, 8)?, of_vt.target::<T, true>(a, vt, 10)?];
        let workspace = workspace::<T>(a, Some(job));
        workspace.report(work);
        require(workspace.accepts(lwork), 12)?;
        if lwork == QUERY || decompose::<T>(computation, a, s, sides)? {
            return Ok(0);
        }
        let has_nan = computation.norm(Norm::Largest, a)?.is_nan();
        let info = not_finite::<T>(computation, (s, m.min(n)), &sides)?;
        Ok(if has_nan { -4 } else { info as isize })
    }
}

precisions!(lapack [s d] gesvd {
    gesvd::<T>, [m n],
    (jobu: Letter, jobvt: Letter, m: Size, n: Size, a: Output, lda: Size, s: ByValue<*mut Real>,
     u: Output, ldu: Size, vt: Output, ldvt: Size, work: Output, lwork: Size)
});

precisions!(lapack [c z] gesvd {
    |c, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, _: *mut Real| {
        gesvd::<T>(c, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork)
    }, [m n],
    (jobu: Letter, jobvt: Letter, m: Size, n: Size, a: Output, lda: Size, s: ByValue<*mut Real>,
     u: Output, ldu: Size, vt: Output, ldvt: Size, work: Output, lwork: Size,
     rwork: ByValue<*mut Real>)
});

unsafe fn gesvd<T: Scalar>(
    computation: &mut Computation,
    jobu: Flag,
    jobvt: Flag,
    m: i64,
    n: i64,
    a: *mut T,
    lda: i64,
    s: *mut T::Real,
    u: *mut T,
    ldu: i64,
    vt: *mut T,
    ldvt: i64,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let (of_u, of_vt) = (valid(Job::of(jobu), 1)?, valid(Job::of(jobvt), 2)?);
    require([of_u, of_vt] != [Job::Overwrite; 2], 2)?;
    let (m, n) = (size(m, 3)?, size(n, 4)?);
    // SAFETY: the caller's promise.
    unsafe {
        let a = output(a, [m, n], lda, 6)?;
        let sides =
            [of_u.target::<T, false>(a, (u, ldu), 9)?, of_vt.target::<T, true>(a, (vt, ldvt), 11)?];
        let workspace = workspace::<T>(a, None);
        workspace.report(work);
        require(workspace.accepts(lwork), 13)?;
        if lwork == QUERY || decompose::<T>(computation, a, s, sides)? {
            return Ok(0);
        }
        not_finite::<T>(computation, (s, m.min(n)), &sides)
    }
}

/// It asks for what the reference needs, for `gesdd`'s job or else for `gesvd`. It accepts
/// the least that any of the reference's paths does.
#[inline]
fn workspace<T: Scalar>(a: MatrixRef, job: Option<Job>) -> Workspace {
    let [m, n] = a.shape().map(Workspace::order);
    let (short, long) = (m.min(n), m.max(n));
    let [real, complex] = match job {
        _ if a.is_empty() => return Workspace::NONE,
        None => [3 * short + long.max(2 * short), 2 * short + long],
        Some(Job::None) => [3 * short + long.max(7 * short), 2 * short + long],
        Some(Job::Overwrite) => [(5 * short + 7) * short + long, (2 * short + 2) * short + long],
        // SciPy's tests expect the reference's very answer for a large square matrix.
        Some(_) if long == short => [(3 * short + 7) * short, (short + 3) * short],
        Some(_) => [(4 * short + 6) * short + long, (short + 2) * short + long],
    };
    let [least, best] =
        if T::ELEMENT.is_complex() { [3 * short, complex] } else { [5 * short, real] };
    Workspace { least, best }
}

/// Whether A is finite. `s` must have room for all singular values.
unsafe fn decompose<T: Scalar>(
    computation: &mut Computation,
    a: MatrixRef,
    s: *mut T::Real,
    [u, vt]: [Option<MatrixRef>; 2],
) -> Outcome<bool> {
    if a.is_empty() {
        return Ok(true);
    }
    let values = computation.svd::<T>(a.read_only(), u, vt)?;
    // SAFETY: the caller's promise.
    Ok(values.map(|values| unsafe { store::<T>(values, s) }).is_some())
}
