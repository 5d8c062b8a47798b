//! A shared device, and the proof that its context is current on this thread.

use std::sync::{Arc, OnceLock};

use hybla_tile::{DeviceError, HeldExceptions};

use crate::fork::PerProcess;
use crate::{Device, DeviceInfo, Result};

/// A device that any thread can use after [`push`](Self::push).
pub struct Context {
    /// The child of a fork has no use of it, and must not release it.
    device: PerProcess<Box<dyn Device>>,
    fault: OnceLock<DeviceError>,
}

impl Context {
    /// Wraps a backend. No context exists until the first push.
    pub fn new(device: impl Device + 'static) -> Arc<Self> {
        Arc::new(Self { device: PerProcess::new(Box::new(device)), fault: OnceLock::new() })
    }

    /// The device's description.
    pub fn info(&self) -> &DeviceInfo {
        self.device.first().info()
    }

    /// Whether it was made before a fork, and so is another process's.
    pub fn is_inherited(&self) -> bool {
        self.device.is_inherited()
    }

    /// Makes the context current until the guard is dropped.
    pub fn push(self: &Arc<Self>) -> Result<Guard<'_>> {
        if self.is_inherited() {
            let cause = "it stayed with the parent of this forked process".into();
            return Err(DeviceError::Failed { operation: "binding the context", cause });
        }
        let _exceptions = HeldExceptions::new();
        self.device.first().push_context()?;
        Ok(Guard { context: self, _exceptions })
    }

    /// The first failure that made the device unfit for more work.
    pub fn fault(&self) -> Option<&DeviceError> {
        self.fault.get()
    }

    /// Takes the device out of service. Later failures usually echo the first, which is kept.
    pub fn record_fault(&self, error: DeviceError) -> &DeviceError {
        self.fault.get_or_init(|| error)
    }

    /// For outcomes that have no caller to go to, such as those in `Drop`.
    pub fn record_if_failed(&self, outcome: Result) {
        if let Err(error) = outcome {
            self.record_fault(error);
        }
    }
}

/// Keeps a context current on this thread, and restores the previous one when dropped.
///
/// It cannot move to a thread on which the context is not current:
///
/// ```compile_fail,E0277
/// use hybla_device::{Context, emulated::EmulatedDevice};
/// let context = Context::new(EmulatedDevice::new(0, Default::default()));
/// let guard = context.push().unwrap();
/// std::thread::scope(|scope| { scope.spawn(move || drop(guard)); });
/// ```
///
/// Kernels, and the cuBLAS handle in them, cannot outlive it:
///
/// ```compile_fail,E0505
/// use hybla_device::{Context, Role, Stream, emulated::EmulatedDevice};
/// let context = Context::new(EmulatedDevice::new(0, Default::default()));
/// let guard = context.push().unwrap();
/// let stream = Stream::new(&guard, Role::Bulk).unwrap();
/// let kernels = stream.kernels(&guard).unwrap();
/// drop(guard);
/// drop(kernels);
/// ```
pub struct Guard<'c> {
    context: &'c Arc<Context>,
    /// Those that the driver and cuBLAS raise. It also ties the guard to its thread.
    _exceptions: HeldExceptions,
}

impl<'c> Guard<'c> {
    /// The context that it keeps current.
    pub fn context(&self) -> &'c Arc<Context> {
        self.context
    }

    /// Asks the backend itself whether the context is the current one.
    pub fn verify_current(&self) -> Result {
        if self.device().is_current()? {
            return Ok(());
        }
        let cause = "another context is current on this thread".into();
        Err(DeviceError::Failed { operation: "binding the context", cause })
    }

    /// See [`Device::free_memory`].
    pub fn free_memory(&self) -> Result<usize> {
        self.device().free_memory(self)
    }

    pub(crate) fn device(&self) -> &'c dyn Device {
        &**self.context.device.first()
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.context.record_if_failed(self.device().pop_context());
    }
}
