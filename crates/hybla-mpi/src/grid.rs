//! The ranks of a communicator, arranged in rows and columns.

use std::fmt;

use hybla::{Runtime, RuntimeBuilder};
use mpi::Threading;
use mpi::traits::Communicator;

use crate::axis::Line;
use crate::collective::{Checked, Trouble, World};
use crate::cores::Cores;
use crate::messages::MessageState;
use crate::{Result, node};

/// A communicator's ranks as a grid, with this rank's runtime.
///
/// It has a duplicate of the communicator, so its messages never meet yours.
pub struct Grid {
    pub(crate) world: World,
    /// Down a column, and along a row.
    pub(crate) lines: [Line; 2],
    pub(crate) messaging: MessageState,
    /// For the threads that it starts, if not the caller's own.
    cores: Option<Cores>,
    runtime: Runtime,
}

/// Settings for a [`Grid`]. All but the runtime's must be the same on every rank.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct GridBuilder {
    shape: Option<(usize, usize)>,
    is_column_major: bool,
    runtime: RuntimeBuilder,
    largest_message: Option<usize>,
}

impl GridBuilder {
    /// The rows and columns of ranks. The default is the squarest shape that is no taller than wide.
    pub fn shape(self, shape: (usize, usize)) -> Self {
        Self { shape: Some(shape), ..self }
    }

    /// Whether ranks are numbered down the columns, as by BLACS's order `C`, and not along the rows.
    pub fn column_major(self, is_column_major: bool) -> Self {
        Self { is_column_major, ..self }
    }

    /// The settings of this rank's runtime. Where they leave the threads or the GPUs open, the ranks
    /// of a node share these out, and with the GPUs their memory.
    pub fn runtime(self, runtime: RuntimeBuilder) -> Self {
        Self { runtime, ..self }
    }

    /// Internal to Hybla: lets tests see small messages split.
    #[doc(hidden)]
    pub fn largest_message(self, bytes: usize) -> Self {
        Self { largest_message: Some(bytes.max(1)), ..self }
    }

    /// Starts each rank's workers and GPUs. All ranks of `communicator` must call it.
    ///
    /// # Errors
    ///
    /// [`InvalidArguments`](crate::Error::InvalidArguments) if the shape does not hold exactly the
    /// ranks or MPI's thread level is too low, or [`RankFailed`](crate::Error::RankFailed) if a
    /// runtime cannot be built or started.
    pub fn build(self, communicator: &impl Communicator) -> Result<Grid> {
        let world = World::new(communicator);
        let Self { shape, is_column_major, runtime, largest_message } = self;
        let (rows, cols) = shape.unwrap_or_else(|| squarest(world.size()));
        let fits = Trouble::unless(rows.checked_mul(cols) == Some(world.size()), || {
            format!("a grid of {rows}×{cols} does not have {} ranks", world.size())
        });
        world.begin(
            &format!(
                "a grid of {rows}×{cols}, column-major: {is_column_major}, {largest_message:?}"
            ),
            fits.and(require_thread_support()),
        )?;

        let (share, cores) = node::share(&world, &runtime);
        let started = Cores::lend(cores.as_ref(), || {
            let runtime = hybla::internal::sharing_a_node(runtime, share).build()?;
            hybla::Result::Ok((
                MessageState::new(largest_message, &runtime.warm_up()?, runtime.threads()),
                runtime,
            ))
        });
        let (messaging, runtime) = world.agree(started.map_err(Trouble::from))?;

        let rank_steps = if is_column_major { [1, rows] } else { [cols, 1] };
        let line = |(processes, rank_step)| Line {
            processes,
            own: world.rank() / rank_step % processes,
            rank_step,
        };
        let lines = [(rows, rank_steps[0]), (cols, rank_steps[1])].map(line);
        Ok(Grid { world, lines, messaging, cores, runtime })
    }
}

impl Grid {
    /// A grid with the default settings; see [`GridBuilder::build`].
    pub fn new(communicator: &impl Communicator) -> Result<Self> {
        Self::builder().build(communicator)
    }

    /// Starts describing a grid.
    pub fn builder() -> GridBuilder {
        GridBuilder::default()
    }

    /// Its rows and columns of ranks.
    pub fn shape(&self) -> (usize, usize) {
        self.lines.map(|line| line.processes).into()
    }

    /// This rank's row and column.
    pub fn position(&self) -> (usize, usize) {
        self.lines.map(|line| line.own).into()
    }

    /// This rank's number in the communicator.
    pub fn rank(&self) -> usize {
        self.world.rank()
    }

    /// This rank's runtime, which also serves for local work.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The bytes of entries and pivots that this rank has sent to others so far.
    pub fn bytes_sent(&self) -> u64 {
        self.messaging.bytes_sent.get()
    }

    /// Internal to Hybla: threads that `body` starts get the cores of this rank's workers.
    #[doc(hidden)]
    pub fn on_its_cores<R>(&self, body: impl FnOnce() -> R) -> R {
        Cores::lend(self.cores.as_ref(), body)
    }
}

impl fmt::Debug for Grid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Grid")
            .field("shape", &self.shape())
            .field("position", &self.position())
            .finish_non_exhaustive()
    }
}

/// A rank has threads, and calls MPI on the one that builds its grid.
fn require_thread_support() -> Checked<()> {
    let (level, mut is_main) = (mpi::environment::threading_support(), 0);
    // SAFETY: MPI has been started, any thread may ask, and the call writes one integer.
    unsafe { mpi::ffi::MPI_Is_thread_main(&mut is_main) };
    let needed = if is_main == 0 { Threading::Serialized } else { Threading::Funneled };
    Trouble::unless(level >= needed, || {
        format!(
            "MPI's thread level is {level:?}, but a grid on this thread needs {needed:?}: start MPI with initialize_with_threading"
        )
    })
}

/// LU's panels and row exchanges cross the rows of the grid, so those are the fewer.
fn squarest(ranks: usize) -> (usize, usize) {
    let rows = (1..=ranks.isqrt()).rfind(|&rows| ranks.is_multiple_of(rows)).unwrap_or(1);
    (rows, ranks / rows)
}
