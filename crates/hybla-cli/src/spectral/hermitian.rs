//! Makes sure that a file means a Hermitian matrix. The library would just read one triangle.

use std::path::Path;

use hybla::Scalar;
use hybla::ndarray::{Array1, Array2, ArrayView2, Axis};
use hybla_io::{Element, MatrixFile};

use crate::failure::{Failure, Result};
use crate::symmetry::{Triangle, differ, find_asymmetry, size};

/// The lower triangle of a square file's matrix, with a real diagonal and zeros above it.
pub fn lower_triangle<T: Scalar + Element>(
    path: &Path,
    file: MatrixFile,
    only: Option<Triangle>,
) -> Result<Array2<T>> {
    let mut a = file.into_dense::<T>()?;
    match only {
        None => require_hermitian(&a).map(|()| clear_above_diagonal(&mut a)),
        Some(triangle) => keep_triangle(&mut a, triangle),
    }
    .map_err(|cause| Failure::BadInput(format!("{}: {cause}", path.display())))?;
    a.diag_mut().mapv_inplace(|entry| T::from_real(entry.re()));
    Ok(a)
}

/// The error is the cause.
type Checked = std::result::Result<(), String>;

fn require_hermitian<T: Scalar + Element>(a: &Array2<T>) -> Checked {
    let peaks = peaks(a);
    let Some((row, col)) = find_asymmetry(a, T::conj, &peaks) else { return Ok(()) };
    if row == col {
        return Err(complex_diagonal(a, row));
    }
    let kind = if T::IS_COMPLEX { "Hermitian" } else { "symmetric" };
    let advice = match lone_triangle(a).map(name) {
        Some(lone) => {
            format!("if the file holds one half of a {kind} matrix, give --triangle {lone}")
        }
        None if T::IS_COMPLEX && find_asymmetry(a, |entry| entry, &peaks).is_none() => {
            "it is complex symmetric, which eig does not take".into()
        }
        None => "if that is only rounding, choose the half that counts with --triangle".into(),
    };
    let [one, other] = [entry(a, row, col), entry(a, col, row)];
    Err(format!("the matrix is not {kind}: {one}, but {other}; {advice}"))
}

/// Moves it below the diagonal.
fn keep_triangle<T: Scalar + Element>(a: &mut Array2<T>, triangle: Triangle) -> Checked {
    if let Some(lone) = lone_triangle(a).filter(|&lone| lone != triangle) {
        return Err(format!(
            "the entries are in the {} triangle, so --triangle {} would keep only the diagonal",
            name(lone),
            name(triangle)
        ));
    }
    let is_upper = triangle == Triangle::Upper;
    if is_upper {
        a.swap_axes(0, 1);
    }
    clear_above_diagonal(a);
    let peaks = peaks(a);
    let is_complex = |&index: &usize| differ(a[[index; 2]], a[[index; 2]].conj(), peaks[index]);
    if let Some(index) = (0..a.nrows()).find(is_complex) {
        return Err(complex_diagonal(a, index));
    }
    if is_upper {
        a.mapv_inplace(T::conj);
    }
    Ok(())
}

/// The largest entry in each row or its column. An indefinite matrix may have no diagonal to go by.
fn peaks<T: Scalar>(a: &Array2<T>) -> Array1<f64> {
    let mut peaks = Array1::<f64>::zeros(a.nrows());
    for (index, line) in a.axis_iter(lines(a.view())).enumerate() {
        peaks.zip_mut_with(&line, |peak, &entry| *peak = peak.max(size(entry)));
        peaks[index] = line.fold(peaks[index], |peak, &entry| peak.max(size(entry)));
    }
    peaks
}

/// The triangle that has all the entries beside the diagonal, if there are any.
fn lone_triangle<T: Scalar>(a: &Array2<T>) -> Option<Triangle> {
    let has_lower = |a: ArrayView2<T>| {
        let by_rows = lines(a) == Axis(0);
        a.axis_iter(lines(a)).enumerate().any(|(index, line)| {
            let below = if by_rows { 0..index } else { index + 1..line.len() };
            line.slice_axis(Axis(0), below.into()).iter().any(|entry| !entry.is_zero())
        })
    };
    match (has_lower(a.view()), has_lower(a.t())) {
        (true, false) => Some(Triangle::Lower),
        (false, true) => Some(Triangle::Upper),
        _ => None,
    }
}

fn clear_above_diagonal<T: Scalar>(a: &mut Array2<T>) {
    let axis = lines(a.view());
    for (index, mut line) in a.axis_iter_mut(axis).enumerate() {
        let above = if axis == Axis(0) { index + 1..line.len() } else { 0..index };
        line.slice_axis_mut(Axis(0), above.into()).fill(T::zero());
    }
}

/// The axis that counts the contiguous rows or columns.
fn lines<T>(a: ArrayView2<T>) -> Axis {
    Axis(usize::from(!a.is_standard_layout()))
}

fn complex_diagonal<T: Scalar + Element>(a: &Array2<T>, index: usize) -> String {
    format!("the matrix is not Hermitian: {}, which is not real", entry(a, index, index))
}

fn entry<T: Scalar + Element>(a: &Array2<T>, row: usize, col: usize) -> String {
    let value = a[[row, col]].to_coefficient();
    let imaginary = if T::IS_COMPLEX { format!("{:+?}j", value.im) } else { String::new() };
    format!("entry ({}, {}) is {:?}{imaginary}", row + 1, col + 1, value.re)
}

fn name(triangle: Triangle) -> &'static str {
    ["lower", "upper"][triangle as usize]
}
