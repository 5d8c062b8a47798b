//! Whatever context the caller had current is current again after every call and every drop.

use std::ffi::{c_int, c_uint};

use hybla_device::Context;
use hybla_device::emulated::{self, EmulatedDevice, Emulation};
use libloading::{Library, Symbol};

use crate::gemm::Product;
use crate::harness::{Backend, Layout, Rig};
use crate::{lu, solve};

// Under a tight cap the calling thread both allocates and frees device memory.
on_backends!(its_own: emulated_tight; gpu_tight);
on_backends!(none_at_all: emulated_tight; gpu_tight);

fn its_own(backend: Backend) {
    if backend.is_gpu() {
        let driver = Driver::load();
        let own = driver.create_context();
        assert_stays_current(&backend, own, &|| driver.current_context());
        driver.destroy_context(own);
    } else {
        let context = Context::new(EmulatedDevice::new(0, Emulation::default()));
        let _guard = context.push().unwrap();
        let own = emulated::current_context();
        assert_ne!(own, 0);
        assert_stays_current(&backend, own, &emulated::current_context);
    }
}

fn none_at_all(backend: Backend) {
    if backend.is_gpu() {
        let driver = Driver::load();
        assert_stays_current(&backend, 0, &|| driver.current_context());
    } else {
        assert_stays_current(&backend, 0, &emulated::current_context);
    }
}

fn assert_stays_current(backend: &Backend, context: usize, current: &dyn Fn() -> usize) {
    let after = |step: &str| assert_eq!(current(), context, "after {step}");
    let rig = Rig::unshared::<f64>(backend);
    after("build");
    rig.warm_up().unwrap();
    after("warm_up");
    Product::new([70, 53, 100], [Layout::RowMajor; 3]).check::<f64>(&rig);
    after("gemm");
    lu::check_in_place::<f64>(&rig, (99, 99), Layout::ColumnMajor, 1);
    after("lu_factor");
    solve::check_in_place::<f64>(&rig, (50, 3), Layout::ORDERS, 1);
    after("solve");
    rig.lu_factor(&hybla::ndarray::Array2::<f64>::zeros((20, 20))).unwrap_err();
    after("an error");
    drop(rig);
    after("drop");
}

/// The CUDA driver, as a program that knows nothing of Hybla would call it. Contexts are addresses.
struct Driver(Library);

impl Driver {
    fn load() -> Self {
        let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        // SAFETY: the driver's initialisers have no preconditions.
        let driver = Self(unsafe { Library::new(name) }.expect("no CUDA driver"));
        // SAFETY: this is the function's signature.
        let status = unsafe { driver.function::<extern "C" fn(c_uint) -> c_int>("cuInit")(0) };
        assert_eq!(status, 0, "cuInit");
        driver
    }

    /// It becomes current.
    fn create_context(&self) -> usize {
        type Get = extern "C" fn(&mut c_int, c_int) -> c_int;
        type Create = extern "C" fn(&mut usize, c_uint, c_int) -> c_int;
        let (mut device, mut context) = (0, 0);
        // SAFETY: these are the functions' signatures.
        unsafe {
            assert_eq!(self.function::<Get>("cuDeviceGet")(&mut device, 0), 0);
            assert_eq!(self.function::<Create>("cuCtxCreate_v2")(&mut context, 0, device), 0);
        }
        context
    }

    fn current_context(&self) -> usize {
        type Get = extern "C" fn(&mut usize) -> c_int;
        let mut context = 0;
        // SAFETY: this is the function's signature.
        assert_eq!(unsafe { self.function::<Get>("cuCtxGetCurrent")(&mut context) }, 0);
        context
    }

    fn destroy_context(&self, context: usize) {
        type Destroy = extern "C" fn(usize) -> c_int;
        // SAFETY: this is the function's signature, and the context is not used again.
        assert_eq!(unsafe { self.function::<Destroy>("cuCtxDestroy_v2")(context) }, 0);
    }

    /// # Safety
    ///
    /// `F` must be the function's type.
    unsafe fn function<F>(&self, name: &str) -> Symbol<'_, F> {
        // SAFETY: the caller's promise.
        unsafe { self.0.get(name) }.unwrap()
    }
}
