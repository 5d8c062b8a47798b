//! Shows who helped with a task.

use std::thread;

use hybla_tile::Team;

use super::{Category, Trace};

/// A team that records each helper's pieces. The owner's are part of its task's span.
pub(crate) struct TracedTeam<'t> {
    pub(crate) team: &'t dyn Team,
    pub(crate) trace: &'t Trace,
    pub(crate) name: &'static str,
}

impl Team for TracedTeam<'_> {
    fn size(&self) -> usize {
        self.team.size()
    }

    fn for_each(&self, count: usize, piece: &(dyn Fn(usize) + Sync)) {
        let (owner, Self { trace, name, .. }) = (thread::current().id(), self);
        self.team.for_each(count, &|index| match thread::current().id() == owner {
            true => piece(index),
            false => trace.around(Category::Task, name, || piece(index)),
        });
    }
}
