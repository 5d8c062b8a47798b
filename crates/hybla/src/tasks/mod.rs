//! Your own tile tasks on Hybla's scheduler.
//!
//! Cut matrices into tiles, and submit tasks that name the tiles they read and write. They take
//! effect in the order of submission, and run in parallel wherever that order allows. A task with
//! a CUDA body may be placed on a GPU, and Hybla then moves its tiles there and back.
//!
//! ```
//! use hybla::ndarray::Array2;
//! use hybla::tasks::{Task, TaskGraph};
//!
//! let (a, mut b) = (Array2::from_elem((4, 6), 3.0), Array2::<f64>::ones((4, 6)));
//! let mut graph = TaskGraph::new();
//! let (from, to) = (graph.tiles(&a, (4, 2))?, graph.tiles_mut(&mut b, (4, 2))?);
//! for j in 0..to.across() {
//!     graph.submit(Task::new([from.at(0, j)], [to.at(0, j)], |[a], [mut b]| b += &a))?;
//! }
//! graph.run()?;
//! assert_eq!(b, Array2::from_elem((4, 6), 4.0));
//! # Ok::<(), hybla::Error>(())
//! ```

mod cuda;
mod stream;
mod task;
mod tiles;

use std::marker::PhantomData;

pub use self::cuda::{CudaStream, DeviceTile, Launch};
pub use self::stream::TaskStream;
pub use self::task::Task;
use self::tiles::Matrices;
pub use self::tiles::{Tile, Tiles};
use crate::{Error, Operand, OperandMut, Report, Result, Runtime, Scalar};

/// Matrices and the tasks on their tiles. Nothing happens until it is [run](Self::run), or starts
/// to [stream](Self::stream).
pub struct TaskGraph<'m, T> {
    matrices: Matrices<'m>,
    tasks: Vec<hybla_runtime::Task>,
    flops: f64,
    element: PhantomData<T>,
}

impl<'m, T: Scalar> TaskGraph<'m, T> {
    /// A graph with no matrices and no tasks.
    pub fn new() -> Self {
        Self { matrices: Matrices::new(), tasks: Vec::new(), flops: 0.0, element: PhantomData }
    }

    /// Cuts a matrix that tasks only read into tiles of this many rows and columns.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTask`] for an empty tile shape or a conjugated view.
    pub fn tiles(
        &mut self,
        a: &'m (impl Operand<Elem = T> + ?Sized),
        tile_shape: (usize, usize),
    ) -> Result<Tiles> {
        self.matrices.add(a.source()?, tile_shape.into())
    }

    /// As [`tiles`](Self::tiles), for a matrix that tasks may write.
    pub fn tiles_mut(
        &mut self,
        a: &'m mut (impl OperandMut<Elem = T> + ?Sized),
        tile_shape: (usize, usize),
    ) -> Result<Tiles> {
        self.matrices.add(a.target()?, tile_shape.into())
    }

    /// Adds a task after those already submitted.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTask`] if a tile is not in this graph, if one that the task writes is
    /// read-only or named twice, or if its flops are not a finite number of at least zero.
    pub fn submit<const R: usize, const W: usize>(&mut self, task: Task<T, R, W>) -> Result<()> {
        let flops = task.declared_flops();
        self.tasks.push(task.prepare(&self.matrices)?);
        self.flops += flops;
        Ok(())
    }

    /// Runs the tasks on the global runtime, and returns when their results are in the matrices.
    ///
    /// # Errors
    ///
    /// [`Error::TaskPanicked`], [`Error::TaskFailed`], or a failure of the runtime. Tasks that had
    /// not started are then skipped, and the writable matrices are unspecified.
    pub fn run(self) -> Result<Report> {
        self.run_on(Runtime::global()?)
    }

    /// As [`run`](Self::run), on a runtime of your own.
    pub fn run_on(self, runtime: &Runtime) -> Result<Report> {
        let (sizes, flops) = ([("tasks", self.tasks.len())], self.flops);
        self.execute(runtime, &sizes, flops, |_| Ok(()))
    }

    /// Runs the stored tasks, and then those of `submit_more`. `sizes` is for the log.
    fn execute(
        self,
        runtime: &Runtime,
        sizes: &[(&'static str, usize)],
        flops: f64,
        submit_more: impl FnOnce(&mut TaskStream<T>) -> Result<()>,
    ) -> Result<Report> {
        let operands = self.matrices.sources();
        let multiply_adds = flops / T::ELEMENT.flops_per_multiply_add();
        let mut submitted = Ok(());
        let submit = |graph: &mut hybla_runtime::Graph<'_, 'm>| {
            self.matrices.declare(graph);
            self.tasks.into_iter().for_each(|task| graph.submit(task));
            let mut forward = |task| match graph.failure() {
                Some(failure) => Err(Error::from(failure)),
                None => {
                    graph.submit(task);
                    Ok(())
                }
            };
            submitted = submit_more(&mut TaskStream::new(&self.matrices, &mut forward));
        };
        let report = runtime.reported::<T>("tasks", sizes, |computation| {
            computation.run_tasks(T::ELEMENT, multiply_adds, &operands, submit)
        })?;
        submitted.map(|()| report)
    }
}

impl<T: Scalar> Default for TaskGraph<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidTask { cause: cause() }) }
}
