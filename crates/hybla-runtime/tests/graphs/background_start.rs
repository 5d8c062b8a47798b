//! Optional devices start while the cores work, and join the call that is running.

use std::sync::{Arc, OnceLock};

use hybla_device::emulated::Emulation;
use hybla_runtime::{Cost, Devices, Engine, Request, Settings, Task, Usage, Workload};
use hybla_tile::{Block, Coefficient};
use ndarray::Array2;

const TASKS: usize = 100;
/// On any machine, long enough for a device to join, and too short to be worth waiting for one.
const LONG_CALL_FLOPS: f64 = 2e11;

fn engine(emulation: Emulation) -> Engine {
    let devices = Devices::Emulated(vec![emulation]);
    Engine::new(Settings { devices, devices_are_optional: true, threads: 2, ..Settings::default() })
        .unwrap()
}

/// Doubles each entry of a row in a task of its own, after calling `meanwhile` with its number.
fn double(
    engine: &Engine,
    flops: f64,
    meanwhile: impl Fn(usize) + Clone + Send + Sync + 'static,
) -> Usage {
    let mut row = Array2::from_shape_fn((1, TASKS), |(_, j)| j as f64);
    let (expected, block) = (&row * 2.0, Block::of_mut(&mut row));
    let request =
        Request { workload: Workload { flops, ..Workload::default() }, ..Request::default() };
    let usage = engine.run(request, |graph| {
        let tiles = graph.tile(block, [1, 1]);
        for j in 0..TASKS {
            let (cost, meanwhile) = (Cost::parallel(flops / 2.0 / TASKS as f64), meanwhile.clone());
            graph.submit(Task::new(cost, [tiles.at(0, j).update()], move |kernels, [x]| {
                meanwhile(j);
                kernels.scale(Coefficient::from(2.0), x)
            }));
        }
    });
    assert_eq!(row, expected);
    usage.unwrap()
}

#[test]
fn calls_do_not_wait_for_the_start() {
    let signal = Arc::new(OnceLock::new());
    let engine =
        engine(Emulation { start_signal: Some(Arc::clone(&signal)), ..Emulation::default() });
    let usages = [LONG_CALL_FLOPS, 1e9].map(|flops| double(&engine, flops, |_| {}));
    signal.set(()).unwrap();
    assert!(usages.iter().all(|usage| usage.cpu.tasks == TASKS as u64 && usage.fallback.is_none()));
    assert_eq!(engine.start().unwrap().devices.len(), 1);
}

/// The first task lets the start go on, and no task finishes before the start is over.
fn with_a_start_in_mid_call(emulation: Emulation) -> Usage {
    let signal = Arc::new(OnceLock::new());
    let engine =
        Arc::new(engine(Emulation { start_signal: Some(Arc::clone(&signal)), ..emulation }));
    let starting = Arc::clone(&engine);
    double(&engine, LONG_CALL_FLOPS, move |_| {
        signal.get_or_init(|| ());
        starting.start().unwrap();
    })
}

#[test]
fn a_device_joins_the_running_call() {
    let usage = with_a_start_in_mid_call(Emulation::default());
    assert!(usage.cpu.tasks > 0 && usage.devices[0].1.tasks > 0);
}

#[test]
fn a_start_that_fails_leaves_the_call_on_the_cpu() {
    let usage =
        with_a_start_in_mid_call(Emulation { fail_at_call: Some(3), ..Emulation::default() });
    assert_eq!(usage.cpu.tasks, TASKS as u64);
    assert!(usage.fallback.unwrap().contains("could not be started"));
}

#[test]
fn short_calls_start_devices_only_once_they_add_up() {
    let engine = engine(Emulation { fail_at_call: Some(0), ..Emulation::default() });
    let has_tried = |_: &usize| double(&engine, 1e9, |_| {}).fallback.is_some();
    assert!((0..100_000).find(has_tried).unwrap() >= 10);
}

#[test]
fn tasks_that_need_the_host_start_no_device() {
    let (engine, mut x) = (
        engine(Emulation { fail_at_call: Some(0), ..Emulation::default() }),
        Array2::<f64>::ones((1, 1)),
    );
    let block = Block::of_mut(&mut x);
    let usage = engine.run(Request { always_scheduled: true, ..Request::default() }, |graph| {
        let task = Task::new(Cost::sequential(1e15), [graph.whole(block).update()], |_, _| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            Ok(())
        });
        graph.submit(task.on_host_if(true));
    });
    assert_eq!(usage.unwrap().fallback, None, "a start was tried");
}
