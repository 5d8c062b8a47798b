//! Asks the system whether it would give this process more memory.

use hybla_tile::Buffer;

/// Under a limit the answer is calculated, since a trial that only just succeeded would leave other
/// threads with nothing while it lasted.
pub(crate) fn has(bytes: usize) -> bool {
    match left_of_limits() {
        Some(left) => bytes as u64 <= left,
        None => Buffer::<u64>::mapped(bytes / size_of::<u64>()).is_some(),
    }
}

/// `None` if there are none, or the use is unknown. It allocates nothing.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library does not tell the limits")]
fn left_of_limits() -> Option<u64> {
    use std::io::Read;

    // With each, the field of `statm` that counts against it.
    let limits = [(libc::RLIMIT_AS, 0), (libc::RLIMIT_DATA, 5)].map(|(resource, field)| {
        let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: it is a valid place for the limit.
        let is_known = unsafe { libc::getrlimit64(resource, &mut limit) } == 0;
        (is_known && limit.rlim_cur != u64::MAX).then_some((limit.rlim_cur, field))
    });
    limits.iter().flatten().next()?;

    let mut text = [0; 256];
    let len = std::fs::File::open("/proc/self/statm").ok()?.read(&mut text).ok()?;
    let fields = str::from_utf8(&text[..len]).ok()?.split_whitespace();
    // SAFETY: it only reads a constant of the system.
    let page = u64::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).ok()?;
    limits.into_iter().flatten().try_fold(u64::MAX, |least, (limit, field)| {
        let pages: u64 = fields.clone().nth(field)?.parse().ok()?;
        Some(least.min(limit.saturating_sub(pages * page)))
    })
}

#[cfg(not(target_os = "linux"))]
fn left_of_limits() -> Option<u64> {
    None
}
