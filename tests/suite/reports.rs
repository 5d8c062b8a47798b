//! Reports tell the truth about flops, shares, devices and bytes.

use hybla::{ExecutorKind, Report};

use crate::gemm::{Product, check_exact};
use crate::harness::backend::{self, TIGHT_ENTRIES, TILE};
use crate::harness::{Backend, Layout, Number, Rig, complex};
use crate::{lu, solve};

on_every_backend!(flops_add_up);
on_backends!(the_forced_share_is_met: emulated_split; gpu_split);
on_backends!(devices_are_named_for_what_they_are: scheduled, emulated_split; gpu_split);
on_backends!(gemm_moves_each_operand_once<T>: emulated; gpu);
on_backends!(a_tight_cap_evicts_and_uploads_again<T>: emulated_tight; gpu_tight);
on_backends!(a_cap_below_a_tile_leaves_all_to_the_cpu<T>: emulated_below_a_tile;);

/// Entries uploaded and downloaded.
fn traffic<T>(report: &Report) -> (usize, usize) {
    let executors = report.executors().iter();
    let (up, down) = executors.fold((0, 0), |(up, down), executor| {
        (up + executor.bytes_uploaded, down + executor.bytes_downloaded)
    });
    (up as usize / size_of::<T>(), down as usize / size_of::<T>())
}

fn flops_add_up<T: Number>(rig: &Rig) {
    let assert_counts = |report: Report, multiply_adds: f64| {
        let expected = multiply_adds * if T::IS_COMPLEX { 8.0 } else { 2.0 };
        let sum: f64 = report.executors().iter().map(|executor| executor.flops).sum();
        let error = (sum - expected).abs() / expected;
        assert!(error <= 1e-12, "{sum} flops, not {expected}");
        assert_eq!(report.flops(), sum);
        assert!((0.0..=1.0).contains(&report.gpu_share()), "{report}");
    };
    let order = Layout::RowMajor;
    assert_counts(Product::new([37, 20, 50], [order; 3]).check::<T>(rig), 37.0 * 20.0 * 50.0);
    assert_counts(solve::check_in_place::<T>(rig, (37, 20), [order; 2], 1), 37.0 * 37.0 * 20.0);
    for (shape, long, short) in
        [((50, 50), 50.0, 50.0), ((70, 37), 70.0, 37.0), ((37, 70), 70.0, 37.0)]
    {
        let multiply_adds = long * short * short / 2.0 - short * short * short / 6.0;
        assert_counts(lu::check_in_place::<T>(rig, shape, order, 1), multiply_adds);
    }
}

fn the_forced_share_is_met(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    let product = check_exact::<f64>(&rig, [170, 170, 20], 1);
    let factorization = lu::check_in_place::<f64>(&rig, (200, 200), Layout::RowMajor, 1);
    for report in [product, factorization] {
        let error = (report.gpu_share() - backend.share.unwrap()).abs();
        assert!(error <= 0.02, "{report}");
    }
}

#[test]
fn other_shares_are_met_with_forced_and_default_tiles() {
    for share in [0.0, 0.1, 0.25, 0.8, 1.0] {
        for tile in [Some(TILE), None] {
            the_forced_share_is_met(Backend { share: Some(share), tile, ..backend::emulated() });
        }
    }
}

fn devices_are_named_for_what_they_are(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    let device = |index| match backend.is_gpu() {
        true => ("cuda:0".to_string(), ExecutorKind::Gpu),
        false => (format!("emulated:{index}"), ExecutorKind::Emulated),
    };
    let mut expected = vec![("cpu".to_string(), ExecutorKind::Cpu)];
    expected.extend((0..backend.device_count()).map(device));
    for report in [rig.warm_up().unwrap(), check_exact::<f64>(&rig, [40, 40, 40], 1)] {
        let named = report.executors().iter().map(|each| (each.name.clone(), each.kind));
        assert_eq!(named.collect::<Vec<_>>(), expected);
        assert!(expected.iter().all(|(name, _)| report.to_string().contains(name)), "{report}");
    }
}

/// The lines are too short to be padded, so the counts are exact.
fn gemm_moves_each_operand_once<T: Number>(rig: &Rig) {
    let sizes @ [m, n, k] = [70, 53, 100];
    for order in Layout::ORDERS {
        let adding = Product::new(sizes, [order; 3]);
        let replacing = Product { beta: complex(0.0, 0.0), ..adding };
        assert_eq!(traffic::<T>(&replacing.check::<T>(rig)), (m * k + k * n, m * n));
        assert_eq!(traffic::<T>(&adding.check::<T>(rig)), (m * k + k * n + m * n, m * n));
    }
}

fn a_tight_cap_evicts_and_uploads_again<T: Number>(rig: &Rig) {
    const N: usize = 96;
    const { assert!(N * N > 2 * TIGHT_ENTRIES) };
    let product = Product::new([N; 3], [Layout::RowMajor; 3]).check::<T>(rig);
    let factorization = lu::check_in_place::<T>(rig, (N, N), Layout::RowMajor, 1);
    for (report, operands) in [(product, 3), (factorization, 1)] {
        assert_eq!(report.gpu_share(), 1.0, "{report}");
        assert!(traffic::<T>(&report).0 >= (operands + 1) * N * N, "{report}");
    }
}

fn a_cap_below_a_tile_leaves_all_to_the_cpu<T: Number>(rig: &Rig) {
    let n = 3 * TILE;
    let product = Product::new([n; 3], [Layout::RowMajor; 3]).check::<T>(rig);
    let factorization = lu::check_in_place::<T>(rig, (n, n), Layout::RowMajor, 1);
    for report in [product, factorization] {
        assert_eq!((report.gpu_share(), traffic::<T>(&report)), (0.0, (0, 0)), "{report}");
    }
}
