//! The one seam between the runtime and the machine, behind which a
//! [`Simulation`](crate::Simulation) can take the machine's place.

use std::sync::Arc;

use hybla_device::DeviceInfo;
use hybla_tile::Block;

use super::operation::Executor;
use super::task::Task;
use crate::observe::Clock;
use crate::placement::Model;

/// What is provided here is what the real machine does.
pub(crate) trait Platform: Clock {
    /// The double-precision flop/s to expect of one core.
    fn core_rate(&self) -> f64 {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512f") {
            return 45e9;
        }
        30e9
    }

    /// What a device claims.
    fn device_model(&self, info: &DeviceInfo) -> Model {
        Model::device(info.double_rate, info.single_rate / info.double_rate)
    }

    /// Who runs an operation that is meant for this executor.
    fn executor(&self, intended: Arc<dyn Executor>) -> Arc<dyn Executor> {
        intended
    }

    /// For a task that the calling thread runs with `run`, on this many threads in all.
    fn run_on_caller(&self, _: &Task, _: &[Block], _threads: usize, run: &mut dyn FnMut()) {
        run();
    }
}

pub(crate) struct Native;

impl Clock for Native {}
impl Platform for Native {}
