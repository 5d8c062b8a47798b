//! B ← A.

use hybla_runtime::{Graph, Task};
use hybla_tile::Block;

/// Copies a matrix with the whole team, which also shares the page faults of a new target.
pub fn copy<'m>(graph: &mut Graph<'_, 'm>, source: Block<'m>, target: Block<'m>) {
    if target.is_empty() {
        return;
    }
    let accesses = [graph.whole(source).read(), graph.whole(target).overwrite()];
    graph.submit(Task::on_host(accesses, |cpu, [source, target]| {
        cpu.copy(source, target);
        Ok(())
    }));
}
