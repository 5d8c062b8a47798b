//! `hybla doctor` and the settings. `fake_cuda` covers the causes of a missing GPU.

use crate::sandbox::{SPLIT, Sandbox};

#[test]
fn the_settings_and_their_effect_are_shown() {
    let run = Sandbox::new().run_with(&[("HYBLA_THREADS", "3")], "doctor");
    run.succeeds().prints("HYBLA_THREADS=3").prints("vector instructions");
    run.prints("will use 3 CPU worker(s) and no GPU");
}

#[test]
fn emulated_devices_are_not_passed_off_as_gpus() {
    let run = Sandbox::new().run_with(SPLIT, "doctor");
    run.succeeds().prints("emulated:0, emulated:1, which compute on the CPU");
}

#[test]
fn a_share_of_zero_leaves_the_devices_unused() {
    let settings = [("HYBLA_DEVICES", "emulated"), ("HYBLA_GPU_SHARE", "0.0")];
    Sandbox::new().run_with(&settings, "doctor").succeeds().prints("because HYBLA_GPU_SHARE is 0");
}

#[test]
fn every_invalid_variable_is_named() {
    let names = ["DEVICES", "THREADS", "GPU_SHARE", "TILE", "DEVICE_MEMORY", "LOG"]
        .map(|name| format!("HYBLA_{name}"));
    let settings = names.each_ref().map(|name| (name.as_str(), "junk"));
    let run = Sandbox::new().run_with(&settings, "doctor");
    for name in &names {
        run.fails(2, &format!("{name} is \"junk\", but must be")).prints("driver:");
    }
}

#[test]
fn an_unknown_variable_is_only_a_warning() {
    let run = Sandbox::new().run_with(&[("HYBLA_THREAD", "4")], "doctor");
    run.succeeds().prints("HYBLA_THREAD is ignored");
}
