//! Other libraries, which are loaded at run time and called through their C interfaces.

use libloading::Library;

use crate::Outcome;

/// Calls a C function by name. Each argument is written with its type, which gives the signature.
macro_rules! call {
    ($library:expr, $name:tt($($argument:expr => $type:ty),* $(,)?) -> $output:ty) => {
        $library.get::<unsafe extern "C" fn($($type),*) -> $output>($name).map(|function| function($($argument),*))
    };
}

/// As `call!`, but returns the seconds that the function took, without those of finding it.
macro_rules! timed_call {
    ($library:expr, $name:tt($($argument:expr => $type:ty),* $(,)?)) => {
        $library.get::<unsafe extern "C" fn($($type),*)>($name).map(|function| {
            let start = std::time::Instant::now();
            function($($argument),*);
            start.elapsed().as_secs_f64()
        })
    };
}

/// As `call!`, for NVIDIA's functions, which return zero on success.
macro_rules! checked {
    ($library:expr, $name:tt $arguments:tt) => {
        match call!($library, $name $arguments -> i32) {
            Ok(0) => crate::Outcome::Ok(()),
            Ok(status) => Err(format!("{} failed with status {status}", $name).into()),
            Err(error) => Err(format!("{}: {error}", $name).into()),
        }
    };
}

/// Opaque handles, and device addresses.
pub type Handle = usize;

/// The first of `files` that loads. It is never unloaded, since it may have started threads.
pub fn open(files: &[&str]) -> Outcome<&'static Library> {
    // SAFETY: these libraries may be loaded at any time.
    let found = files.iter().find_map(|file| unsafe { Library::new(*file) }.ok());
    Ok(Box::leak(Box::new(found.ok_or_else(|| format!("{} could not be loaded", files[0]))?)))
}
