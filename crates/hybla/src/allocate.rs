//! New results.

pub(crate) use hybla_dense::allocate::{collected, zeros};

use crate::error::require_shapes;
use crate::{Operand, Result};

/// Zeros of `like`'s kind and order.
pub(crate) fn zeros_like<O: Operand + ?Sized>(like: &O, shape: [usize; 2]) -> Result<O::Owned> {
    let result = like.wrap(zeros(shape, like.source()?.block.order())?);
    // A transposed vector is a row, and a result with several columns cannot be a vector again.
    let requirement = "a result with several columns needs an operand with two axes";
    require_shapes(
        result.source()?.shape() == shape,
        "a vector",
        requirement,
        &[("the result", &shape)],
    )?;
    Ok(result)
}
