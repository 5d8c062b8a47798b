//! Turns CUDA's status codes into Hybla's errors.

use cudarc::cublas::sys::cublasStatus_t;
use cudarc::driver::sys::CUresult;
use hybla_tile::DeviceError;

use crate::Result;

pub(super) trait Status {
    fn check(self, operation: &'static str) -> Result;
}

impl Status for CUresult {
    fn check(self, operation: &'static str) -> Result {
        match self {
            Self::CUDA_SUCCESS => Ok(()),
            Self::CUDA_ERROR_OUT_OF_MEMORY => Err(DeviceError::OutOfMemory { operation }),
            _ => Err(DeviceError::Failed { operation, cause: format!("{self:?}") }),
        }
    }
}

impl Status for cublasStatus_t {
    fn check(self, operation: &'static str) -> Result {
        match self {
            Self::CUBLAS_STATUS_SUCCESS => Ok(()),
            _ => Err(DeviceError::Failed { operation, cause: format!("{self:?}") }),
        }
    }
}

/// cuBLAS and our kernels count rows and columns in 32 bits. The runtime keeps larger tiles away.
pub(super) fn narrow(size: usize) -> Result<i32> {
    i32::try_from(size).map_err(|_| DeviceError::Failed {
        operation: "launching a kernel",
        cause: format!("{size} does not fit in 32 bits"),
    })
}
