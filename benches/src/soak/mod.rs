//! Makes checked random calls from many threads for a long time, and watches the memory.

mod calls;
mod gauges;
mod heap;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use hybla::Runtime;
use hybla_check::{Row, median};
use hybla_device::emulated::{Emulation, Monitor};

use self::calls::Draw;
use self::gauges::{Gauges, KINDS, Sample};
use crate::Outcome;
use crate::memory::MIB;

const INTERVALS_PER_THIRD: usize = 5;
/// Growth below this many bytes plus this part of the level is put down to chance.
const NOISE: (f64, f64) = (32.0 * MIB, 0.05);

#[derive(clap::Args)]
pub struct Options {
    /// How long to run.
    #[arg(long, default_value_t = 60)]
    seconds: u32,
    /// How many threads call.
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    threads: u16,
    /// The largest order of a matrix. The default is 4096 with a GPU and 512 without.
    #[arg(long, value_parser = clap::value_parser!(u16).range(2..))]
    largest: Option<u16>,
    /// The cap on each device in MiB. Its cache of tiles grows until it reaches that.
    #[arg(long, default_value_t = 2048)]
    cap: u32,
    /// Use one emulated device, whatever HYBLA_DEVICES says.
    #[arg(long)]
    emulated: bool,
    /// The number of the first call, which decides its routine and its operands.
    #[arg(long, default_value_t = 0)]
    first_call: u64,
}

/// The calls so far, by their [`calls::Ending`].
type Tally = [AtomicU64; 3];

pub fn run(options: Options) -> Outcome {
    heap::start_counting();
    let mut builder = Runtime::builder().device_memory((options.cap as usize) << 20);
    let monitor = options.emulated.then(|| Arc::new(Monitor::default()));
    if monitor.is_some() {
        let emulation = Emulation { monitor: monitor.clone(), ..Emulation::default() };
        builder = hybla::internal::emulating(builder, vec![emulation]);
    }
    let runtime = builder.build()?;
    let start = runtime.warm_up()?;
    let has_gpu = start.executors().iter().any(|one| one.kind == hybla::ExecutorKind::Gpu);
    let largest = options.largest.map_or(if has_gpu { 4096 } else { 512 }, usize::from);
    let gauges = Gauges::new(has_gpu, monitor);
    println!("orders up to {largest}; device memory: {}", gauges.device_source);

    let (next, tally) = (AtomicU64::new(options.first_call), Tally::default());
    let (begun, mut samples) = (Instant::now(), Vec::new());
    let intervals = 3 * INTERVALS_PER_THIRD as u32;
    for interval in 1..=intervals {
        let end = begun + Duration::from_secs(options.seconds.into()) * interval / intervals;
        let work = || -> Outcome {
            loop {
                let number = next.fetch_add(1, Relaxed);
                let ending = Draw::new(&runtime, number, largest).call();
                let ending = ending.map_err(|error| format!("call {number}: {error}"))?;
                tally[ending as usize].fetch_add(1, Relaxed);
                if Instant::now() >= end {
                    return Ok(());
                }
            }
        };
        // Memory is read while no call runs, so that only what calls leave behind counts.
        thread::scope(|scope| {
            let threads: Vec<_> = (0..options.threads).map(|_| scope.spawn(work)).collect();
            threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| "a panic")?)
        })?;
        let (sample, seconds) = (gauges.read()?, begun.elapsed().as_secs_f64());
        let mut row = Row::new("seconds", 7, format!("{seconds:.1}"));
        for (ending, calls) in ["on CPU", "on device", "cancelled"].into_iter().zip(&tally) {
            row = row.cell(ending, 9, calls.load(Relaxed));
        }
        for (kind, bytes) in KINDS.into_iter().zip(sample) {
            row = row.cell(&format!("{kind} MiB"), 10, format!("{:.1}", bytes / MIB));
        }
        println!("{}", row.text(interval == 1));
        samples.push(sample);
    }
    if runtime.warm_up()?.executors().len() < start.executors().len() {
        return Err(format!("a device has failed: {}", runtime.warm_up()?).into());
    }
    require_no_growth(&samples)
}

/// The first third is left to the caches, which fill in it.
fn require_no_growth(samples: &[Sample]) -> Outcome {
    for (index, kind) in KINDS.into_iter().enumerate() {
        let [middle, last] = [1, 2].map(|third| {
            let third = &samples[third * INTERVALS_PER_THIRD..][..INTERVALS_PER_THIRD];
            median(third, |sample| sample[index])[index]
        });
        if last - middle > NOISE.0 + NOISE.1 * middle {
            let [middle, last] = [middle / MIB, last / MIB];
            return Err(format!("{kind} memory grew from {middle:.1} to {last:.1} MiB").into());
        }
    }
    println!("every result was right, and no memory grew");
    Ok(())
}
