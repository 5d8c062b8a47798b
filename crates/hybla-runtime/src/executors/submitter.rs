//! Predicts when a placed operation will finish, and charges its resource for it.

use std::sync::Arc;

use hybla_device::Direction;

use super::Dispatcher;
use crate::operation::{Operation, Prediction};
use crate::policy::{Demand, Place};

impl Dispatcher<'_> {
    pub(super) fn forecast_task(
        &self,
        demand: Demand,
        is_urgent: bool,
        place: Place,
        predecessors: &[Arc<Operation>],
    ) -> Prediction {
        let (now, speed) = (self.call.clock.now(), self.executors.speed(place));
        let (timing, ready) = (speed.predict(demand, now), ready_at(predecessors, now));
        let free = if is_urgent { ready } else { now + speed.backlog.seconds(now) };
        // The wait for its inputs is charged too. Otherwise the tasks that wait for one panel
        // would all seem able to start with it, and would all go to the fastest executor.
        let wait = (ready - free).max(0.0);
        let holds_executor = place != Place::Host || !demand.cost.single_core;
        Prediction {
            finish: free + wait + timing.latency,
            charge: speed
                .backlog
                .charge(timing.load + if holds_executor { wait } else { 0.0 }, now),
            speed: self.settings.learns().then(|| Arc::clone(speed)),
        }
    }

    pub(super) fn forecast_transfer(
        &self,
        bytes: usize,
        device: usize,
        direction: Direction,
        predecessors: &[Arc<Operation>],
    ) -> Prediction {
        let (now, link) = (self.call.clock.now(), &self.executors.stations[device].link.speed);
        let (backlog, seconds) = (link.backlog(direction), bytes as f64 / link.rate());
        let start = ready_at(predecessors, now + backlog.seconds(now));
        Prediction { finish: start + seconds, charge: backlog.charge(seconds, now), speed: None }
    }
}

fn ready_at(predecessors: &[Arc<Operation>], earliest: f64) -> f64 {
    predecessors.iter().map(|earlier| earlier.predicted_finish()).fold(earliest, f64::max)
}
