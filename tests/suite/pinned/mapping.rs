//! Square matrices on pages of their own, so that no other test's pin can overlap them.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;

use hybla::ndarray::{Array2, ArrayView2, ArrayViewMut2};

pub const N: usize = 45;
const BYTES: usize = N * N * size_of::<f64>();
const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;
const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

pub struct Mapping {
    start: *mut libc::c_void,
    is_writable: bool,
}

impl Mapping {
    pub fn anonymous(values: &Array2<f64>) -> Self {
        let mut mapping = Self::new(true, ANONYMOUS, -1);
        mapping.view_mut().assign(values);
        mapping
    }

    /// Returns the file too, which has no name.
    pub fn of_a_file(values: &Array2<f64>, is_writable: bool) -> (Self, File) {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes_of(values)).unwrap();
        (Self::new(is_writable, libc::MAP_SHARED, file.as_raw_fd()), file)
    }

    fn new(is_writable: bool, flags: i32, descriptor: i32) -> Self {
        let access = if is_writable { READ_WRITE } else { libc::PROT_READ };
        // SAFETY: a mapping at an address that the system chooses overlaps nothing.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), BYTES, access, flags, descriptor, 0) };
        assert_ne!(start, libc::MAP_FAILED, "{}", std::io::Error::last_os_error());
        Self { start, is_writable }
    }

    /// Puts new pages at the same addresses, as freeing and allocating again may.
    pub fn replace_pages(&mut self) {
        // SAFETY: the addresses are ours, and no view of them exists.
        let start = unsafe {
            libc::mmap(self.start, BYTES, READ_WRITE, ANONYMOUS | libc::MAP_FIXED, -1, 0)
        };
        assert_eq!(start, self.start);
    }

    pub fn view(&self) -> ArrayView2<'_, f64> {
        // SAFETY: the mapping is aligned, initialised and borrowed for as long as the view.
        unsafe { ArrayView2::from_shape_ptr((N, N), self.start.cast()) }
    }

    pub fn view_mut(&mut self) -> ArrayViewMut2<'_, f64> {
        assert!(self.is_writable);
        // SAFETY: as in `view`, and the borrow is exclusive.
        unsafe { ArrayViewMut2::from_shape_ptr((N, N), self.start.cast()) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: no view outlives the mapping.
        unsafe { libc::munmap(self.start, BYTES) };
    }
}

pub fn bytes_of(values: &Array2<f64>) -> Vec<u8> {
    values.iter().flat_map(|entry| entry.to_ne_bytes()).collect()
}
