//! A device may be lost at any of its calls. No run then hangs or returns a wrong result.

use hybla_device::emulated::Emulation;
use hybla_runtime::Error;

use crate::program::Program;
use crate::{emulations, engine};

/// Loses the first device at each of its calls in turn, until a run ends before the fault.
/// [`Program::run`] checks the result of every run that claims success.
fn sweep(program: &Program, devices: usize, share: f64, cap_in_tiles: Option<usize>) {
    let (mut failed_starts, mut faults_in_service) = (0, 0);
    for call in 0.. {
        let mut emulations = emulations(devices, call as u64);
        emulations[0] = Emulation { fail_at_call: Some(call), ..emulations[0].clone() };
        let cap = cap_in_tiles.map(|tiles| tiles * program.tile_bytes());
        let engine = engine(emulations, 3, Some(share), cap);

        let first = program.run(&engine).map(|usage| usage.fallback);
        match first {
            Ok(None) => break,
            Err(Error::Unavailable(cause)) => {
                assert_names_the_fault(&cause);
                let again = program.run(&engine).err();
                assert!(matches!(&again, Some(Error::Unavailable(same)) if *same == cause));
                failed_starts += 1;
                continue;
            }
            Ok(Some(cause)) => assert_names_the_fault(&cause),
            Err(error @ Error::Device { .. }) => assert_names_the_fault(&error.to_string()),
            Err(error) => panic!("call {call}: {error:?}"),
        }
        let next = program.run(&engine).unwrap_or_else(|error| panic!("call {call}: {error}"));
        assert_eq!(next.devices.len(), devices - 1, "call {call}");
        assert_names_the_fault(&next.fallback.unwrap());
        faults_in_service += 1;
    }
    assert!(failed_starts > 0 && faults_in_service > 0);
}

#[track_caller]
fn assert_names_the_fault(message: &str) {
    assert!(message.contains("emulated:0") && message.contains("injected fault"), "{message}");
}

#[test]
fn the_only_device() {
    sweep(&Program::random(20, 8, 1), 1, 1.0, None);
}

#[test]
fn a_device_that_is_evicting() {
    sweep(&Program::random(20, 8, 2), 1, 1.0, Some(4));
}

#[test]
fn one_of_two_devices_that_share_with_the_cpu() {
    sweep(&Program::random(30, 8, 3), 2, 0.7, Some(6));
}

#[test]
fn a_device_with_tiles_of_several_chunks() {
    sweep(&Program::random(4, 64, 4), 1, 1.0, None);
}
