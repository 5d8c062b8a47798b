//! The first call of a process, which loads libraries and starts threads, on a small stack.

use hybla::num_complex::Complex64;

use crate::gemm::Product;
use crate::harness::{Backend, Layout, Rig, in_own_process};
use crate::solve;

const STACK_BYTES: usize = 128 << 10;

fn on_a_small_stack(backend: Backend) {
    let calls = move || {
        let rig = &Rig::unshared::<Complex64>(&backend);
        Product::new([70, 53, 100], [Layout::RowMajor; 3]).check::<Complex64>(rig);
        for layouts in
            Layout::ALL.iter().flat_map(|&a| Layout::WRITABLE.iter().map(move |&c| [a, a, c]))
        {
            Product::new([8, 7, 9], layouts).check::<Complex64>(rig);
        }
        solve::check_in_place::<Complex64>(rig, (70, 3), [Layout::ColumnMajor; 2], 1);
    };
    in_own_process(|| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(calls).unwrap().join().unwrap()
    });
}

on_backends!(on_a_small_stack: inline, scheduled, emulated_split; gpu);
