//! The runtimes that are timed: one for each share, kept from one problem to the next.
//!
//! A runtime keeps its pinned buffers and device memory for reuse. So idle ones are stopped when
//! they are too many, or hold memory that the next call may need, and restart on their next turn.

use hybla::{Devices, Executor, ExecutorKind, Report, Runtime};
use hybla_check::{Error, Run};
use hybla_device::Device;
use hybla_device::cuda::CudaDevice;

use crate::failure::{Failure, Result};

const MOST_RUNNING: usize = 16;
/// The rest of a device is left to contexts, cuBLAS and the rounding of tiles.
const USABLE_FRACTION: f64 = 0.7;
/// Emulated devices take their memory from the host.
const EMULATED_ROOM: f64 = (1 << 30) as f64;

pub struct Lineup {
    contenders: Vec<Contender>,
    /// The device memory that all runtimes may hold together.
    room: f64,
    pub threads: usize,
    /// Which devices are in service, and why any other is not.
    pub started: Report,
}

struct Contender {
    forced_share: Option<f64>,
    runtime: Option<Runtime>,
    device_bytes: f64,
}

impl Lineup {
    /// The one runtime that the environment describes.
    pub fn from_environment() -> Result<Self> {
        Self::ending_with(Runtime::builder().build()?, hybla_check::share_in_environment())
    }

    /// These forced shares, and then the automatic one.
    pub fn sweep(shares: &[f64]) -> Result<Self> {
        let mut lineup = Self::ending_with(Runtime::builder().gpu_share(None).build()?, None)?;
        require_device(&lineup.started)?;
        lineup.room = devices(&lineup.started).map(room_on).fold(f64::INFINITY, f64::min);
        let forced =
            |&share| Contender { forced_share: Some(share), runtime: None, device_bytes: 0.0 };
        lineup.contenders.splice(..0, shares.iter().map(forced));
        Ok(lineup)
    }

    pub fn forced_shares(&self) -> impl ExactSizeIterator<Item = Option<f64>> {
        self.contenders.iter().map(|contender| contender.forced_share)
    }

    /// Makes a call, whose operands take `bytes`, on the runtime with this index.
    pub fn run(
        &mut self,
        index: usize,
        bytes: f64,
        call: impl FnOnce(&Runtime) -> std::result::Result<Run, Error>,
    ) -> Result<Run> {
        if self.contenders[index].forced_share != Some(0.0) {
            self.make_room(index, bytes);
        }
        let contender = &mut self.contenders[index];
        let runtime = match &mut contender.runtime {
            Some(runtime) => runtime,
            stopped => stopped.insert(start(contender.forced_share)?),
        };
        let run = call(runtime)?;
        contender.device_bytes = contender.device_bytes.max(run.device_bytes as f64);
        Ok(run)
    }

    fn ending_with(runtime: Runtime, forced_share: Option<f64>) -> Result<Self> {
        Ok(Self {
            room: f64::INFINITY,
            threads: runtime.threads(),
            started: runtime.warm_up()?,
            contenders: vec![Contender { forced_share, runtime: Some(runtime), device_bytes: 0.0 }],
        })
    }

    /// Stops those that ran last first, since their next turn is the furthest away.
    fn make_room(&mut self, index: usize, bytes: f64) {
        let (earlier, rest) = self.contenders.split_at_mut(index);
        let idle = rest[1..].iter_mut().chain(earlier).filter(|other| other.runtime.is_some());
        let (mut running, mut room) = (1, (self.room - bytes).max(0.0));
        for other in idle {
            if running < MOST_RUNNING && other.device_bytes <= room {
                (running, room) = (running + 1, room - other.device_bytes);
            } else {
                (other.runtime, other.device_bytes) = (None, 0.0);
            }
        }
    }
}

fn devices(report: &Report) -> impl Iterator<Item = &Executor> {
    report.executors().iter().filter(|executor| executor.kind != ExecutorKind::Cpu)
}

fn start(share: Option<f64>) -> Result<Runtime> {
    if share == Some(0.0) {
        let runtime = Runtime::builder().gpu_share(share).devices(Devices::Cpu).build()?;
        runtime.warm_up()?;
        return Ok(runtime);
    }
    let runtime = Runtime::builder().gpu_share(share).build()?;
    require_device(&runtime.warm_up()?)?;
    Ok(runtime)
}

fn require_device(started: &Report) -> Result {
    if devices(started).next().is_some() {
        return Ok(());
    }
    let cause = started.fallback().map_or_else(
        || "HYBLA_DEVICES allows none; unset it".into(),
        |cause| format!("none can be used: {cause}; `hybla doctor` says what to do"),
    );
    Err(Failure::BadInput(format!(
        "--sweep-share needs a GPU, and {cause}. HYBLA_DEVICES=emulated tries the sweep without one"
    )))
}

fn room_on(device: &Executor) -> f64 {
    let ordinal = device.name.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok());
    let gpu = ordinal.and_then(|ordinal| CudaDevice::open(ordinal, None).ok());
    gpu.map_or(EMULATED_ROOM, |gpu| gpu.info().memory as f64 * USABLE_FRACTION)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of some runtimes that hold a byte each are left when the third needs `bytes`.
    fn survivors(count: usize, room: f64, bytes: f64) -> Vec<usize> {
        let builder = Runtime::builder().devices(Devices::Cpu).threads(1);
        let runtime = builder.gpu_share(None).tile(None).device_memory(None).build().unwrap();
        let running =
            |_| Contender { forced_share: None, runtime: Some(runtime.clone()), device_bytes: 1.0 };
        let (contenders, started) = ((0..count).map(running).collect(), runtime.warm_up().unwrap());
        let mut lineup = Lineup { contenders, room, threads: 1, started };
        lineup.make_room(2, bytes);
        (0..count).filter(|&index| lineup.contenders[index].runtime.is_some()).collect()
    }

    #[test]
    fn idle_runtimes_stop_only_when_they_are_in_the_way() {
        assert_eq!(survivors(5, 5.0, 1.0), [0, 1, 2, 3, 4]);
        assert_eq!(survivors(5, 5.0, 2.0), [0, 2, 3, 4]);
        assert_eq!(survivors(5, 5.0, 9.0), [2]);
        assert_eq!(survivors(40, 99.0, 1.0).len(), MOST_RUNNING);
    }
}
