//! Submitting tasks while earlier ones run.

use std::marker::PhantomData;

use super::tiles::Matrices;
use super::{Task, TaskGraph};
use crate::{Report, Result, Runtime, Scalar};

/// Takes the tasks of a running graph. [`TaskGraph::stream`] lends one out.
pub struct TaskStream<'s, T> {
    matrices: &'s Matrices<'s>,
    /// Stands for the runtime's graph, whose own lifetimes would otherwise be public.
    forward: &'s mut dyn FnMut(hybla_runtime::Task) -> Result<()>,
    element: PhantomData<T>,
}

impl<'s, T: Scalar> TaskStream<'s, T> {
    pub(super) fn new(
        matrices: &'s Matrices<'s>,
        forward: &'s mut dyn FnMut(hybla_runtime::Task) -> Result<()>,
    ) -> Self {
        Self { matrices, forward, element: PhantomData }
    }

    /// Adds a task after those already submitted. It blocks while too many are unfinished.
    ///
    /// # Errors
    ///
    /// As [`TaskGraph::submit`], after which the stream can go on. Once an earlier task or a device
    /// has failed, it takes no more tasks and returns that failure.
    pub fn submit<const R: usize, const W: usize>(&mut self, task: Task<T, R, W>) -> Result<()> {
        (self.forward)(task.prepare(self.matrices)?)
    }
}

impl<T: Scalar> TaskGraph<'_, T> {
    /// As [`run`](Self::run), followed by the tasks that `submit` gives while earlier ones run.
    /// Memory stays bounded however many they are.
    ///
    /// `submit` runs on the calling thread, and may call other routines. It must not wait for one
    /// of its own tasks: the latest thousands are held back to plan transfers, until it returns.
    ///
    /// ```
    /// use hybla::ndarray::Array2;
    /// use hybla::tasks::{Task, TaskGraph};
    ///
    /// let mut counts = Array2::<f64>::zeros((4, 1));
    /// let mut graph = TaskGraph::new();
    /// let tiles = graph.tiles_mut(&mut counts, (1, 1))?;
    /// graph.stream(|tasks| {
    ///     for step in 0..100_000 {
    ///         tasks.submit(Task::new([], [tiles.at(step % 4, 0)], |[], [mut count]| count += 1.0))?;
    ///     }
    ///     Ok(())
    /// })?;
    /// assert_eq!(counts, Array2::from_elem((4, 1), 25_000.0));
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`run`](Self::run), even if `submit` ignored them. Otherwise the error of `submit`,
    /// once the results of all the tasks that it had submitted are in the matrices.
    ///
    /// # Panics
    ///
    /// If `submit` does, once no task is running. The writable matrices are then unspecified.
    pub fn stream(self, submit: impl FnOnce(&mut TaskStream<T>) -> Result<()>) -> Result<Report> {
        self.stream_on(Runtime::global()?, submit)
    }

    /// As [`stream`](Self::stream), on a runtime of your own.
    pub fn stream_on(
        self,
        runtime: &Runtime,
        submit: impl FnOnce(&mut TaskStream<T>) -> Result<()>,
    ) -> Result<Report> {
        self.execute(runtime, &[], 0.0, submit)
    }
}
