//! The CUDA driver, as a program that knows nothing of Hybla would call it.

use std::ffi::{CStr, c_char, c_int, c_uint};

use libloading::{Library, Symbol};

const TRAP: &CStr =
    c".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry fail() { trap; }\n";

/// Contexts and other handles are addresses.
pub struct Driver(Library);

impl Driver {
    pub fn load() -> Self {
        let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        // SAFETY: the driver's initialisers have no preconditions.
        let driver = Self(unsafe { Library::new(name) }.expect("no CUDA driver"));
        // SAFETY: this is the function's signature.
        let status = unsafe { driver.function::<extern "C" fn(c_uint) -> c_int>("cuInit")(0) };
        assert_eq!(status, 0, "cuInit");
        driver
    }

    /// It becomes current.
    pub fn create_context(&self) -> usize {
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

    pub fn current_context(&self) -> usize {
        type Get = extern "C" fn(&mut usize) -> c_int;
        let mut context = 0;
        // SAFETY: this is the function's signature.
        assert_eq!(unsafe { self.function::<Get>("cuCtxGetCurrent")(&mut context) }, 0);
        context
    }

    pub fn destroy_context(&self, context: usize) {
        type Destroy = extern "C" fn(usize) -> c_int;
        // SAFETY: this is the function's signature, and the context is not used again.
        assert_eq!(unsafe { self.function::<Destroy>("cuCtxDestroy_v2")(context) }, 0);
    }

    /// Allocates all but about `left_free` bytes of the first GPU, for the rest of the process.
    #[allow(dead_code, reason = "only the program `crowded` may do that")]
    pub fn take_memory(self, left_free: usize) {
        type Ask = extern "C" fn(&mut usize, &mut usize) -> c_int;
        type Allocate = extern "C" fn(&mut u64, usize) -> c_int;
        self.enter_primary_context();
        // SAFETY: these are the functions' signatures.
        let (ask, allocate) = unsafe {
            (*self.function::<Ask>("cuMemGetInfo_v2"), *self.function::<Allocate>("cuMemAlloc_v2"))
        };
        let free = || {
            let mut free = 0;
            assert_eq!(ask(&mut free, &mut 0), 0);
            free
        };
        for piece in (21..=30).rev().map(|power| 1 << power) {
            while free() >= left_free + piece && allocate(&mut 0, piece) == 0 {}
        }
        assert!(free() <= left_free + (64 << 20), "{} bytes are still free", free());
        // Unloading the driver might give the memory back.
        std::mem::forget(self);
    }

    /// Gets ready, calls `wait`, and then runs a kernel that traps in the primary context.
    pub fn trap_after(&self, wait: impl FnOnce()) {
        type Load = extern "C" fn(&mut usize, *const c_char) -> c_int;
        type Find = extern "C" fn(&mut usize, usize, *const c_char) -> c_int;
        type Create = extern "C" fn(&mut usize, c_uint, c_int) -> c_int;
        type U = c_uint;
        type Launch = extern "C" fn(usize, U, U, U, U, U, U, U, usize, usize, usize) -> c_int;
        type Wait = extern "C" fn(usize) -> c_int;
        const NON_BLOCKING: c_uint = 1;
        /// The driver makes it the highest that there is.
        const PRIORITY: c_int = -100;
        self.enter_primary_context();
        let (mut module, mut kernel, mut stream) = (0, 0, 0);
        // SAFETY: these are the functions' signatures, and the kernel takes no argument.
        unsafe {
            assert_eq!(self.function::<Load>("cuModuleLoadData")(&mut module, TRAP.as_ptr()), 0);
            let find = self.function::<Find>("cuModuleGetFunction");
            assert_eq!(find(&mut kernel, module, c"fail".as_ptr()), 0);
            let create = self.function::<Create>("cuStreamCreateWithPriority");
            assert_eq!(create(&mut stream, NON_BLOCKING, PRIORITY), 0);
            wait();
            let launch = self.function::<Launch>("cuLaunchKernel");
            assert_eq!(launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0), 0);
            assert_ne!(self.function::<Wait>("cuStreamSynchronize")(stream), 0);
        }
    }

    /// Captures a graph in the default mode while `work` runs.
    pub fn capture_survives(&self, work: impl FnOnce()) -> bool {
        type Create = extern "C" fn(&mut usize, c_uint) -> c_int;
        type Begin = extern "C" fn(usize, c_uint) -> c_int;
        type Exchange = extern "C" fn(&mut c_uint) -> c_int;
        type End = extern "C" fn(usize, &mut usize) -> c_int;
        const NON_BLOCKING: c_uint = 1;
        const GLOBAL_MODE: c_uint = 0;
        self.enter_primary_context();
        let (mut stream, mut mode, mut graph) = (0, GLOBAL_MODE, 0);
        // SAFETY: these are the functions' signatures.
        unsafe {
            assert_eq!(self.function::<Create>("cuStreamCreate")(&mut stream, NON_BLOCKING), 0);
            assert_eq!(self.function::<Begin>("cuStreamBeginCapture_v2")(stream, GLOBAL_MODE), 0);
            work();
            assert_eq!(
                self.function::<Exchange>("cuThreadExchangeStreamCaptureMode")(&mut mode),
                0
            );
            assert_eq!(mode, GLOBAL_MODE, "this thread's mode was not restored");
            self.function::<End>("cuStreamEndCapture")(stream, &mut graph) == 0 && graph != 0
        }
    }

    /// That of the first GPU, which is never released.
    fn enter_primary_context(&self) {
        type Retain = extern "C" fn(&mut usize, c_int) -> c_int;
        type Set = extern "C" fn(usize) -> c_int;
        let mut context = 0;
        // SAFETY: these are the functions' signatures.
        unsafe {
            assert_eq!(self.function::<Retain>("cuDevicePrimaryCtxRetain")(&mut context, 0), 0);
            assert_eq!(self.function::<Set>("cuCtxSetCurrent")(context), 0);
        }
    }

    /// # Safety
    ///
    /// `F` must be the function's type.
    unsafe fn function<F>(&self, name: &str) -> Symbol<'_, F> {
        // SAFETY: the caller's promise.
        unsafe { self.0.get(name) }.unwrap()
    }
}
