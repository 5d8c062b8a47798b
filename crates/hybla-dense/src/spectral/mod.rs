//! Hermitian eigenproblems and the SVD, which take the same three steps.
//!
//! 1. Reflectors take the scaled matrix to a real tridiagonal or bidiagonal one: a small matrix in
//!    one stage, and a large one by way of a band, so that most of the flops are products.
//! 2. The cores find that matrix's values, and its vectors as a product that is not formed.
//! 3. Strips of the wanted vectors are formed, and the reflectors are applied to them.
//!
//! The matrix has two *sides*. The left gives U, and the right gives the transpose of Vᴴ just as if
//! that were the U of Aᵀ. A Hermitian matrix needs only the left.

mod decompose;
mod drivers;
mod panels;
mod two_stage;
mod vectors;

pub use self::drivers::Eigensystem;
