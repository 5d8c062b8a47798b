//! The arithmetic inside tasks, for any executor. Each step halves its block until a kernel takes
//! it, so that nearly all of its flops are products.

pub mod cholesky;
pub mod lu;
pub mod qr;
pub mod structured;

/// On the CPU it is never an error.
pub type Outcome = Result<(), hybla_tile::DeviceError>;

/// Whether a factorization is best left to one task. The CPU's kernels look ahead by themselves,
/// and update all columns in one product, where a task for each would pack the panel again.
pub(crate) fn is_one_task(machine: hybla_runtime::Machine) -> bool {
    machine.devices == 0 && machine.forced_tile.is_none()
}

/// Where to cut `len`, which exceeds `leaf`, so that the first part is made of whole leaves.
fn halve(len: usize, leaf: usize) -> usize {
    (len / 2).next_multiple_of(leaf)
}
