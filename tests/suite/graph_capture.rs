//! A CUDA graph that the program is capturing survives whatever Hybla does meanwhile.

use crate::gemm::check_exact;
use crate::harness::{Backend, Driver, Layout, Rig, in_own_process};
use crate::lu;

// Under a tight cap, device memory is allocated and freed all the time.
on_backends!(on_this_thread_or_another: ; gpu, gpu_tight);

fn on_this_thread_or_another(backend: Backend) {
    // In the default mode, a capture forbids those calls to the whole process.
    in_own_process(|| {
        let driver = Driver::load();
        for is_elsewhere in [false, true] {
            let capture_during = |what, work: &mut (dyn FnMut() + Send)| {
                let run = || match is_elsewhere {
                    true => std::thread::scope(|scope| drop(scope.spawn(work))),
                    false => work(),
                };
                assert!(driver.capture_survives(run), "{what} ruined the capture");
            };
            let mut kept = None;
            capture_during("a runtime's first calls", &mut || {
                let rig = Rig::unshared::<f64>(&backend);
                rig.assert_placement(&check_exact::<f64>(&rig, [70, 53, 100], 1), 0);
                lu::check_in_place::<f64>(&rig, (99, 99), Layout::ColumnMajor, 1);
                assert!(rig.pinned_zeros::<f64>((100, 100)).unwrap().is_pinned());
                kept = Some(hybla::Runtime::clone(&rig));
            });
            capture_during("dropping a runtime", &mut || drop(kept.take()));
        }
    });
}
