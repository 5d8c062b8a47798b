//! What residence saves, counted in bytes.

use hybla::{Report, Result, Triangle};

use super::{BYTES, N, ONE, Resident, ZERO, assert_close, computed, near_identity, resident, rig};
use crate::harness::reference::product;
use crate::harness::{Backend, Matrix, Traffic, random, small_integers};

on_backends!(a_chain_uploads_each_operand_once: emulated; gpu);
on_backends!(solves_upload_no_factor_again: emulated; gpu);
on_backends!(what_the_cpu_fetches_is_counted: emulated; gpu);

fn a_chain_uploads_each_operand_once(backend: Backend) {
    let rig = rig(&backend);
    for column_major in [false, true] {
        let values = [1, 2].map(|seed| small_integers((N, N), seed));
        let [a, b] = values.each_ref().map(|values| resident(values, column_major));
        let [mut c, mut d] = [(); 2].map(|()| Resident::zeros(N, N).unwrap());
        let reports = [
            rig.gemm(ONE, &a, &b, ZERO, &mut c),
            rig.gemm(ONE, &c, &hybla::transpose(&a), ZERO, &mut d),
            rig.gemm(ONE, &b, &d, ONE, &mut c),
        ];
        let traffic = Traffic::of(&reports.map(Result::unwrap));
        assert_eq!((traffic.up, traffic.down), (2 * BYTES, 0));
        assert_eq!([&a, &b, &c, &d].map(Resident::bytes_on_device), [BYTES; 4]);

        let [a, b] = &values;
        let ab = product(a, b);
        assert_eq!(c.view().unwrap(), product(b, &product(&ab, &a.t().to_owned())) + ab);
    }
}

fn solves_upload_no_factor_again(backend: Backend) {
    /// LU's row exchanges are an ordinary array of one word for each row.
    const PIVOT_BYTES: usize = N * size_of::<u64>();
    let (rig, half, x) = (rig(&backend), near_identity(1), random((N, 3), 2));
    let a = &half + &half.t().mapv(|entry| entry.conj());
    let side_bytes = BYTES / N * x.ncols();
    let check = |name: &str, extra: usize, solve: &dyn Fn(&mut Matrix) -> Result<Report>| {
        for round in 0..3 {
            let mut b = product(&a, &x);
            let traffic = Traffic::of([&solve(&mut b).unwrap()]);
            assert_close(&b, &x, name);
            assert!(traffic.up <= side_bytes + extra, "{name}, solve {round}: {traffic:?}");
            assert_eq!(traffic.down, side_bytes, "{name}, solve {round}");
        }
    };
    let (lu, qr) = (rig.lu_factor(&a).unwrap(), rig.qr(&a).unwrap());
    check("lu", PIVOT_BYTES, &|b| lu.solve_in_place(b));
    check("qr", 0, &|b| qr.solve_in_place(b));
    for triangle in [Triangle::Lower, Triangle::Upper] {
        let cholesky = rig.cholesky(&a, triangle).unwrap();
        check("cholesky", 0, &|b| cholesky.solve_in_place(b));
    }
}

/// Otherwise a report of no downloads would prove nothing.
fn what_the_cpu_fetches_is_counted(backend: Backend) {
    let (rig, values) = (rig(&backend), random((N, N), 1));
    let a = computed(&rig, &values, false);
    for expected in [BYTES, 0] {
        let mut graph = hybla::tasks::TaskGraph::new();
        let tile = graph.tiles(&a, (N, N)).unwrap().at(0, 0);
        graph.submit(hybla::tasks::Task::new([tile], [], |_, []| {})).unwrap();
        assert_eq!(Traffic::of([&graph.run_on(&rig).unwrap()]).down, expected);
    }
}
