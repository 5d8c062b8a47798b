//! Tasks that are submitted while earlier ones run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hybla::ndarray::Array2;
use hybla::tasks::{Task, TaskGraph, TaskStream, Tile};
use hybla::{Error, Matrix, Report, Result, Runtime};

use super::{SHAPE, integers, with_both_bodies};
use crate::harness::{Backend, Rig};

on_backends!(streamed_tasks_follow_the_stored_ones: inline, emulated, emulated_untuned; gpu);
on_backends!(few_bodies_are_alive_at_once: inline, emulated; gpu);
on_backends!(a_failed_task_ends_the_stream: inline, emulated; gpu);
on_backends!(an_error_of_the_closure_loses_no_task: inline, emulated; gpu);
on_backends!(a_panic_of_the_closure_leaves_no_task_behind: inline, emulated; gpu);
on_backends!(the_closure_may_call_a_routine: inline, emulated_tight; gpu_tight);

on_backends!(short_tasks_keep_their_order_among_long_ones: inline, emulated_untuned; gpu_untuned);

on_backends!(independent_chains_run_side_by_side: emulated_untuned;);
on_backends!(captures_that_panic_when_dropped_fail_only_the_call: inline, emulated; gpu);

/// More tasks than a stream ever holds.
const WINDOW_BOUND: usize = 25_000;

/// Streams onto a 1×1 matrix. Gives the outcome and the entry.
fn stream_on_counter(
    runtime: &Runtime,
    submit: impl FnOnce(&mut TaskStream<f64>, Tile) -> Result<()>,
) -> (Result<Report>, usize) {
    let (mut counter, mut graph) = (Matrix::from(Array2::zeros((1, 1))), TaskGraph::new());
    let tile = graph.tiles_mut(&mut counter, (1, 1)).unwrap().at(0, 0);
    let outcome = graph.stream_on(runtime, |tasks| submit(tasks, tile));
    (outcome, counter.view().map_or(0, |counter| counter[[0, 0]] as usize))
}

/// The body holds a reference to `witness` for as long as it exists.
fn count(tile: Tile, witness: &Arc<()>) -> Task<f64, 0, 1> {
    let witness = Arc::clone(witness);
    Task::new([], [tile], move |[], [mut counter]| {
        let _held = &witness;
        counter += 1.0;
    })
}

fn streamed_tasks_follow_the_stored_ones(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    let (first, second, mut b) = (integers(1), integers(3), integers(2));
    let (empty, mut graph) = (Array2::zeros((0, 4)), TaskGraph::new());
    graph.tiles(&empty, (2, 2)).unwrap();
    let from = [&first, &second].map(|a| graph.tiles(a, SHAPE).unwrap().at(0, 0));
    let to = graph.tiles_mut(&mut b, SHAPE).unwrap().at(0, 0);
    graph.submit(with_both_bodies(from[0], to)).unwrap();
    let report = graph.stream_on(&rig, |tasks| tasks.submit(with_both_bodies(from[1], to)));
    let report = report.unwrap();
    assert_eq!(report.executors().len(), 1 + backend.device_count());
    assert!(backend.share.is_none_or(|share| report.gpu_share() == share), "{report}");
    assert_eq!(b, integers(2) * 4.0 + first * 2.0 + second);
}

fn few_bodies_are_alive_at_once(backend: Backend) {
    let (rig, witness, mut most_alive) = (Rig::new::<f64>(&backend), Arc::new(()), 0);
    let (outcome, counted) = stream_on_counter(&rig, |tasks, tile| {
        for _ in 0..4 * WINDOW_BOUND {
            tasks.submit(count(tile, &witness))?;
            most_alive = most_alive.max(Arc::strong_count(&witness) - 1);
        }
        Ok(())
    });
    outcome.unwrap();
    assert!((1..WINDOW_BOUND).contains(&most_alive), "{most_alive} bodies were alive at once");
    assert_eq!((counted, Arc::strong_count(&witness)), (4 * WINDOW_BOUND, 1));
}

fn a_failed_task_ends_the_stream(backend: Backend) {
    let (rig, witness, mut refusal) = (Rig::new::<f64>(&backend), Arc::new(()), None);
    let (outcome, _) = stream_on_counter(&rig, |tasks, tile| {
        tasks.submit(Task::new([], [tile], |_, _| panic!("on purpose")))?;
        refusal = (0..WINDOW_BOUND).find_map(|_| tasks.submit(count(tile, &witness)).err());
        Ok(())
    });
    assert!(
        matches!(&refusal, Some(Error::TaskPanicked { message, .. }) if message == "on purpose")
    );
    assert_eq!((outcome.err(), Arc::strong_count(&witness)), (refusal, 1));
}

fn an_error_of_the_closure_loses_no_task(backend: Backend) {
    let (rig, witness) = (Rig::new::<f64>(&backend), Arc::new(()));
    let (outcome, counted) = stream_on_counter(&rig, |tasks, tile| {
        tasks.submit(count(tile, &witness))?;
        let refused = tasks.submit(count(tile, &witness).flops(-1.0));
        tasks.submit(count(tile, &witness))?;
        refused
    });
    assert!(matches!(outcome, Err(Error::InvalidTask { .. })), "{outcome:?}");
    assert_eq!(counted, 2);
}

fn a_panic_of_the_closure_leaves_no_task_behind(backend: Backend) {
    let (rig, witness) = (Rig::new::<f64>(&backend), Arc::new(()));
    let submit_and_panic = |tasks: &mut TaskStream<f64>, tile| {
        (0..WINDOW_BOUND).try_for_each(|_| tasks.submit(count(tile, &witness)))?;
        panic!("on purpose")
    };
    let panic = catch_unwind(AssertUnwindSafe(|| stream_on_counter(&rig, submit_and_panic)));
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"on purpose"));
    assert_eq!(Arc::strong_count(&witness), 1);
    assert_eq!(stream_on_counter(&rig, |tasks, tile| tasks.submit(count(tile, &witness))).1, 1);
}

fn the_closure_may_call_a_routine(backend: Backend) {
    let (rig, witness, a) = (Rig::new::<f64>(&backend), Arc::new(()), integers(1));
    let (outcome, counted) = stream_on_counter(&rig, |tasks, tile| {
        (0..WINDOW_BOUND).try_for_each(|_| tasks.submit(count(tile, &witness)))?;
        assert_eq!(rig.matmul(&a, &Array2::eye(SHAPE.1))?, a);
        tasks.submit(count(tile, &witness))
    });
    outcome.unwrap();
    assert_eq!(counted, WINDOW_BOUND + 1);
}

/// Runs of short tasks move to the calling thread, and a long one sends them back to the workers.
fn short_tasks_keep_their_order_among_long_ones(backend: Backend) {
    const CELLS: usize = 7;
    let mix = |from: f64, to: f64| (3.0 * to + from + 1.0) % 1e6;
    let (mut cells, mut expected) = (Array2::zeros((CELLS, 1)), [0.0; CELLS]);
    let mut graph = TaskGraph::new();
    let tiles = graph.tiles_mut(&mut cells, (1, 1)).unwrap();
    let submit = |tasks: &mut TaskStream<f64>| {
        (0..2 * WINDOW_BOUND).try_for_each(|step| {
            let (from, to) = (step % CELLS, (step + 1 + step / 3 % (CELLS - 1)) % CELLS);
            expected[to] = mix(expected[from], expected[to]);
            tasks.submit(Task::new([tiles.at(from, 0)], [tiles.at(to, 0)], move |[a], [mut b]| {
                if step % 5000 == 0 {
                    std::thread::sleep(Duration::from_micros(300));
                }
                b[[0, 0]] = mix(a[[0, 0]], b[[0, 0]]);
            }))
        })
    };
    graph.stream_on(&Rig::new::<f64>(&backend), submit).unwrap();
    assert_eq!(cells.as_slice().unwrap(), expected);
}

/// The first chain counts the steps that it takes before the second has begun.
fn independent_chains_run_side_by_side(backend: Backend) {
    const LENGTH: usize = 300;
    let (mut cells, mut graph) = (Array2::zeros((2, 1)), TaskGraph::new());
    let tiles = graph.tiles_mut(&mut cells, (1, 1)).unwrap();
    let second_has_begun = Arc::new(AtomicBool::new(false));
    for chain in 0..2 {
        for _ in 0..LENGTH {
            let second_has_begun = Arc::clone(&second_has_begun);
            let task = Task::new([], [tiles.at(chain, 0)], move |[], [mut steps_alone]| {
                if !second_has_begun.fetch_or(chain == 1, Ordering::Relaxed) {
                    std::thread::sleep(Duration::from_millis(20));
                    steps_alone += 1.0;
                }
            });
            graph.submit(task.cuda(|_, _, _| Ok(()))).unwrap();
        }
    }
    graph.run_on(&Rig::unshared::<f64>(&backend)).unwrap();
    assert!(cells[[0, 0]] < LENGTH as f64 / 2.0, "{cells}");
}

fn captures_that_panic_when_dropped_fail_only_the_call(backend: Backend) {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new("dropped"));
        }
    }
    let (mut cell, mut graph) = (Array2::<f64>::zeros((1, 1)), TaskGraph::new());
    let tile = graph.tiles_mut(&mut cell, (1, 1)).unwrap().at(0, 0);
    for _ in 0..5000 {
        let bomb = Bomb;
        graph
            .submit(Task::new([], [tile], move |[], [_]| _ = std::hint::black_box(&bomb)))
            .unwrap();
    }
    let outcome = graph.run_on(&Rig::new::<f64>(&backend));
    assert!(matches!(outcome, Err(Error::TaskPanicked { .. })), "{outcome:?}");
}
