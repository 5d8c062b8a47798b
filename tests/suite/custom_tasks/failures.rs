//! A bad task fails its own graph and nothing else.

use std::fmt::Debug;
use std::sync::{Arc, mpsc};

use hybla::ndarray::Array2;
use hybla::num_complex::Complex64;
use hybla::tasks::{Task, TaskGraph};
use hybla::{Error, Matrix, Result, Runtime};

use super::{
    KERNEL, PTX, TILE_SHAPE, double_and_add, integers, run_on_each_tile, with_both_bodies,
    with_kernel,
};
use crate::harness::{Backend, Rig};

on_backends!(a_panic_fails_its_graph: inline, emulated, emulated_split; gpu);
on_backends!(a_body_cannot_wait_for_a_resident_matrix: inline, emulated; gpu);
on_backends!(a_bad_launch_fails_its_graph: ; gpu, gpu_split);

#[track_caller]
fn assert_invalid(outcome: Result<impl Debug>, expected: &str) {
    let names_it =
        matches!(&outcome, Err(Error::InvalidTask { cause, .. }) if cause.contains(expected));
    assert!(names_it, "no {expected:?} in {outcome:?}");
}

#[track_caller]
fn assert_in_service(rig: &Rig) {
    let (a, mut b) = (integers(1), integers(2));
    rig.assert_placement(&run_on_each_tile(rig, &a, &mut b, with_both_bodies).unwrap(), 0);
    assert_eq!(b, integers(2) * 2.0 + a);
}

#[test]
fn each_broken_rule_is_named() {
    let (a, mut b) = (integers(1), integers(2));
    let (mut graph, mut other) = (TaskGraph::new(), TaskGraph::new());
    assert_invalid(graph.tiles(&a, (0, 4)), "no entries");
    assert_invalid(graph.tiles(&a, (4, 0)), "no entries");
    let complex = Array2::<Complex64>::eye(2);
    assert_invalid(TaskGraph::new().tiles(&hybla::adjoint(&complex), (1, 1)), "conjugated");

    let foreign = other.tiles(&a, TILE_SHAPE).unwrap().at(0, 0);
    let from = graph.tiles(&a, TILE_SHAPE).unwrap();
    let to = graph.tiles_mut(&mut b, TILE_SHAPE).unwrap();
    let (source, target) = (from.at(0, 0), to.at(0, 0));
    for (task, cause) in [
        (double_and_add(foreign, target), "another graph"),
        (double_and_add(from.at(3, 0), target), "outside a grid of 3×3"),
        (double_and_add(source, to.at(0, 3)), "outside a grid of 3×3"),
        (double_and_add(target, source), "read-only"),
        (double_and_add(target, target), "twice"),
        (double_and_add(source, target).flops(-1.0), "flops"),
        (double_and_add(source, target).flops(f64::NAN), "flops"),
        (double_and_add(source, target).flops(f64::INFINITY), "flops"),
    ] {
        assert_invalid(graph.submit(task), cause);
    }
    assert_invalid(graph.submit(Task::new([], [target, target], |[], _| {})), "twice");

    graph.submit(Task::new([source, source], [], |[x, y], []| assert_eq!(x, y))).unwrap();
    graph.run_on(&Rig::new::<f64>(&crate::harness::backend::inline())).unwrap();
    assert_eq!(b, integers(2), "a refused task ran");
}

fn a_panic_fails_its_graph(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    for has_cuda_body in [false, true] {
        let task = |a, b| {
            let task = Task::new([a], [b], |_, _| panic!("on purpose")).flops(1.0);
            if has_cuda_body { task.cuda(|_, _, _| panic!("on purpose")) } else { task }
        };
        let (a, mut b) = (Matrix::from(integers(1)), Matrix::from(integers(2)));
        let error = run_on_each_tile(&rig, &a, &mut b, task).unwrap_err();
        assert!(matches!(&error, Error::TaskPanicked { message, .. } if message == "on purpose"));
        assert!(matches!(b.view(), Err(Error::DataLost { .. })));
        assert_eq!(rig.matmul(&a, &Array2::eye(a.dim().1)).unwrap(), integers(1));
        assert_in_service(&rig);
    }
}

fn a_body_cannot_wait_for_a_resident_matrix(backend: Backend) {
    let (rig, (sender, outcomes)) = (Rig::new::<f64>(&backend), mpsc::channel());
    let eye = Matrix::from(Array2::<f64>::eye(2));
    let (runtime, a) = (Runtime::clone(&rig), Arc::new(rig.matmul(&eye, &eye).unwrap()));
    let (mut graph, inside) = (TaskGraph::<f64>::new(), Arc::clone(&a));
    let body = Task::new([], [], move |[], []| {
        let product = runtime.matmul(&*inside, &*inside);
        sender.send([inside.view().map(drop), product.map(drop)]).unwrap();
    });
    graph.submit(body).unwrap();
    let is_away = a.bytes_on_device() > 0;
    assert_eq!(is_away, backend.device_count() > 0);
    graph.run_on(&rig).unwrap();
    for outcome in outcomes.try_recv().unwrap() {
        if is_away { assert_invalid(outcome, "come home") } else { assert_eq!(outcome, Ok(())) }
    }
    assert_eq!(a.view().unwrap(), Array2::<f64>::eye(2));
}

fn a_bad_launch_fails_its_graph(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    let assert_fails = |expected: &str, finish: &dyn Fn(Task<f64, 1, 1>) -> Task<f64, 1, 1>| {
        let task = |a, b| finish(double_and_add(a, b));
        let error = run_on_each_tile(&rig, &integers(1), &mut integers(2), task).unwrap_err();
        let names_it =
            matches!(&error, Error::TaskFailed { message, .. } if message.contains(expected));
        assert!(names_it, "no {expected:?} in {error:?}");
        assert_in_service(&rig);
    };
    assert_fails("launching double_and_add", &|task| with_kernel(task, "this is no PTX", KERNEL));
    assert_fails("launching absent", &|task| with_kernel(task, PTX, "absent"));
    assert_fails("its own cause", &|task| task.cuda(|_, _, _| Err("its own cause".into())));
}
