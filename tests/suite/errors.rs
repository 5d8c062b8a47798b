//! Bad input gives a typed error that names the cause, and touches no output.

use hybla::ndarray::{Array2, ArrayD, aview0};
use hybla::{Devices, Error};

use crate::gemm::check_exact;
use crate::harness::{Backend, Rig, array, backend};

on_backends!(gemm_shapes: inline, scheduled, emulated; gpu);
on_backends!(solve_shapes: inline, scheduled, emulated; gpu);
on_backends!(singular_matrix: inline, scheduled, emulated; gpu);
on_backends!(view_too_large_to_copy: inline, scheduled, emulated; gpu);

fn gemm_shapes(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    for [a, b, c] in [
        [[2, 3], [4, 5], [2, 5]],
        [[2, 3], [3, 5], [4, 5]],
        [[2, 3], [3, 5], [2, 4]],
        [[2, 3], [3, 5], [5, 2]],
        [[2, 0], [1, 5], [2, 5]],
        [[0, 3], [4, 5], [0, 5]],
    ] {
        // With α = 0 neither input is needed, but their shapes must still fit.
        for alpha in [1.0, 0.0] {
            let mut output = Array2::from_elem(c, 7.0);
            let outcome = rig.gemm(alpha, &Array2::ones(a), &Array2::ones(b), 0.0, &mut output);
            let error = outcome.unwrap_err();
            assert_names_shapes(&error, "gemm", &[("A", &a), ("B", &b), ("C", &c)]);
            assert!(output.iter().all(|&entry| entry == 7.0));
        }
    }
}

fn solve_shapes(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    let cases: [([usize; 2], &[usize]); 8] = [
        ([3, 3], &[4]),
        ([3, 3], &[2, 3]),
        ([3, 3], &[0, 0]),
        ([3, 3], &[]),
        ([3, 3], &[3, 1, 1]),
        ([3, 2], &[3]),
        ([3, 2], &[2]),
        ([2, 3], &[2, 1]),
    ];
    for (a, b) in cases {
        let lu = rig.lu_factor(&Array2::from_shape_fn(a, |(i, j)| f64::from(i == j))).unwrap();
        let mut side = ArrayD::from_elem(b, 7.0);
        for error in [lu.solve(&side).unwrap_err(), lu.solve_in_place(&mut side).unwrap_err()] {
            assert_names_shapes(&error, "solve", &[("A", &a), ("B", b)]);
        }
        assert!(side.iter().all(|&entry| entry == 7.0));
    }
}

fn assert_names_shapes(error: &Error, expected_routine: &str, expected: &[(&str, &[usize])]) {
    let Error::ShapeMismatch { routine, shapes, .. } = error else { panic!("{error:?}") };
    assert_eq!(*routine, expected_routine);
    assert!(shapes.iter().map(|(name, shape)| (*name, &shape[..])).eq(expected.iter().copied()));
    for (name, shape) in expected {
        let words = match shape {
            [len] => format!("{name} has length {len}"),
            [rows, cols] => format!("{name} is {rows}×{cols}"),
            _ => format!("{name} has {} axes", shape.len()),
        };
        assert!(error.to_string().contains(&words), "{error}");
    }
}

fn singular_matrix(backend: Backend) {
    let rig = Rig::new::<f64>(&backend);
    for (a, column) in [
        (array![[0.0]], 0),
        (Array2::zeros((40, 35)), 0),
        (array![[1.0, 2.0], [2.0, 4.0], [4.0, 8.0]], 1),
        (array![[1.0, 2.0, 0.0], [2.0, 4.0, 1.0]], 1),
    ] {
        let error = rig.lu_factor(&a).unwrap_err();
        assert!(matches!(error, Error::Singular { index, .. } if index == column), "{error:?}");
        assert!(error.to_string().contains(&format!("column {}", column + 1)), "{error}");
    }
}

fn view_too_large_to_copy(backend: Backend) {
    let (rig, one) = (Rig::new::<f64>(&backend), aview0(&1.0));
    let assert_refused = |error: Error, expected: [usize; 2]| {
        assert!(
            matches!(&error, Error::OutOfMemory { shape, .. } if *shape == expected),
            "{error}"
        );
    };
    // The first is beyond any address space, and the bytes of the second overflow a `usize`.
    for shape in [[1 << 28; 2], [1 << 31; 2]] {
        assert_refused(rig.lu_factor(&one.broadcast(shape).unwrap()).unwrap_err(), shape);
    }
    let (lu, shape) = (rig.lu_factor(&Array2::eye(2)).unwrap(), [2, 1 << 55]);
    assert_refused(lu.solve(&one.broadcast(shape).unwrap()).unwrap_err(), shape);
    check_exact::<f64>(&rig, [20, 20, 20], 1);
}

#[test]
fn bad_settings_are_named_with_their_values() {
    let good = || backend::scheduled().builder(1);
    for (builder, setting, given) in [
        (good().threads(0), "threads", "0"),
        (good().threads(1 << 20), "threads", "1048576"),
        (good().tile(0), "tile", "0"),
        (good().gpu_share(-0.1), "gpu_share", "-0.1"),
        (good().gpu_share(1.5), "gpu_share", "1.5"),
        (good().gpu_share(f64::NAN), "gpu_share", "NaN"),
        (good().devices(Devices::Emulated(0)), "devices", "Emulated(0)"),
        (good().devices(Devices::CudaOrdinals(Vec::new())), "devices", "CudaOrdinals([])"),
    ] {
        let error = builder.build().unwrap_err();
        let Error::InvalidSetting { name, value, .. } = &error else { panic!("{error:?}") };
        assert_eq!((*name, value.as_str()), (setting, given));
    }
}

#[test]
fn extreme_settings_still_work() {
    let good = || backend::emulated().builder(1);
    for builder in [
        good().tile(usize::MAX),
        good().tile(None).device_memory(0),
        good().device_memory(usize::MAX),
        good().gpu_share(f64::MIN_POSITIVE),
    ] {
        let runtime = builder.build().unwrap();
        check_exact::<f64>(&runtime, [20, 19, 18], 1);
        let lu = runtime.lu_factor(&array![[1.0, 1.0], [2.0, 4.0]]).unwrap();
        assert_eq!(lu.solve(&array![3.0, 10.0]).unwrap(), array![1.0, 2.0]);
    }
}

#[test]
fn a_demanded_device_that_does_not_exist_is_refused() {
    for ordinal in [9999, usize::MAX] {
        let builder = backend::scheduled().builder(1).devices(Devices::CudaOrdinals(vec![ordinal]));
        let error = builder.build().unwrap_err();
        let Error::DeviceUnavailable { cause, .. } = &error else { panic!("{error:?}") };
        assert!(!cause.is_empty() && !cause.contains("out of memory"), "{error}");
    }
}
