use hybla_device::emulated::Emulation;
use hybla_runtime::{Devices, Settings};
use ndarray::Array2;

use super::*;

/// Loses the device at one call after another, and counts the products that were done again and
/// those that failed. Whatever claims success must be right.
fn lose_the_device(beta: f64) -> [usize; 2] {
    let a = Array2::from_shape_fn((16, 16), |(row, col)| (row * col % 7) as f64);
    let (mut repeated, mut failed) = (0, 0);
    for call in (0..).step_by(3) {
        let emulation = Emulation { fail_at_call: Some(call), ..Emulation::default() };
        let settings = Settings {
            devices: Devices::Emulated(vec![emulation]),
            devices_are_optional: true,
            threads: 2,
            share: Some(1.0),
            tile: Some(8),
            ..Settings::default()
        };
        let runtime = Runtime::new(settings, false).unwrap();
        let (mut job, mut c) = (Job::new(&runtime), Array2::<f64>::ones((16, 16)));
        let (input, output) = (Block::of(&a), Block::of_mut(&mut c));
        match job.product(Coefficient::ONE, input, input, beta.into(), output) {
            Ok(()) => assert_eq!(c, a.dot(&a) + beta, "call {call}"),
            Err(error) => {
                assert!(matches!(error, Error::DeviceFailed { .. }), "{error}");
                failed += 1;
                continue;
            }
        }
        let Some(cause) = job.usage.fallback else { break };
        repeated += usize::from(cause.contains("failed during the call"));
    }
    [repeated, failed]
}

#[test]
fn a_product_that_only_overwrites_outlives_its_device() {
    let [repeated, failed] = lose_the_device(0.0);
    assert!(repeated > 0 && failed == 0, "{repeated} repeated, {failed} failed");
}

#[test]
fn a_product_that_adds_is_never_done_twice() {
    let [repeated, failed] = lose_the_device(2.0);
    assert!(repeated == 0 && failed > 0, "{repeated} repeated, {failed} failed");
}
