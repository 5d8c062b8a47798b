//! LAPACK's `syevd`, `heevd` and `gesdd`, with the workspaces that the library asks for.

use std::cell::RefCell;

use hybla_check::Precision;
use hybla_check::dense::{Raw, Spectrum};
use libloading::Library;

use super::require_success;
use crate::Outcome;
use crate::peers::letter;

/// The routines that give this, without their letter. Either of two may be the faster.
pub fn routines(spectrum: Spectrum, precision: Precision) -> &'static [&'static str] {
    let is_complex = precision.element().is_complex();
    let eigen = if is_complex { &["heevd", "heevd_2stage"] } else { &["syevd", "syevd_2stage"] };
    match spectrum {
        Spectrum::Eigenvalues => eigen,
        Spectrum::Eigenpairs => &eigen[..1],
        Spectrum::SingularValues | Spectrum::Svd => &["gesdd"],
    }
}

/// Gives a function that calls the routine on a problem like this, and returns its seconds.
pub fn prepare(
    library: &'static Library,
    routine: &str,
    spectrum: Spectrum,
    like: Raw,
) -> Outcome<impl Fn(Raw) -> Outcome<f64> + use<>> {
    let name = format!("{}{routine}_", letter(like.precision));
    let ([m, n], element) = (like.c.shape.map(|side| side as usize), like.precision.element());
    let mut asked = [(); 3].map(|()| Work { words: vec![0], entries: -1 });
    call(library, &name, spectrum, like, &mut asked)?;

    let real = |work: &Work| match element.is_single_precision() {
        // A large count may have been rounded down.
        true => f32::from_bits(work.words[0] as u32).next_up() as usize,
        false => f64::from_bits(work.words[0] as u64) as usize,
    };
    let (short, long) = (m.min(n), m.max(n));
    // `gesdd` tells only the first size, and its manual gives the others.
    let [reals, integers] = match spectrum {
        _ if spectrum.is_hermitian() => [real(&asked[1]), asked[2].words[0] as u32 as usize],
        _ if !element.is_complex() => [0, 8 * short],
        Spectrum::Svd => [short * (5 * short + 7).max(2 * (long + short) + 1), 8 * short],
        _ => [7 * short, 8 * short],
    };
    let work = RefCell::new([
        Work::new(real(&asked[0]), element.bytes())?,
        Work::new(reals, size_of::<f64>())?,
        Work::new(integers, size_of::<i32>())?,
    ]);
    Ok(move |raw: Raw| call(library, &name, spectrum, raw, &mut work.borrow_mut()))
}

/// One of `work`, `rwork` and `iwork`. With −1 entries it asks for its size.
struct Work {
    words: Vec<u128>,
    entries: i32,
}

impl Work {
    /// It is not zero, so that its pages exist.
    fn new(entries: usize, entry_bytes: usize) -> Outcome<Self> {
        let words = entries * entry_bytes / size_of::<u128>() + 1;
        let entries = entries.try_into().map_err(|_| "its workspace is too long for 32 bits")?;
        Ok(Self { words: vec![1; words], entries })
    }
}

fn call(
    library: &Library,
    name: &str,
    spectrum: Spectrum,
    Raw { precision, c, byproducts, .. }: Raw,
    work: &mut [Work; 3],
) -> Outcome<f64> {
    let ([m, n], mut info) = (&c.shape, 0);
    let [a, values, u, vt] =
        [c.bytes, byproducts.values, byproducts.u, byproducts.vt].map(<[u8]>::as_mut_ptr);
    let [(work, lwork), (rwork, lrwork), (iwork, liwork)] =
        work.each_mut().map(|work| (work.words.as_mut_ptr(), &work.entries));
    let job = match spectrum {
        Spectrum::Eigenpairs => &b'V',
        Spectrum::Svd => &b'S',
        Spectrum::Eigenvalues | Spectrum::SingularValues => &b'N',
    };
    // SAFETY: LAPACK's signatures, with room for the results that the job asks for.
    let seconds = unsafe {
        match (spectrum.is_hermitian(), precision.element().is_complex()) {
            (true, false) => timed_call!(library, name(
                job => &u8, &b'L' => &u8, n => &i32, a => *mut u8, n => &i32, values => *mut u8,
                work => *mut u128, lwork => &i32, iwork => *mut u128, liwork => &i32,
                &mut info => &mut i32, 1 => usize, 1 => usize,
            )),
            (true, true) => timed_call!(library, name(
                job => &u8, &b'L' => &u8, n => &i32, a => *mut u8, n => &i32, values => *mut u8,
                work => *mut u128, lwork => &i32, rwork => *mut u128, lrwork => &i32,
                iwork => *mut u128, liwork => &i32, &mut info => &mut i32, 1 => usize, 1 => usize,
            )),
            (false, false) => timed_call!(library, name(
                job => &u8, m => &i32, n => &i32, a => *mut u8, m => &i32, values => *mut u8,
                u => *mut u8, m => &i32, vt => *mut u8, m.min(n) => &i32, work => *mut u128, lwork => &i32,
                iwork => *mut u128, &mut info => &mut i32, 1 => usize,
            )),
            (false, true) => timed_call!(library, name(
                job => &u8, m => &i32, n => &i32, a => *mut u8, m => &i32, values => *mut u8,
                u => *mut u8, m => &i32, vt => *mut u8, m.min(n) => &i32, work => *mut u128, lwork => &i32,
                rwork => *mut u128, iwork => *mut u128, &mut info => &mut i32, 1 => usize,
            )),
        }
    }
    .map_err(|_| format!("the library has no {name}"))?;
    require_success(name, info).map(|()| seconds)
}
