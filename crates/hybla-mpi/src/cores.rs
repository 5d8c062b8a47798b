//! The cores that a thread may run on.

/// As many as the C library's set has room for.
pub(crate) const MOST_CORES: usize = 1024;

/// One flag for each core, in a form that MPI can send.
#[derive(Clone, Copy)]
pub(crate) struct Cores(pub(crate) [u8; MOST_CORES]);

impl Cores {
    pub(crate) fn of_this_thread() -> Self {
        system::get(0)
            .unwrap_or_else(|| Self(std::array::from_fn(|core| u8::from(core < usable()))))
    }

    pub(crate) fn of_launcher() -> Option<Self> {
        system::of_parent()
    }

    /// Threads that `body` starts inherit these cores. This one gets its own back afterwards.
    pub(crate) fn lend<R>(cores: Option<&Self>, body: impl FnOnce() -> R) -> R {
        let Some(cores) = cores else { return body() };
        let own = Self::of_this_thread();
        system::set(cores);
        let value = body();
        system::set(&own);
        value
    }
}

/// How many this thread can keep busy, which under a quota is fewer than it may run on.
pub(crate) fn usable() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[cfg(target_os = "linux")]
mod system {
    use super::{Cores, MOST_CORES};

    pub(super) fn get(process: libc::pid_t) -> Option<Cores> {
        // SAFETY: zeros are an empty set, which the call fills, and each core lies inside it.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            let is_known = libc::sched_getaffinity(process, size_of_val(&set), &mut set) == 0;
            is_known
                .then(|| Cores(std::array::from_fn(|core| u8::from(libc::CPU_ISSET(core, &set)))))
        }
    }

    pub(super) fn of_parent() -> Option<Cores> {
        get(std::os::unix::process::parent_id() as libc::pid_t)
    }

    /// A refusal only costs speed.
    pub(super) fn set(cores: &Cores) {
        // SAFETY: as in `get`.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            (0..MOST_CORES)
                .filter(|&core| cores.0[core] == 1)
                .for_each(|core| libc::CPU_SET(core, &mut set));
            libc::sched_setaffinity(0, size_of_val(&set), &set);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::Cores;

    pub(super) fn get(_process: i32) -> Option<Cores> {
        None
    }

    pub(super) fn of_parent() -> Option<Cores> {
        None
    }

    pub(super) fn set(_cores: &Cores) {}
}
