//! A CUDA graph that the program is capturing survives whatever Hybla does meanwhile.

use crate::gemm::check_exact;
use crate::harness::{Backend, Driver, Layout, Rig, in_own_process};
use crate::lu;

// Under a tight cap, device memory is allocated and freed all the time.
on_backends!(on_this_thread_or_another: ; gpu, gpu_tight);

fn on_this_thread_or_another(backend: Backend) {
    // In the default mode, a capture forbids those calls to the whole process.
    in_own_process(|| {
        let start_work_and_stop = || {
            let rig = Rig::unshared::<f64>(&backend);
            rig.assert_placement(&check_exact::<f64>(&rig, [70, 53, 100], 1), 0);
            lu::check_in_place::<f64>(&rig, (99, 99), Layout::ColumnMajor, 1);
            assert!(rig.pinned_zeros::<f64>((100, 100)).unwrap().is_pinned());
        };
        let driver = Driver::load();
        driver.capture_during(start_work_and_stop);
        driver
            .capture_during(|| std::thread::scope(|scope| drop(scope.spawn(start_work_and_stop))));
    });
}
