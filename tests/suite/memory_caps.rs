//! Every routine under any cap on device memory: right, and never above the cap.

use hybla::Report;
use hybla::num_complex::{Complex32, Complex64};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::factor_objects::{Method, solves};
use crate::harness::backend::{self, TILE};
use crate::harness::triangles::TRIANGLES;
use crate::harness::{Backend, Form, Layout, Number, Rig};
use crate::level3::Case;
use crate::{cholesky, least_squares, panels, qr};

on_backends!(forced_tiles: emulated, emulated_split, emulated_automatic; gpu);
on_backends!(automatic_tiles: emulated, emulated_split; gpu_split);

const SIZES: std::ops::Range<usize> = 33..72;
/// More than the operands, factors and workspaces of any call.
const ROOM_FOR_ALL: usize = 1 << 17;

fn forced_tiles(backend: Backend) {
    sweep(&backend, 1);
}

fn automatic_tiles(backend: Backend) {
    sweep(&Backend { tile: None, ..backend }, 2);
}

fn sweep(backend: &Backend, seed: u64) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed + 2 * backend.device_count() as u64);
    let mut caps = vec![0, TILE * TILE / 2, ROOM_FOR_ALL];
    // One cap from each doubling. Each needs a runtime of its own, which a GPU is slow to start.
    caps.extend((8..15).map(|power| random.random_range(1 << power..2 << power)));
    if backend.is_gpu() {
        caps = vec![caps[1], caps[6], caps[8]];
    }
    for (turn, cap) in caps.into_iter().enumerate() {
        let run =
            [under_cap::<f64>, under_cap::<Complex32>, under_cap::<f32>, under_cap::<Complex64>];
        run[(turn + seed as usize) % 4](
            &Backend { device_entries: Some(cap), ..backend.clone() },
            &mut random,
        );
    }
}

fn under_cap<T: Number>(backend: &Backend, random: &mut Xoshiro256PlusPlus) {
    let (rig, entries) = (&Rig::new::<T>(backend), backend.device_entries.unwrap());
    let [m, n, turn] = [SIZES, SIZES, 0..840].map(|range| random.random_range(range));
    println!("m = {m}, n = {n}, turn {turn}");
    let order = Layout::ORDERS[turn % 2];
    let mut reports: Vec<Report> = Vec::new();

    // The cases come in pairs that differ in their triangle.
    for (index, pair) in Case::all([m, n]).chunks(2).enumerate() {
        let forms = [(); 2].map(|()| Form::ALL[random.random_range(0..4)]);
        let case = Case { forms, ..pair[(index + turn) % 2] };
        reports.push(case.with_orders(random.random_range(0..8)).check::<T>(rig));
    }
    for method in Method::ALL {
        solves::check::<T>(rig, method, [m, n / 2], [order, Layout::ORDERS[turn / 2 % 2]]);
    }
    least_squares::check::<T>(rig, (m + n, n), 3, turn);
    least_squares::check::<T>(rig, (n / 2, m + n), 3, turn);
    least_squares::check_square::<T>(rig, n, 3, turn);
    qr::check_products_with_q::<T>(rig, (m, n), order, 18, &[order]);
    reports.extend(panels::check_cheaply::<T>(rig, (m, n)));
    reports.push(cholesky::check_in_place::<T>(rig, n, TRIANGLES[turn / 2 % 2], order));
    reports.push(qr::check::<T>(rig, (m, n), order));

    let executors = reports.iter().flat_map(Report::executors);
    let peak = executors.map(|executor| executor.peak_bytes).max().unwrap();
    assert!(peak <= (entries * size_of::<T>()) as u64, "{peak} bytes were held");
    let devices_worked = reports.iter().any(|report| report.gpu_share() > 0.0);
    assert!(peak > 0 || !devices_worked, "devices worked with no memory");
    let must_work = entries == ROOM_FOR_ALL && backend.share.is_some();
    assert!(devices_worked || !must_work, "devices with room were left idle");
}

#[test]
fn large_spares_from_an_earlier_call_do_not_keep_a_task_off_the_device() {
    use hybla::ndarray::Array2;

    let backend =
        Backend { tile: Some(64), device_entries: Some(2 * 64 * 64), ..backend::emulated() };
    let rig = Rig::new::<f64>(&backend);
    let mut a = Array2::<f64>::eye(64);
    let mut b = a.clone();
    rig.trsm(hybla::Side::Left, hybla::Triangle::Lower, hybla::Diagonal::Unit, 1.0, &a, &mut b)
        .unwrap();

    // Its three tiles fit, but not if two of them take the two spares that fill the device.
    let small = Array2::<f64>::eye(32);
    let report = rig
        .gemm(2.0, &small, &small, 0.0, &mut a.slice_mut(hybla::ndarray::s![..32, ..32]))
        .unwrap();
    assert_eq!((report.gpu_share(), a[[31, 31]]), (1.0, 2.0));
}
