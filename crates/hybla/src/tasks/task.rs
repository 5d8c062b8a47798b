//! A user's task and its bodies.

use hybla_tile::{Block, CustomKernel};
use ndarray::{ArrayView2, ArrayViewMut2};

use super::{CudaStream, DeviceTile, Submitted, Tile};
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
    cpu: Box<CpuBody<T, R, W>>,
    cuda: Option<Box<CudaBody<R, W>>>,
}

impl<T: Scalar, const R: usize, const W: usize> Task<T, R, W> {
    /// A task whose `body` runs on one CPU worker.
    ///
    /// A routine that the body calls runs on that worker alone, and fails if it needs entries of
    /// a [`Matrix`](crate::Matrix) that are only on a device. A panic in the body fails the graph.
    pub fn new(
        reads: [Tile; R],
        writes: [Tile; W],
        body: impl for<'t> Fn([ArrayView2<'t, T>; R], [ArrayViewMut2<'t, T>; W]) + Send + Sync + 'static,
    ) -> Self {
        Self { reads, writes, flops: 0.0, cpu: Box::new(body), cuda: None }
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
        Self { cuda: Some(Box::new(body)), ..self }
    }

    pub(super) fn into_submitted(self) -> Submitted {
        let tiles = [&self.reads[..], &self.writes].concat();
        Submitted {
            tiles,
            reads: R,
            flops: self.flops,
            has_cuda_body: self.cuda.is_some(),
            kernel: Box::new(self),
        }
    }
}

impl<T: Scalar, const R: usize, const W: usize> CustomKernel for Task<T, R, W> {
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
