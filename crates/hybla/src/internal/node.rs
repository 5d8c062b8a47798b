//! A runtime for one of several processes on a machine, and the graphs of `hybla-mpi`.

use std::time::Instant;

use hybla_runtime::{Graph, Request, Workload};

use crate::{Error, Report, Result, Runtime, RuntimeBuilder};

/// What falls to this process, where the settings leave a choice.
#[derive(Clone, Debug)]
pub struct NodeShare {
    /// CPU workers.
    pub threads: usize,
    /// The ordinals of its GPUs, among [`gpus_to_share`].
    pub gpus: Vec<usize>,
    /// How many other processes use each of them.
    pub neighbours: usize,
}

/// The UUIDs of the GPUs that this process sees, by ordinal, if the settings leave them open.
pub fn gpus_to_share(builder: &RuntimeBuilder) -> Vec<[u8; 16]> {
    // A failure is reported when the runtime starts.
    builder
        .takes_all_gpus()
        .then(hybla_device::cuda::gpu_ids)
        .and_then(|ids| ids.ok())
        .unwrap_or_default()
}

/// Makes the share the default for the settings that neither the builder nor a variable gives.
pub fn sharing_a_node(mut builder: RuntimeBuilder, share: NodeShare) -> RuntimeBuilder {
    builder.node_share = Some(share);
    builder
}

/// Runs a graph that may have external tasks, and so is always scheduled and never run again.
pub fn run_with_external_tasks<'m>(
    runtime: &Runtime,
    workload: Workload,
    sizes: &[(&str, usize)],
    submit: impl FnOnce(&mut Graph<'_, 'm>),
) -> Result<Report> {
    let (started, request) =
        (Instant::now(), Request { workload, always_scheduled: true, ..Request::default() });
    let usage = runtime.engine.run(request, |graph| {
        graph.forgo_recovery();
        submit(graph);
    });
    let outcome = usage.map(|usage| Report::new(started.elapsed(), usage)).map_err(Error::from);
    runtime.log_call(workload.routine, workload.element, sizes, outcome.as_ref());
    outcome
}
