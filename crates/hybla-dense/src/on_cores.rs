//! Work that only the cores can do, and that gives a value.

use std::sync::{Arc, Mutex};

use hybla_runtime::{Cost, Graph, Steps, Task};
use hybla_tile::{Alone, Block, Interruption, Team};

use crate::{Computation, MatrixRef, Result, Routine};

impl Computation<'_> {
    /// Runs `work` once, on blocks of the host that are not empty, with as many threads as suit its size.
    #[inline]
    pub(crate) fn on_cores<const N: usize, R: Send + 'static>(
        &mut self,
        name: &'static str,
        multiply_adds: f64,
        blocks: [Block; N],
        work: impl Fn(&dyn Team, [Block; N]) -> R + Copy + Send + Sync + 'static,
    ) -> Result<R> {
        let flops = multiply_adds * blocks[0].element().flops_per_multiply_add();
        if self.is_direct(flops) {
            self.count(flops);
            return Ok(Interruption::catch(|| work(&Alone, blocks))?);
        }
        let routine = OnCores { name, multiply_adds, blocks, work, value: Arc::default() };
        self.without_devices(|this| this.run_blocked(&routine))?;
        let value = routine.value.lock().expect("nothing panics under the lock").take();
        Ok(value.expect("the task has run"))
    }
}

struct OnCores<'m, const N: usize, W, R> {
    name: &'static str,
    multiply_adds: f64,
    blocks: [Block<'m>; N],
    work: W,
    value: Arc<Mutex<Option<R>>>,
}

impl<'m, const N: usize, W, R: Send + 'static> Routine<'m> for OnCores<'m, N, W, R>
where
    W: Fn(&dyn Team, [Block; N]) -> R + Copy + Send + Sync + 'static,
{
    fn name(&self) -> &'static str {
        self.name
    }

    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        self.blocks.into_iter().map(MatrixRef::from)
    }

    fn multiply_adds(&self) -> f64 {
        self.multiply_adds
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        let accesses = self.blocks.map(|block| match block.is_writable() {
            true => graph.whole(block).update(),
            false => graph.whole(block).read(),
        });
        // Its time says nothing about the rate of products.
        let cost = Cost::panel(self.multiply_adds, Steps::Plain(self.blocks[0].rows()));
        let (work, value) = (self.work, Arc::clone(&self.value));
        let task = Task::new(cost, accesses, move |kernels, blocks| {
            let outcome = work(kernels.team().expect("it runs on the host"), blocks);
            *value.lock().expect("nothing panics under the lock") = Some(outcome);
            Ok(())
        });
        graph.submit(task.on_host_if(true).named(self.name));
    }
}
