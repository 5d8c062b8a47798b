//! What the arithmetic inside tasks shares. Each step halves its block until a kernel takes it, so
//! that nearly all of its flops are products.

/// On the CPU it is never an error.
pub type Outcome = Result<(), hybla_tile::DeviceError>;

/// Where to cut `len`, which exceeds `leaf`, so that the first part is made of whole leaves.
pub(crate) fn halve(len: usize, leaf: usize) -> usize {
    (len / 2).next_multiple_of(leaf)
}
