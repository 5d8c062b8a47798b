//! Prepares an output for its next run, on all cores.

use hybla_tile::Scalar;
use ndarray::Array2;
use rayon::prelude::*;

use crate::ENTRIES_PER_JOB;

/// Copies between contiguous matrices of one shape and order.
pub fn copy_entries<T: Scalar>(source: &Array2<T>, target: &mut Array2<T>) {
    assert_eq!((source.shape(), source.strides()), (target.shape(), target.strides()));
    let source = source.as_slice_memory_order().expect("the matrix is contiguous");
    jobs(target)
        .zip(source.par_chunks(ENTRIES_PER_JOB))
        .for_each(|(to, from)| to.copy_from_slice(from));
}

/// Fills a contiguous matrix with NaN, so that an entry that is never written fails its check.
pub fn poison<T: Scalar>(matrix: &mut Array2<T>) {
    jobs(matrix).for_each(|entries| entries.fill(T::from_coefficient(f64::NAN.into())));
}

fn jobs<T: Scalar>(matrix: &mut Array2<T>) -> rayon::slice::ChunksMut<'_, T> {
    let entries = matrix.as_slice_memory_order_mut().expect("the matrix is contiguous");
    entries.par_chunks_mut(ENTRIES_PER_JOB)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_matrix;

    #[test]
    fn every_entry_of_several_jobs_is_reached() {
        let [source, mut target] =
            [1, 2].map(|seed| random_matrix::<f64>((ENTRIES_PER_JOB - 1, 3), true, seed).unwrap());
        copy_entries(&source, &mut target);
        assert!(source == target);
        poison(&mut target);
        assert!(target.iter().all(|entry| entry.is_nan()));
    }
}
