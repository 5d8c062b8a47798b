//! A user's task and its bodies.

use hybla_runtime::Cost;
use hybla_tile::{Block, CustomKernel};
use ndarray::{ArrayView2, ArrayViewMut2};

use super::tiles::Matrices;
use super::{CudaStream, DeviceTile, Tile, require};
use crate::Scalar;

/// What a CUDA body returns. An error fails the graph, and leaves the GPU in service.
type Launched = Result<(), Box<dyn std::error::Error + Send + Sync>>;

type CpuBody<T, const R: usize, const W: usize> =
    dyn for<'t> Fn([ArrayView2<'t, T>; R], [ArrayViewMut2<'t, T>; W]) + Send + Sync;
type CudaBody<const R: usize, const W: usize> =
    dyn Fn(&CudaStream, [DeviceTile; R], [DeviceTile; W]) -> Launched + Send + Sync;

/// Work on `R` tiles that it reads and `W` tiles that it reads and writes.
#[must_use]
pub struct Task<T, const R: usize, const W: usize> {
    reads: [Tile; R],
    writes: [Tile; W],
    flops: f64,
    bodies: Bodies<T, R, W>,
}

struct Bodies<T, const R: usize, const W: usize> {
    cpu: Box<CpuBody<T, R, W>>,
    cuda: Option<Box<CudaBody<R, W>>>,
}

impl<T: Scalar, const R: usize, const W: usize> Task<T, R, W> {
    /// A task whose `body` runs on one CPU worker. While a graph's tasks take less time than
    /// handing them over would, the calling thread stands in for the workers.
    ///
    /// A routine that the body calls runs on that worker alone, and fails if it needs entries of
    /// a [`Matrix`](crate::Matrix) that are only on a device. A panic in the body fails the graph.
    pub fn new(
        reads: [Tile; R],
        writes: [Tile; W],
        body: impl for<'t> Fn([ArrayView2<'t, T>; R], [ArrayViewMut2<'t, T>; W]) + Send + Sync + 'static,
    ) -> Self {
        Self { reads, writes, flops: 0.0, bodies: Bodies { cpu: Box::new(body), cuda: None } }
    }

    /// About how many floating-point operations it does. Placement weighs them against the
    /// transfers, so a task that declares none goes to a GPU only if its tiles are already there.
    pub fn flops(self, flops: f64) -> Self {
        Self { flops, ..self }
    }

    /// Lets it run on a GPU. `body` must queue the same work on the stream that it is given, and
    /// should not wait for it. An emulated device runs the CPU body in its place.
    pub fn cuda(
        self,
        body: impl Fn(&CudaStream, [DeviceTile; R], [DeviceTile; W]) -> Launched + Send + Sync + 'static,
    ) -> Self {
        Self { bodies: Bodies { cuda: Some(Box::new(body)), ..self.bodies }, ..self }
    }

    pub(super) fn declared_flops(&self) -> f64 {
        self.flops
    }

    /// Checks it against the graph's matrices, and gives it the runtime's form.
    pub(super) fn prepare(self, matrices: &Matrices) -> crate::Result<hybla_runtime::Task> {
        let Self { reads, writes, flops, bodies } = self;
        require((0.0..=1e24).contains(&flops), || format!("{flops} is no number of flops"))?;
        let is_host_only = bodies.cuda.is_none();
        let task = hybla_runtime::Task::with_slice(
            Cost::sequential(flops / T::ELEMENT.flops_per_multiply_add()),
            &matrices.accesses(&reads, &writes)?,
            move |kernels, blocks| kernels.custom(&bodies, blocks),
        );
        Ok(task.on_host_if(is_host_only))
    }
}

impl<T: Scalar, const R: usize, const W: usize> CustomKernel for Bodies<T, R, W> {
    fn on_cpu(&self, blocks: &[Block]) {
        (self.cpu)(
            std::array::from_fn(|i| blocks[i].view()),
            std::array::from_fn(|i| blocks[R + i].view_mut()),
        );
    }

    fn on_cuda(&self, stream: &dyn hybla_tile::CudaStream, blocks: &[Block]) -> Result<(), String> {
        let body = self.cuda.as_ref().ok_or("the task has no CUDA body")?;
        let (reads, writes) = (
            std::array::from_fn(|i| DeviceTile::of(&blocks[i])),
            std::array::from_fn(|i| DeviceTile::of(&blocks[R + i])),
        );
        body(&CudaStream(stream), reads, writes).map_err(|error| error.to_string())
    }
}
