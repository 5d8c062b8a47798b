//! What an algorithm sees: tiles to declare, and a place to submit tasks.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::Range;

use hybla_tile::{Alone, Block, CpuKernels};
use smallvec::SmallVec;

use crate::dispatch::Dispatcher;
use crate::{Error, Task, Tile, Usage};

/// Tasks held back before dispatch. They tell which tiles are needed next, and by how many.
const WINDOW: usize = 1 << 14;

/// What an algorithm needs to know to choose its tiles.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// CPU workers; 1 when the graph runs on the calling thread.
    pub threads: usize,
    /// Devices that may get tasks.
    pub devices: usize,
    /// The least memory that one of them may use.
    pub device_memory: usize,
    /// The tile width that the settings force.
    pub forced_tile: Option<usize>,
    /// Whether the settings force a split, which takes many tasks to come near.
    pub forced_split: bool,
}

/// A matrix cut into a grid of tiles, of which the last in each direction may be smaller.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    first: usize,
    shape: [usize; 2],
    tile_shape: [usize; 2],
}

impl Tiling {
    /// Tiles from top to bottom.
    pub fn down(&self) -> usize {
        self.shape[0].div_ceil(self.tile_shape[0])
    }

    /// Tiles from left to right.
    pub fn across(&self) -> usize {
        self.shape[1].div_ceil(self.tile_shape[1])
    }

    /// The tile in row `i` and column `j` of the grid.
    pub fn at(&self, i: usize, j: usize) -> Tile {
        assert!(i < self.down() && j < self.across());
        Tile(self.first + i + j * self.down())
    }

    /// The matrix rows in row `i` of the grid.
    pub fn rows(&self, i: usize) -> Range<usize> {
        self.span(0, i)
    }

    /// The matrix columns in column `j` of the grid.
    pub fn cols(&self, j: usize) -> Range<usize> {
        self.span(1, j)
    }

    fn span(&self, axis: usize, index: usize) -> Range<usize> {
        let start = index * self.tile_shape[axis];
        start..self.shape[axis].min(start + self.tile_shape[axis])
    }
}

enum Executor<'e> {
    /// Runs each task at once, on the calling thread.
    Inline {
        tiles: SmallVec<[Block<'static>; 4]>,
        usage: Usage,
    },
    Scheduled {
        dispatcher: Dispatcher<'e>,
        window: VecDeque<Task>,
    },
}

/// The tasks of one call. They have the effect of running in the order of submission.
///
/// It exists only inside [`Engine::run`](crate::Engine::run), which does not return or unwind
/// while any task or transfer still touches the matrices borrowed for `'m`.
pub struct Graph<'e, 'm> {
    executor: Executor<'e>,
    machine: Machine,
    /// Invariant, so that a borrow cannot be shortened to end before the graph does.
    matrices: PhantomData<fn(&'m ()) -> &'m ()>,
}

impl<'e, 'm> Graph<'e, 'm> {
    pub(crate) fn new(machine: Machine, dispatcher: Option<Dispatcher<'e>>) -> Self {
        let executor = match dispatcher {
            Some(dispatcher) => Executor::Scheduled { dispatcher, window: VecDeque::new() },
            None => Executor::Inline { tiles: SmallVec::new(), usage: Usage::default() },
        };
        Self { executor, machine, matrices: PhantomData }
    }

    /// The executors that this graph has.
    pub fn machine(&self) -> Machine {
        self.machine
    }

    /// Cuts a matrix into tiles of at most `tile_shape`, which are used where they lie.
    ///
    /// A writable matrix must not overlap any whose tiles have been named since the last
    /// [`wait_until_home`](Self::wait_until_home), and tiles of the older one are not named again.
    pub fn tile(&mut self, matrix: Block<'m>, tile_shape: [usize; 2]) -> Tiling {
        let shape = [matrix.rows(), matrix.cols()];
        let first = match &self.executor {
            Executor::Inline { tiles, .. } => tiles.len(),
            Executor::Scheduled { dispatcher, .. } => dispatcher.tile_count(),
        };
        let tiling = Tiling {
            first,
            shape,
            tile_shape: [0, 1].map(|axis| tile_shape[axis].min(shape[axis]).max(1)),
        };
        for j in 0..if matrix.is_empty() { 0 } else { tiling.across() } {
            for i in 0..tiling.down() {
                // SAFETY: every use is over when the graph is dropped, which is before `'m` ends.
                let block = unsafe { matrix.part(tiling.rows(i), tiling.cols(j)).detached() };
                match &mut self.executor {
                    Executor::Inline { tiles, .. } => tiles.push(block),
                    Executor::Scheduled { dispatcher, .. } => dispatcher.add_tile(block),
                }
            }
        }
        tiling
    }

    /// A matrix that is not empty, as one tile.
    pub fn whole(&mut self, matrix: Block<'m>) -> Tile {
        self.tile(matrix, [usize::MAX; 2]).at(0, 0)
    }

    /// Adds a task. It may block while earlier ones run.
    pub fn submit(&mut self, task: Task) {
        match &mut self.executor {
            Executor::Inline { tiles, usage } => {
                let blocks = task.bind(|tile| tiles[tile.0]);
                task.body.run_on_cpu(&mut CpuKernels::new(&Alone), &blocks);
                usage.cpu.tasks += 1;
                usage.cpu.flops += task.flops(&blocks);
            }
            Executor::Scheduled { dispatcher, window } => {
                dispatcher.announce(&task);
                window.push_back(task);
                if window.len() > WINDOW {
                    window.drain(..1).for_each(|task| dispatcher.dispatch(task));
                }
            }
        }
    }

    /// Blocks until every task so far has run and its results are in host memory.
    pub fn wait_until_home(&mut self) {
        if let Executor::Scheduled { dispatcher, window } = &mut self.executor {
            window.drain(..).for_each(|task| dispatcher.dispatch(task));
            dispatcher.wait_for_all();
        }
    }

    pub(crate) fn finish(mut self) -> Result<Usage, Error> {
        self.wait_until_home();
        match self.executor {
            Executor::Inline { usage, .. } => Ok(usage),
            Executor::Scheduled { dispatcher, .. } => dispatcher.outcome(),
        }
    }
}
