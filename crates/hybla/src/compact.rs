//! Makes an owned array contiguous inside its own memory, since a copy could be refused.

use ndarray::{Array2, Axis};

/// The same entries in row-major or column-major order.
pub(crate) fn compacted<T: Copy>(mut array: Array2<T>) -> Array2<T> {
    if array.is_standard_layout() || array.t().is_standard_layout() {
        return array;
    }
    let [down, across] = [0, 1].map(|axis| array.strides()[axis]);
    if down.unsigned_abs() < across.unsigned_abs() {
        return compacted(array.reversed_axes()).reversed_axes();
    }
    // Row by row, the entries now lie at rising addresses, so each moves to a place already read.
    let reversed = [down < 0, across < 0];
    (0..2).filter(|&axis| reversed[axis]).for_each(|axis| array.invert_axis(Axis(axis)));
    let (rows, cols) = array.dim();
    let (mut entries, first) = array.into_raw_vec_and_offset();
    for (row, col) in ndarray::indices((rows, cols)) {
        let offset = row * down.unsigned_abs() + col * across.unsigned_abs();
        entries[row * cols + col] = entries[first.unwrap_or(0) + offset];
    }
    entries.truncate(rows * cols);
    entries.shrink_to_fit();

    if reversed[0] {
        entries.reverse();
    }
    if reversed[0] != reversed[1] {
        entries.chunks_mut(cols).for_each(<[T]>::reverse);
    }
    Array2::from_shape_vec((rows, cols), entries).expect("the entries fill the shape")
}

#[cfg(test)]
mod tests {
    use ndarray::{ShapeBuilder, Slice};

    use super::*;

    #[test]
    fn every_slice_keeps_its_entries() {
        let slices =
            [(0, 7, 1), (0, 7, -1), (1, 6, 1), (1, 7, 2), (0, 7, -3), (2, 3, -1), (3, 3, 2)]
                .map(|(start, end, step)| Slice::new(start, Some(end), step));
        for (by_columns, down, across) in ndarray::indices((2, slices.len(), slices.len())) {
            let mut array =
                Array2::from_shape_fn((7, 9).set_f(by_columns == 1), |(i, j)| 10 * i + j);
            array.slice_axis_inplace(Axis(0), slices[down]);
            array.slice_axis_inplace(Axis(1), slices[across]);
            let (expected, compact) = (array.to_owned(), compacted(array));
            assert_eq!(compact, expected);
            assert!(compact.is_standard_layout() || compact.t().is_standard_layout());
        }
    }
}
