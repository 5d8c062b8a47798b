//! The driver, cuBLAS and each GPU, whatever the settings say about using them.

use hybla::{Devices, Error};
use hybla_device::Device;
use hybla_device::cuda::{self, CudaDevice, Unavailable};

use super::{finding, variables};
use crate::failure::Result;
use crate::memory::gibibytes;

const ADVICE_FOR_A_FAILED_START: &str = "Check with nvidia-smi that the GPU is healthy, is not \
    held exclusively and has free memory, and that the driver is as new as cuBLAS.";

pub fn describe() -> Result {
    match cuda::installation() {
        Ok(found) => {
            finding("driver", format_args!("supports CUDA {}", found.driver_version))?;
            finding("cuBLAS", format_args!("version {}", found.cublas_version))?;
            (0..found.device_count).try_for_each(describe_gpu)
        }
        Err(
            cause @ (Unavailable::NoCublas(_)
            | Unavailable::OldCublas(_)
            | Unavailable::NewCublas { .. }),
        ) => {
            finding("driver", "works, and shows a GPU")?;
            problem("cuBLAS", &cause)
        }
        Err(cause) => {
            problem("driver", &cause)?;
            finding("cuBLAS", "not looked for, since it needs a driver with a GPU")
        }
    }
}

fn describe_gpu(ordinal: usize) -> Result {
    let label = format!("cuda:{ordinal}");
    let info = match CudaDevice::open(ordinal, None) {
        Ok(device) => device.info().clone(),
        Err(cause) => return problem(&label, &cause),
    };
    let gpu = format!("{}, {}", info.model, gibibytes(info.memory as f64));
    let alone = variables::without_environment().devices(Devices::CudaOrdinals(vec![ordinal]));
    let cause = match alone.build().and_then(|runtime| runtime.warm_up()) {
        Ok(_) => {
            return finding(&label, format_args!("{gpu}; starts and passes its self-test"));
        }
        Err(Error::DeviceUnavailable { cause, .. }) => cause,
        Err(error) => return Err(error.into()),
    };
    finding(&label, format_args!("{gpu}; {cause}"))?;
    finding("what to do", ADVICE_FOR_A_FAILED_START)
}

fn problem(subject: &str, cause: &Unavailable) -> Result {
    finding(subject, cause)?;
    finding("what to do", cause.advice())
}
