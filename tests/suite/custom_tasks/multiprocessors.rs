//! `HYBLA_GPU_SMS` confines kernels.

use std::collections::BTreeSet;

use hybla::ndarray::Array2;
use hybla::tasks::{Launch, Task, TaskGraph};

use crate::harness::{Backend, Rig};

on_backends!(kernels_run_on_the_multiprocessors_set_aside: ; gpu_slow);

const BLOCKS: usize = 4096;
/// Each block writes the number of its multiprocessor.
const PTX: &str = "
.version 7.0
.target sm_70
.address_size 64
.visible .entry note_multiprocessor(.param .u64 start) {
    .reg .u32 block, multiprocessor;
    .reg .u64 address;
    .reg .f64 value;
    ld.param.u64 address, [start];
    mov.u32 block, %ctaid.x;
    mov.u32 multiprocessor, %smid;
    mad.wide.u32 address, block, 8, address;
    cvt.rn.f64.u32 value, multiprocessor;
    st.f64 [address], value;
    ret;
}";

fn multiprocessors_used(backend: &Backend) -> usize {
    let (mut numbers, mut graph) = (Array2::from_elem((BLOCKS, 1), -1.0), TaskGraph::new());
    let tile = graph.tiles_mut(&mut numbers, (BLOCKS, 1)).unwrap().at(0, 0);
    let task = Task::new([], [tile], |[], [_]| unreachable!()).cuda(|stream, [], [numbers]| {
        let launch = Launch::new(PTX, "note_multiprocessor", [BLOCKS as u32, 1, 1], [32, 1, 1]);
        // SAFETY: the kernel takes the address of an entry for each block.
        Ok(unsafe { stream.launch(launch, &[(&raw const numbers.address).cast()]) }?)
    });
    graph.submit(task).unwrap();
    graph.run_on(&Rig::new::<f64>(backend)).unwrap();
    assert!(numbers.iter().all(|&number| number >= 0.0));
    numbers.iter().map(|&number| number as u32).collect::<BTreeSet<_>>().len()
}

fn kernels_run_on_the_multiprocessors_set_aside(backend: Backend) {
    assert_eq!(Some(multiprocessors_used(&backend)), backend.multiprocessors);
    for multiprocessors in [None, Some(100_000)] {
        assert!(multiprocessors_used(&Backend { multiprocessors, ..backend.clone() }) > 2);
    }
}
