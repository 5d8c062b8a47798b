//! B ← A and B ← βB, which are bound by memory and so run where the data is.

use hybla_runtime::{Cost, Graph, Task};
use hybla_tile::{Block, Coefficient};

/// Copies the entries that `target` stores. The whole team shares the page faults of a new target.
pub fn copy<'m>(graph: &mut Graph<'_, 'm>, source: Block<'m>, target: Block<'m>) {
    if target.is_empty() {
        return;
    }
    let on_host = !graph.is_mirrored(&source);
    let accesses = [graph.whole(source).read(), graph.whole(target).overwrite()];
    let task = Task::new(Cost::memory_bound(), accesses, |kernels, [source, target]| {
        kernels.copy(source, target)
    });
    graph.submit(task.on_host_if(on_host));
}

/// B is not read when β is zero.
pub(crate) fn scale<'m>(graph: &mut Graph<'_, 'm>, beta: Coefficient, b: Block<'m>) {
    if b.is_empty() || beta == Coefficient::ONE {
        return;
    }
    let (on_host, b) = (!graph.is_mirrored(&b), graph.whole(b));
    let access = if beta == Coefficient::ZERO { b.overwrite() } else { b.update() };
    graph.submit(
        Task::new(Cost::memory_bound(), [access], move |kernels, [b]| kernels.scale(beta, b))
            .on_host_if(on_host),
    );
}
