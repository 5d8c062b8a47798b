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
mod task;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use hybla_runtime::{Cost, Tiling};
use hybla_tile::CustomKernel;

pub use self::cuda::{CudaStream, DeviceTile, Launch};
pub use self::task::Task;
use crate::invocation::Invocation;
use crate::operand::Source;
use crate::{Error, Operand, OperandMut, Report, Result, Runtime, Scalar};

/// Matrices and the tasks on their tiles. Nothing happens until it is [run](Self::run).
pub struct TaskGraph<'m, T> {
    id: u64,
    matrices: Vec<(Source<'m>, [usize; 2])>,
    tasks: Vec<Submitted>,
    element: PhantomData<T>,
}

struct Submitted {
    /// Those it reads, then those it writes.
    tiles: Vec<Tile>,
    reads: usize,
    flops: f64,
    has_cuda_body: bool,
    kernel: Box<dyn CustomKernel>,
}

/// A matrix in a [`TaskGraph`], cut into a grid. The last tiles in each direction may be smaller.
#[derive(Clone, Copy, Debug)]
pub struct Tiles {
    graph: u64,
    matrix: usize,
    grid: Tiling,
}

/// One tile of a matrix in a [`TaskGraph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    graph: u64,
    matrix: usize,
    position: (usize, usize),
}

impl Tiles {
    /// Tiles from top to bottom.
    pub fn down(&self) -> usize {
        self.grid.down()
    }

    /// Tiles from left to right.
    pub fn across(&self) -> usize {
        self.grid.across()
    }

    /// The tile in row `i` and column `j` of the grid. [`TaskGraph::submit`] checks that it exists.
    pub fn at(&self, i: usize, j: usize) -> Tile {
        Tile { graph: self.graph, matrix: self.matrix, position: (i, j) }
    }

    /// The matrix rows in row `i` of the grid.
    pub fn rows(&self, i: usize) -> Range<usize> {
        self.grid.rows(i)
    }

    /// The matrix columns in column `j` of the grid.
    pub fn cols(&self, j: usize) -> Range<usize> {
        self.grid.cols(j)
    }
}

impl<'m, T: Scalar> TaskGraph<'m, T> {
    /// A graph with no matrices and no tasks.
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            matrices: Vec::new(),
            tasks: Vec::new(),
            element: PhantomData,
        }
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
        self.add(a.source()?, tile_shape.into())
    }

    /// As [`tiles`](Self::tiles), for a matrix that tasks may write.
    pub fn tiles_mut(
        &mut self,
        a: &'m mut (impl OperandMut<Elem = T> + ?Sized),
        tile_shape: (usize, usize),
    ) -> Result<Tiles> {
        self.add(a.target()?, tile_shape.into())
    }

    /// Adds a task after those already submitted.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTask`] if a tile is not in this graph, if one that the task writes is
    /// read-only or named twice, or if its flops are not a finite number of at least zero.
    pub fn submit<const R: usize, const W: usize>(&mut self, task: Task<T, R, W>) -> Result<()> {
        let task = task.into_submitted();
        require((0.0..=1e24).contains(&task.flops), || {
            format!("{} is no number of flops", task.flops)
        })?;
        for (index, tile) in task.tiles.iter().enumerate() {
            let position @ (i, j) = tile.position;
            require(tile.graph == self.id, || format!("tile {position:?} is from another graph"))?;
            let (grid, source) = (self.grid(tile.matrix), self.matrices[tile.matrix].0);
            require(i < grid.down() && j < grid.across(), || {
                format!("tile {position:?} is outside a grid of {}×{}", grid.down(), grid.across())
            })?;
            if index >= task.reads {
                require(source.block.is_writable(), || {
                    format!("it writes tile {position:?} of a read-only matrix")
                })?;
                require(!task.tiles[..index].contains(tile), || {
                    format!("it names tile {position:?} twice, and writes it")
                })?;
            }
        }
        self.tasks.push(task);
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
        let per_multiply_add = T::ELEMENT.flops_per_multiply_add();
        let operands: Vec<Source> = self.matrices.iter().map(|&(source, _)| source).collect();
        let (sizes, flops) =
            ([("tasks", self.tasks.len())], self.tasks.iter().map(|task| task.flops).sum::<f64>());
        let call = Invocation {
            element: T::ELEMENT,
            always_scheduled: true,
            ..Invocation::new("tasks", &sizes, flops / per_multiply_add, &operands)
        };
        runtime.run(call, |graph| {
            let tilings: Vec<Tiling> = self
                .matrices
                .iter()
                .map(|&(source, shape)| graph.tile(source.block, shape))
                .collect();
            for Submitted { tiles, reads, flops, has_cuda_body, kernel } in self.tasks {
                let access =
                    |(index, Tile { matrix, position: (i, j), .. }): (usize, Tile)| match tilings
                        [matrix]
                        .at(i, j)
                    {
                        tile if index < reads => tile.read(),
                        tile => tile.update(),
                    };
                let accesses: Vec<_> = tiles.into_iter().enumerate().map(access).collect();
                let task = hybla_runtime::Task::with_slice(
                    Cost::sequential(flops / per_multiply_add),
                    &accesses,
                    move |kernels, blocks| kernels.custom(&*kernel, blocks),
                );
                graph.submit(task.on_host_if(!has_cuda_body));
            }
        })
    }

    fn add(&mut self, source: Source<'m>, tile_shape: [usize; 2]) -> Result<Tiles> {
        require(!tile_shape.contains(&0), || {
            format!("tiles of {}×{} have no entries", tile_shape[0], tile_shape[1])
        })?;
        require(!source.block.is_conjugated(), || {
            "a body cannot be given a conjugated view".into()
        })?;
        self.matrices.push((source, tile_shape));
        let matrix = self.matrices.len() - 1;
        Ok(Tiles { graph: self.id, matrix, grid: self.grid(matrix) })
    }

    fn grid(&self, matrix: usize) -> Tiling {
        let (source, tile_shape) = self.matrices[matrix];
        Tiling::new(0, source.shape(), tile_shape)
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
