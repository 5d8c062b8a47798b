//! What an algorithm submits.

use hybla_tile::{Block, CpuKernels, DeviceError, Kernels};
use smallvec::SmallVec;

/// A rectangle of a matrix that moves between memories as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tile(pub(crate) usize);

impl Tile {
    /// The task only reads it.
    pub fn read(self) -> Access {
        Access { tile: self, reads: true, writes: false }
    }

    /// The task reads and writes it.
    pub fn update(self) -> Access {
        Access { tile: self, reads: true, writes: true }
    }

    /// The task writes all of it before reading any, so its old value is not fetched.
    pub fn overwrite(self) -> Access {
        Access { tile: self, reads: false, writes: true }
    }
}

/// A tile, and what a task does with it.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub(crate) tile: Tile,
    pub(crate) reads: bool,
    pub(crate) writes: bool,
}

/// What placement needs to know about a task's arithmetic.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub(crate) multiply_adds: f64,
    /// Steps that must run one after another, each of which synchronises all who share the task.
    pub(crate) serial_steps: usize,
}

impl Cost {
    /// Level-3 work.
    pub fn parallel(multiply_adds: f64) -> Self {
        Self { multiply_adds, serial_steps: 0 }
    }

    /// A factorization that proceeds column by column.
    pub fn panel(multiply_adds: f64, columns: usize) -> Self {
        Self { multiply_adds, serial_steps: columns }
    }
}

type AnywhereBody = dyn Fn(&mut dyn Kernels, &[Block]) -> Result<(), DeviceError> + Send + Sync;
type HostBody = dyn Fn(&mut CpuKernels, &[Block]) -> Result<(), DeviceError> + Send + Sync;

pub(crate) enum Body {
    Anywhere(Box<AnywhereBody>),
    Host(Box<HostBody>),
}

impl Body {
    pub(crate) fn run_on_cpu(&self, kernels: &mut CpuKernels, blocks: &[Block]) {
        let outcome = match self {
            Self::Anywhere(body) => body(kernels, blocks),
            Self::Host(body) => body(kernels, blocks),
        };
        outcome.expect("CPU kernels never fail");
    }
}

/// A piece of an algorithm, with the tiles it touches. A tile that it writes is named only once.
pub struct Task {
    pub(crate) accesses: SmallVec<[Access; 4]>,
    pub(crate) cost: Cost,
    pub(crate) urgent: bool,
    pub(crate) body: Body,
}

impl Task {
    /// A task for any executor. `body` gets a block for each access, in that executor's memory.
    pub fn new<const N: usize>(
        cost: Cost,
        accesses: [Access; N],
        body: impl Fn(&mut dyn Kernels, [Block; N]) -> Result<(), DeviceError> + Send + Sync + 'static,
    ) -> Self {
        let body = Body::Anywhere(Box::new(move |kernels, blocks| {
            body(kernels, std::array::from_fn(|i| blocks[i]))
        }));
        Self::with_body(cost, &accesses, body)
    }

    /// A task that only moves data in host memory, and so is never worth a transfer.
    pub fn on_host<const N: usize>(
        accesses: [Access; N],
        body: impl Fn(&mut CpuKernels, [Block; N]) -> Result<(), DeviceError> + Send + Sync + 'static,
    ) -> Self {
        let body = Body::Host(Box::new(move |kernels, blocks| {
            body(kernels, std::array::from_fn(|i| blocks[i]))
        }));
        Self::with_body(Cost::default(), &accesses, body)
    }

    /// Marks it as on the critical path: it goes ahead of other work.
    #[must_use]
    pub fn urgent_if(self, urgent: bool) -> Self {
        Self { urgent, ..self }
    }

    fn with_body(cost: Cost, accesses: &[Access], body: Body) -> Self {
        let mentions = |tile| accesses.iter().filter(|access| access.tile == tile).count();
        assert!(accesses.iter().all(|access| !access.writes || mentions(access.tile) == 1));
        Self { accesses: accesses.into(), cost, urgent: false, body }
    }

    /// The blocks that its body gets, with those it only reads protected.
    pub(crate) fn bind(
        &self,
        block_of: impl Fn(Tile) -> Block<'static>,
    ) -> SmallVec<[Block<'static>; 4]> {
        let bound = |access: &Access| match block_of(access.tile) {
            block if access.writes => block,
            block => block.read_only(),
        };
        self.accesses.iter().map(bound).collect()
    }

    /// The first tile decides what a multiply-add is.
    pub(crate) fn flops(&self, blocks: &[Block]) -> f64 {
        blocks
            .first()
            .map_or(0.0, |block| self.cost.multiply_adds * block.element().flops_per_multiply_add())
    }

    /// Its accesses, without the repeats of a tile that it reads twice.
    pub(crate) fn distinct_accesses(&self) -> impl Iterator<Item = Access> + Clone {
        let is_first = |&(index, access): &(usize, &Access)| {
            !self.accesses[..index].iter().any(|earlier| earlier.tile == access.tile)
        };
        self.accesses.iter().enumerate().filter(is_first).map(|(_, &access)| access)
    }
}
