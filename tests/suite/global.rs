//! The free functions, on whatever the environment chooses.

use hybla::ndarray::Array2;
use hybla::{Devices, ExecutorKind, Runtime};

use crate::harness::array;

#[test]
fn free_functions_compute() {
    let mut a = array![[2.0, 1.0], [4.0, 3.0]];
    let mut c = Array2::zeros((2, 2));
    hybla::gemm(1.0, &a, &a.t(), 0.0, &mut c).unwrap();
    assert_eq!(c, array![[5.0, 11.0], [11.0, 25.0]]);

    let x = hybla::lu_factor(&a).unwrap().solve(&array![3.0, 7.0]).unwrap();
    assert_eq!(x, array![1.0, 1.0]);
    assert_eq!(hybla::lu_factor_in_place(&mut a).unwrap().pivots(), [1, 1]);
    assert_eq!(a, array![[4.0, 3.0], [0.5, -0.5]]);
}

/// Never ignored, so that a run with `HYBLA_DEVICES=cuda` cannot pass on a machine without a GPU.
#[test]
fn the_devices_that_the_environment_demands_are_in_service() {
    let report = Runtime::global().unwrap().warm_up().unwrap();
    let count = |kind| report.executors().iter().filter(|executor| executor.kind == kind).count();
    let (real, emulated) = (count(ExecutorKind::Gpu), count(ExecutorKind::Emulated));
    let demanded = std::env::var("HYBLA_DEVICES").ok().filter(|text| !text.trim().is_empty());
    let is_as_demanded = match demanded.map_or(Devices::Auto, |text| text.parse().unwrap()) {
        Devices::Cpu => real + emulated == 0,
        Devices::Cuda => real > 0 && emulated == 0,
        Devices::CudaOrdinals(ordinals) => (real, emulated) == (ordinals.len(), 0),
        Devices::Emulated(wanted) => (real, emulated) == (0, wanted),
        _ => emulated == 0 && (real > 0 || report.fallback().is_some()),
    };
    assert!(is_as_demanded, "{report}");
}
