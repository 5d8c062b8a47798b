//! Starts the process's GPUs before any call has asked for them.

use hybla::Runtime;
use hybla_device::{cuda, fork};
use hybla_kernels::Kernel;
use hybla_tile::{Block, CudaStream, CustomKernel, Element};
use pyo3::prelude::*;

/// A kernel from each module that solves in double precision need, the most wanted first.
const COMMONEST: [Kernel; 4] =
    [Kernel::Combine, Kernel::SolveLower, Kernel::LuStrip, Kernel::Cholesky];

/// It returns at once. With no driver it starts no thread, and reads no setting.
#[pyfunction]
pub fn start_gpus_early() {
    if cuda::has_driver() {
        // Any failure is left for the first call that needs a GPU, which can report it.
        _ = fork::spawn("hybla-early".into(), || _ = start());
    }
}

fn start() -> Option<()> {
    let runtime = Runtime::global().ok()?;
    runtime.warm_up().ok()?;
    let engine = hybla::internal::computation(runtime).engine()?;
    let device = engine.acquire_device(f64::INFINITY, &[]).ok()??;
    // A task for each, so that a real call waits for one at most.
    COMMONEST.into_iter().try_for_each(|kernel| {
        let mut call = device.begin_call("load kernels").ok()?;
        call.run("load", move |kernels| kernels.custom(&ModuleOf(kernel), &[])).ok()
    })
}

/// Has the driver load a kernel's module, and compile it if it never has.
struct ModuleOf(Kernel);

impl CustomKernel for ModuleOf {
    fn on_cpu(&self, _: &[Block]) {}

    fn on_cuda(&self, stream: &dyn CudaStream, _: &[Block]) -> Result<(), String> {
        let ptx = self.0.ptx()[Element::F64 as usize];
        // SAFETY: the module has no such kernel, so this ends once it is loaded, and runs nothing.
        _ = unsafe { stream.launch(ptx, "hybla_nothing", [1; 3], [1; 3], 0, &[]) };
        Ok(())
    }
}
