//! The first call of a process, which loads libraries and starts threads, on a small stack.

use std::process::Command;

use hybla::num_complex::Complex64;

use crate::gemm::Product;
use crate::harness::{Backend, Layout, Rig, backend};
use crate::solve;

const STACK_BYTES: usize = 128 << 10;
const IS_CHILD: &str = "HYBLA_TESTS_CHILD";

/// Runs the test called `name` again in a process of its own, where no other test has called first.
fn on_a_small_stack(name: &str, backend: Backend) {
    if std::env::var_os(IS_CHILD).is_some() {
        let calls = move || {
            let rig = &Rig::unshared::<Complex64>(&backend);
            Product::new([70, 53, 100], [Layout::RowMajor; 3]).check::<Complex64>(rig);
            solve::check_in_place::<Complex64>(rig, (70, 3), [Layout::ColumnMajor; 2], 1);
        };
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(calls);
        return thread.unwrap().join().unwrap();
    }
    let child = Command::new(std::env::current_exe().unwrap())
        .args([&format!("first_call::{name}"), "--exact", "--include-ignored"])
        .env(IS_CHILD, "1")
        .output()
        .unwrap();
    let [output, errors] = [&child.stdout, &child.stderr].map(|text| String::from_utf8_lossy(text));
    let has_passed = child.status.success() && output.contains(" 1 passed");
    assert!(has_passed, "{}\n{output}{errors}", child.status);
}

#[test]
fn inline() {
    on_a_small_stack("inline", backend::inline());
}

#[test]
fn scheduled() {
    on_a_small_stack("scheduled", backend::scheduled());
}

#[test]
fn emulated_split() {
    on_a_small_stack("emulated_split", backend::emulated_split());
}

#[test]
#[cfg_attr(not(gpu_tests), ignore = "needs a GPU: set HYBLA_DEVICES=cuda")]
fn gpu() {
    on_a_small_stack("gpu", backend::gpu());
}
