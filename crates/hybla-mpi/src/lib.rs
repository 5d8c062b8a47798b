//! GEMM, Cholesky and LU on matrices that are spread over MPI ranks in ScaLAPACK's layout.
//!
//! Each rank runs its part on a Hybla runtime of its own, with its share of the node's cores and GPUs.
//!
//! ```
//! use hybla_mpi::{Grid, Layout, Matrix, mpi};
//!
//! let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
//! let grid = Grid::new(&universe.world())?;
//! let entry = |i, j| if i == j { 4.0 } else { 0.0 };
//! let mut a = Matrix::from_fn(&grid, Layout::new((500, 500), (64, 64)), entry)?;
//! let mut x = Matrix::from_fn(&grid, Layout::new((500, 1), (64, 1)), |_, _| 2.0)?;
//! hybla_mpi::lu_factor(&mut a)?.solve(&mut x)?;
//! assert!(x.local().iter().all(|&entry| entry == 0.5));
//! # Ok::<(), hybla_mpi::Error>(())
//! ```
//!
//! Whatever returns a [`Result`] is *collective*: all ranks of the grid call it in the same order, and
//! all get the same error if any has one. MPI is called only on the calling thread, so
//! [`Funneled`](mpi::Threading::Funneled) is enough if that is the thread that started MPI. A grid
//! checks that when it is built.

mod algorithms;
mod axis;
mod collective;
mod cores;
mod error;
mod grid;
mod launcher;
mod matrix;
mod messages;
mod node;
mod routines;
mod view;

pub use error::{Error, Result};
pub use grid::{Grid, GridBuilder};
pub use matrix::{Layout, Matrix};
pub use routines::{Cholesky, Lu, cholesky, gemm, lu_factor};
pub use view::View;
pub use {hybla, mpi};
