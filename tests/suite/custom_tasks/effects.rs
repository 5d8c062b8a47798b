//! Tasks take effect in the order of submission, wherever they run.

use std::sync::Arc;

use hybla::ndarray::Array2;
use hybla::tasks::{Task, TaskGraph};
use hybla::{Matrix, Runtime};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{SHAPE, double_and_add, integers, run_on_each_tile, with_both_bodies};
use crate::harness::{Backend, Layout, Operand, Rig, Traffic, real, s};

on_backends!(random_tasks_keep_their_order:
    inline, emulated, emulated_split, emulated_automatic, emulated_below_a_tile; gpu, gpu_split
);
on_backends!(a_cuda_body_gets_tiles_of_any_layout: inline, emulated, emulated_split; gpu, gpu_split);
on_backends!(resident_tiles_stay_on_the_device: emulated; gpu);
on_backends!(a_body_may_call_a_routine: inline, scheduled, emulated; gpu);

on_backends!(a_body_may_solve_and_is_dropped_by_the_end_of_the_run: inline, emulated; gpu);

fn random_tasks_keep_their_order(backend: Backend) {
    let (rig, mut draws) = (Rig::new::<f64>(&backend), Xoshiro256PlusPlus::seed_from_u64(1));
    let (mut plain, mut expected) = (integers(1), [integers(1), integers(2)]);
    let mut resident = Matrix::from(integers(2));
    for _ in 0..2 {
        let mut graph = TaskGraph::new();
        let grids = [graph.tiles_mut(&mut plain, (7, 10)), graph.tiles_mut(&mut resident, (7, 10))]
            .map(Result::unwrap);
        for _ in 0..100 {
            let [from, to] = [(); 2].map(|()| [2, 3, 3].map(|len| draws.random_range(0..len)));
            if from == to {
                continue;
            }
            let [a, b] = [from, to].map(|[matrix, i, j]| grids[matrix].at(i, j));
            let task = if draws.random_bool(0.7) { with_both_bodies } else { double_and_add };
            graph.submit(task(a, b)).unwrap();

            let [a, b] =
                [from, to].map(|[matrix, i, j]| s![grids[matrix].rows(i), grids[matrix].cols(j)]);
            let sum = &expected[to[0]].slice(b) * 2.0 + expected[from[0]].slice(a);
            expected[to[0]].slice_mut(b).assign(&sum);
        }
        graph.run_on(&rig).unwrap();
    }
    assert_eq!([plain, resident.into_array().unwrap()], expected);
}

fn a_cuda_body_gets_tiles_of_any_layout(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    for (&a_layout, &b_layout) in Layout::ALL.iter().zip(Layout::WRITABLE.iter().rev().cycle()) {
        let a = Operand::<f64>::new(&real(integers(1)), a_layout);
        let mut b = Operand::<f64>::new(&real(integers(2)), b_layout);
        let expected = b.values() * 2.0 + a.values();
        let report =
            run_on_each_tile(&rig, &a.view(), &mut b.view_mut(), with_both_bodies).unwrap();
        assert_eq!(b.values(), expected, "{a_layout:?} into {b_layout:?}");
        rig.assert_placement(&report, 0);
    }
}

fn resident_tiles_stay_on_the_device(backend: Backend) {
    let (rig, bytes) = (Rig::new::<f64>(&backend), SHAPE.0 * SHAPE.1 * size_of::<f64>());
    let (a, mut b) = (Matrix::from(integers(1)), Matrix::from(integers(2)));
    let reports = [(); 2].map(|()| run_on_each_tile(&rig, &a, &mut b, with_both_bodies).unwrap());
    assert_eq!(Traffic::of(&reports), Traffic { up: 2 * bytes, down: 0, direct: 0 });

    let report = run_on_each_tile(&rig, &a, &mut b, double_and_add).unwrap();
    assert_eq!(report.gpu_share(), 0.0, "these tasks have no CUDA body");
    run_on_each_tile(&rig, &a, &mut b, with_both_bodies).unwrap();
    assert_eq!(b.view().unwrap(), integers(2) * 16.0 + integers(1) * 15.0);
}

/// There are more tasks than workers, so a body that waited for other tasks would hang.
fn a_body_may_call_a_routine(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    for may_use_device in [false, !backend.is_gpu()] {
        let (a, mut b) = (integers(1), integers(2));
        let task = |a, b| {
            let runtime = Runtime::clone(&rig);
            let task = Task::new([a], [b], move |[a], [mut b]| {
                runtime.gemm(1.0, &Array2::eye(a.nrows()), &a, 2.0, &mut b).unwrap();
            });
            // An emulated device runs the CPU body on its own worker.
            if may_use_device { task.cuda(|_, _, _| Err("there is no GPU".into())) } else { task }
        };
        run_on_each_tile(&rig, &a, &mut b, task).unwrap();
        assert_eq!(b, integers(2) * 2.0 + a);
    }
}

fn a_body_may_solve_and_is_dropped_by_the_end_of_the_run(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    let a = Array2::<f64>::eye(3) * 2.0;
    for _ in 0..100 {
        let (lu, mut x) = (Arc::new(rig.lu_factor(&a).unwrap()), Array2::from_elem((3, 1), 4.0));
        let (runtime, lent, mut graph) = (Runtime::clone(&rig), Arc::clone(&lu), TaskGraph::new());
        let tiles = [graph.tiles(&a, (3, 3)).unwrap(), graph.tiles_mut(&mut x, (3, 1)).unwrap()];
        let task = Task::new([tiles[0].at(0, 0)], [tiles[1].at(0, 0)], move |[a], [mut x]| {
            let halved = runtime.solve(&a, &x).unwrap();
            x.assign(&lent.solve(&halved).unwrap());
        });
        graph.submit(task).unwrap();
        graph.run_on(&rig).unwrap();
        assert_eq!(Arc::strong_count(&lu), 1);
        assert_eq!(x, Array2::<f64>::ones((3, 1)));
    }
}
