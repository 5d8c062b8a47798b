//! How many bytes cross the link, in units of one whole matrix.

use hybla::ndarray::Array2;
use hybla::{Devices, Report, Triangle};
use hybla_check::{
    FACTOR_BOUND, PRODUCT_BOUND, cholesky_residual, gemm_residual, lu_residual, qr_residual,
    random_matrix, strengthen_diagonal,
};

use crate::gemm::Product;
use crate::harness::{Backend, InPlace, Layout, Rig, Traffic};

on_backends!(cholesky_moves_only_its_triangle: emulated; gpu);
on_backends!(a_product_beyond_device_memory: emulated; gpu);
on_backends!(a_deep_product_moves_everything_once: emulated; gpu);
on_backends!(factorizations_beyond_device_memory: emulated; gpu);
on_backends!(several_devices_share_the_work: emulated; gpu);
on_backends!(a_small_matrix_is_cut_for_two_devices: emulated_default_tiles; gpu_default_tiles);
on_backends!(a_solve_finds_its_factor_on_the_device: emulated_default_tiles; gpu_default_tiles);

const ORDER: usize = 512;

fn matrix(column_major: bool, seed: u64) -> Array2<f64> {
    random_matrix((ORDER, ORDER), column_major, seed).unwrap()
}

/// Up and down.
fn matrices_moved(report: &Report) -> [f64; 2] {
    let sum =
        |bytes: fn(&hybla::Executor) -> u64| report.executors().iter().map(bytes).sum::<u64>();
    let moved =
        [sum(|executor| executor.bytes_uploaded), sum(|executor| executor.bytes_downloaded)];
    moved.map(|bytes| bytes as f64 / (ORDER * ORDER * size_of::<f64>()) as f64)
}

#[track_caller]
fn assert_moves_at_most(report: &Report, most: [f64; 2]) {
    let [up, down] = matrices_moved(report);
    assert!(up <= most[0] && down <= most[1], "{up} up and {down} down: {report}");
    assert!(report.gpu_share() >= 0.9, "{report}");
}

fn gemm(rig: &Rig, column_major: bool) -> Report {
    let [a, b, mut c] = [1, 2, 3].map(|seed| matrix(column_major, seed));
    let report = rig.gemm(1.0, &a, &b, 0.0, &mut c).unwrap();
    assert!(gemm_residual(&a, &b, &c) <= PRODUCT_BOUND);
    report
}

fn lu(rig: &Rig, column_major: bool) -> Report {
    let a = matrix(column_major, 1);
    let mut factors = a.clone();
    let lu = rig.lu_factor_in_place(&mut factors).unwrap();
    assert!(lu_residual(&a, &lu.factors(), lu.pivots()) <= FACTOR_BOUND);
    lu.report().clone()
}

fn qr(rig: &Rig, column_major: bool) -> Report {
    let a = matrix(column_major, 1);
    let mut factors = a.clone();
    let qr = rig.qr_in_place(&mut factors).unwrap();
    assert!(qr_residual(&a, &qr.factors(), &qr.tau().unwrap()) <= FACTOR_BOUND);
    qr.report().clone()
}

/// In place, and then of a copy.
fn cholesky(rig: &Rig, column_major: bool, triangle: Triangle) -> [Report; 2] {
    let mut a = matrix(column_major, 1);
    strengthen_diagonal(&mut a);
    let mut factor = a.clone();
    [rig.cholesky_in_place(&mut factor, triangle), rig.cholesky(&a, triangle)].map(|cholesky| {
        let cholesky = cholesky.unwrap();
        let error = match triangle {
            Triangle::Lower => cholesky_residual(&a, &cholesky.factor()),
            Triangle::Upper => cholesky_residual(&a.t(), &cholesky.factor().t()),
        };
        assert!(error <= FACTOR_BOUND, "{error}");
        cholesky.report().clone()
    })
}

/// The diagonal tiles may travel whole.
fn cholesky_moves_only_its_triangle(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    for (column_major, triangle) in [false, true]
        .into_iter()
        .flat_map(|order| [(order, Triangle::Lower), (order, Triangle::Upper)])
    {
        for report in cholesky(&rig, column_major, triangle) {
            assert_moves_at_most(&report, [0.55; 2]);
            assert!(matrices_moved(&report).iter().all(|&moved| moved >= 0.5), "{report}");
        }
    }
}

fn with_room_for_a_quarter(backend: Backend) -> Rig {
    Rig::new::<f64>(&Backend { tile: None, device_entries: Some(ORDER * ORDER / 4), ..backend })
}

/// A ninth of C fits beside the streams, so A and B go up at most three times, and C comes down once.
fn a_product_beyond_device_memory(backend: Backend) {
    let rig = with_room_for_a_quarter(backend);
    for column_major in [false, true] {
        assert_moves_at_most(&gemm(&rig, column_major), [6.0, 1.0]);
    }
}

/// The cap cuts the panels in two, and lets four of C's nine tiles begin together.
fn a_deep_product_moves_everything_once(backend: Backend) {
    let rig =
        Rig::new::<f64>(&Backend { tile: Some(32), device_entries: Some(1 << 16), ..backend });
    let [m, n, k] = [90, 80, 300];
    for order in Layout::ORDERS {
        let traffic = Traffic::of([&Product::new([m, n, k], [order; 3]).check::<f64>(&rig)]);
        let entries = [traffic.up, traffic.down].map(|bytes| bytes / size_of::<f64>());
        assert_eq!(entries, [(m + n) * k + m * n, m * n]);
    }
}

/// Of five slabs, each goes up once and then fetches the trapezoid before it: 1 + 1.4 matrices.
fn factorizations_beyond_device_memory(backend: Backend) {
    let rig = with_room_for_a_quarter(backend);
    for column_major in [false, true] {
        assert_moves_at_most(&lu(&rig, column_major), [3.0, 1.1]);
        assert_moves_at_most(&qr(&rig, column_major), [3.0, 1.1]);
        for report in cholesky(&rig, column_major, Triangle::Lower) {
            assert_moves_at_most(&report, [1.5, 0.55]);
        }
    }
}

fn devices(backend: &Backend, count: usize) -> Devices {
    if backend.is_gpu() { Devices::CudaOrdinals(vec![0; count]) } else { Devices::Emulated(count) }
}

/// A column that stays with one device comes down once. Every device needs every panel.
fn several_devices_share_the_work(backend: Backend) {
    let counts: &[usize] = if backend.is_gpu() { &[2] } else { &[2, 4] };
    for &count in counts {
        let devices = devices(&backend, count);
        let rig = Rig::new::<f64>(&Backend { devices, tile: Some(32), ..backend.clone() });
        let ([in_place, copied], copies) = (cholesky(&rig, true, Triangle::Lower), count as f64);
        let limits = [
            (gemm(&rig, true), [2.0 * copies, 1.0]),
            (lu(&rig, true), [copies + 0.1, 1.25]),
            (qr(&rig, true), [copies + 0.25, 1.25]),
            (in_place, [0.55 * copies, 0.65]),
            (copied, [0.55 * copies, 0.65]),
        ];
        for (report, most) in limits {
            assert_moves_at_most(&report, most);
            let devices = &report.executors()[1..];
            assert_eq!(devices.len(), count);
            assert!(devices.iter().all(|device| device.flops > 0.0), "{report}");
        }
    }
}

fn a_small_matrix_is_cut_for_two_devices(backend: Backend) {
    let report = lu(&Rig::new::<f64>(&Backend { devices: devices(&backend, 2), ..backend }), true);
    assert!(report.executors()[1..].iter().map(|device| device.tasks).sum::<u64>() > 1, "{report}");
}

/// At this order, a factorization's block columns are narrower than those of a triangular solve.
fn a_solve_finds_its_factor_on_the_device(backend: Backend) {
    const ORDER: usize = 700;
    let rig = Rig::new::<f64>(&backend);
    let mut a = random_matrix::<f64>((ORDER, ORDER), true, 1).unwrap();
    strengthen_diagonal(&mut a);
    for triangle in [Triangle::Lower, Triangle::Upper] {
        let mut b = Array2::<f64>::ones((ORDER, 1));
        let report = rig.cholesky(&a, triangle).unwrap().solve_in_place(&mut b).unwrap();
        assert_eq!(Traffic::of([&report]).up, ORDER * size_of::<f64>(), "{report}");
    }
}

fn the_drop_ins_drivers_upload_their_matrix_once(backend: Backend) {
    const N: usize = 512;
    let rig = Rig::unshared::<f64>(&Backend { tile: Some(64), ..backend });
    let mut a = hybla_check::random_matrix::<f64>((N, N), true, 1).unwrap();
    hybla_check::strengthen_diagonal(&mut a);
    let a = &a + &a.t();
    // QR's T goes home and comes back.
    for (driver, most) in [(InPlace::Gesv, 1.1), (InPlace::Gels, 1.25)] {
        let matrices = driver.solve(&rig, &a).0 as f64 / (8 * N * N) as f64;
        assert!((0.5..most).contains(&matrices), "{driver:?}: {matrices}");
    }
}
on_backends!(the_drop_ins_drivers_upload_their_matrix_once: emulated; gpu);
