//! What an algorithm sees: tiles to declare, and a place to submit tasks.

use std::marker::PhantomData;
use std::ptr::null_mut;

use hybla_tile::{Block, Interruption, Order, Watch};
use smallvec::SmallVec;

use crate::cpu::Pool;
use crate::directory::Origin;
use crate::dispatch::Dispatcher;
use crate::host::run_on_caller;
use crate::trace::Trace;
use crate::{Error, StopFlag, Tally, Task, Tile, Tiling, Usage};

/// What an algorithm needs to know to choose its tiles.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The threads that share a kernel on the CPU.
    pub threads: usize,
    /// Whether each task finishes before the next starts, so that small tiles gain nothing.
    pub runs_in_order: bool,
    /// Devices that may get tasks.
    pub devices: usize,
    /// The least memory that one of them has for tiles.
    pub device_memory: usize,
    /// The tile width that the settings force.
    pub forced_tile: Option<usize>,
    /// Whether the settings force a split, which takes many tasks to come near.
    pub forced_split: bool,
    /// Whether the team does arithmetic beside the devices, rather than only feed them.
    pub team_computes: bool,
}

impl Machine {
    pub(crate) const INLINE: Self = Self {
        threads: 1,
        runs_in_order: true,
        devices: 0,
        device_memory: usize::MAX,
        forced_tile: None,
        forced_split: false,
        team_computes: false,
    };

    /// How many tiles like this one a device holds, with a little room left for small ones.
    pub fn tiles_that_fit(&self, tile: Block) -> usize {
        (self.device_memory - self.device_memory / 64) / crate::gpu::size_class(tile.packed_bytes())
    }
}

/// Where a graph's tasks run.
pub(crate) enum Runner<'e> {
    /// On the calling thread, which the pool's workers help if there is one.
    Caller {
        helpers: Option<&'e Pool>,
        trace: Option<&'e Trace>,
    },
    Scheduler(Box<Dispatcher<'e>>),
}

#[allow(clippy::large_enum_variant, reason = "the large one is for calls that cannot afford a box")]
enum Executor<'e> {
    /// Runs each task at once.
    Inline {
        helpers: Option<&'e Pool>,
        trace: Option<&'e Trace>,
        tiles: SmallVec<[Block<'static>; 4]>,
        tally: Tally,
        interruption: Option<Interruption>,
    },
    Scheduled(Box<Dispatcher<'e>>),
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
    pub(crate) fn new(machine: Machine, runner: Runner<'e>) -> Self {
        let executor = match runner {
            Runner::Scheduler(dispatcher) => Executor::Scheduled(dispatcher),
            Runner::Caller { helpers, trace } => Executor::Inline {
                helpers,
                trace,
                tiles: SmallVec::new(),
                tally: Tally::default(),
                interruption: None,
            },
        };
        Self { executor, machine, matrices: PhantomData }
    }

    /// The executors that this graph has.
    pub fn machine(&self) -> Machine {
        self.machine
    }

    /// Whether the block has a place on a device that outlasts the call.
    pub fn is_mirrored(&self, block: &Block) -> bool {
        self.validity_in_mirror(block).is_some()
    }

    /// Whether earlier calls left all of the block on a device.
    pub fn is_on_device(&self, block: &Block) -> bool {
        self.validity_in_mirror(block) == Some(true)
    }

    /// Cuts a matrix into tiles of at most `tile_shape`, which are used where they lie.
    ///
    /// A writable matrix must not overlap any whose tiles have been named since the last
    /// [`wait_until_home`](Self::wait_until_home), and tiles of the older one are not named again.
    pub fn tile(&mut self, matrix: Block<'m>, tile_shape: [usize; 2]) -> Tiling {
        let tiling = Tiling::new(self.tile_count(), [matrix.rows(), matrix.cols()], tile_shape);
        for j in 0..if matrix.is_empty() { 0 } else { tiling.across() } {
            for i in 0..tiling.down() {
                self.add(matrix.part(tiling.rows(i), tiling.cols(j)), Origin::Plain);
            }
        }
        tiling
    }

    /// A matrix that is not empty, as one tile.
    pub fn whole(&mut self, matrix: Block<'m>) -> Tile {
        self.add(matrix, Origin::Plain)
    }

    /// A tile for reading the last `rows` rows of one whose writers have all been submitted, so
    /// that the rest is not fetched. It may be the tile itself: bodies count rows from the bottom.
    pub fn bottom_of(&mut self, tile: Tile, rows: usize) -> Tile {
        let Executor::Scheduled(dispatcher) = &self.executor else { return tile };
        let block = dispatcher.block_of(tile);
        if self.is_mirrored(&block) {
            return tile;
        }
        self.add(
            block.part(block.rows() - rows.., ..).read_only(),
            Origin::PartOf { whole: tile, is_ordered: false },
        )
    }

    /// Memory of the same element and order as `like`, whose contents never outlast a task.
    pub fn workspace(&mut self, like: &Block, [rows, cols]: [usize; 2]) -> Tile {
        let strides = if like.order() == Order::ColumnMajor {
            [1, rows as isize]
        } else {
            [cols as isize, 1]
        };
        // SAFETY: the null address is replaced before any body gets the block.
        let block = unsafe { Block::from_raw(null_mut(), like.element(), [rows, cols], strides) };
        self.add(block, Origin::Workspace)
    }

    /// Adds a task. It may block while earlier ones run.
    pub fn submit(&mut self, task: Task) {
        match &mut self.executor {
            Executor::Inline { interruption: Some(_), .. } => {}
            Executor::Inline { interruption, .. } if Watch::current().is_cancelled() => {
                *interruption = Some(Interruption::Cancelled);
            }
            Executor::Inline { helpers, trace, tiles, tally, interruption } => {
                let blocks = task.bind(|tile| tiles[tile.0]);
                *interruption =
                    Interruption::catch(|| run_on_caller(&task, &blocks, *helpers, *trace, tally))
                        .err();
            }
            Executor::Scheduled(dispatcher) => dispatcher.submit(task),
        }
    }

    /// Lets a device's failure fail the call, for a caller that can start again. Results may then go
    /// home before those that they stem from. It must come before the first task.
    pub fn forgo_recovery(&mut self) {
        if let Executor::Scheduled(dispatcher) = &mut self.executor {
            dispatcher.forgo_recovery();
        }
    }

    /// The flag with which its tasks can spare later ones their work.
    pub fn stop_flag(&self) -> StopFlag {
        match &self.executor {
            Executor::Inline { .. } => StopFlag::default(),
            Executor::Scheduled(dispatcher) => dispatcher.stop_flag(),
        }
    }

    /// The first failure so far. After one, tasks are skipped.
    pub fn failure(&self) -> Option<Error> {
        match &self.executor {
            Executor::Inline { interruption, .. } => interruption.map(Error::from),
            Executor::Scheduled(dispatcher) => dispatcher.failure(),
        }
    }

    /// Blocks until every task so far has run, and its results are home or in their mirror.
    pub fn wait_until_home(&mut self) {
        if let Executor::Scheduled(dispatcher) = &mut self.executor {
            dispatcher.settle();
        }
    }

    pub(crate) fn finish(mut self) -> Result<Usage, Error> {
        self.wait_until_home();
        match self.executor {
            Executor::Inline { interruption: Some(interruption), .. } => Err(interruption.into()),
            Executor::Inline { tally, .. } => Ok(Usage { cpu: tally, ..Usage::default() }),
            Executor::Scheduled(dispatcher) => dispatcher.outcome(),
        }
    }

    fn add(&mut self, block: Block<'m>, origin: Origin) -> Tile {
        assert!(!block.is_empty(), "a tile must have entries");
        // SAFETY: every use is over when the graph is dropped, which is before `'m` ends.
        let (tile, block) = (Tile(self.tile_count()), unsafe { block.detached() });
        match &mut self.executor {
            Executor::Inline { tiles, .. } => tiles.push(block),
            Executor::Scheduled(dispatcher) => dispatcher.add_tile(block, origin),
        }
        tile
    }

    fn tile_count(&self) -> usize {
        match &self.executor {
            Executor::Inline { tiles, .. } => tiles.len(),
            Executor::Scheduled(dispatcher) => dispatcher.tile_count(),
        }
    }

    fn validity_in_mirror(&self, block: &Block) -> Option<bool> {
        let Executor::Scheduled(dispatcher) = &self.executor else { return None };
        dispatcher.is_valid_in_mirror(block)
    }
}
