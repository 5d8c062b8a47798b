//! The places in a loaded object where the loader has put the addresses of other objects' symbols.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, Ordering};

use plt_rs::{DynamicLibrary, ProgramHeader};

/// One such place: an entry for calls, or a pointer in the object's data, as f2py keeps them.
pub struct Slot {
    pointer: &'static AtomicPtr<()>,
    /// Whether the loader has made its page read-only.
    is_protected: bool,
}

pub struct ImportTable(DynamicLibrary<'static>);

impl ImportTable {
    /// That of the object which the loader knows by this path.
    ///
    /// # Safety
    ///
    /// The object must stay loaded for good.
    pub unsafe fn of(path: &str) -> Result<Self, String> {
        let objects = hybla_device::fork::apart_from_forks(plt_rs::collect_modules);
        let is_it = |name: &str| name == path || is_same_file(name, path);
        let object = objects.into_iter().find(|object| is_it(object.name()));
        let table = DynamicLibrary::initialize(object.ok_or("the loader does not list it")?);
        table.map(Self).map_err(|error| format!("its import table cannot be read: {error}"))
    }

    /// Each slot, with the name of its symbol.
    pub fn slots(&self) -> impl Iterator<Item = (Cow<'_, str>, Slot)> {
        let (object, names) = (self.0.library(), self.0.string_table());
        let relro = object.program_headers().find(|it| it.header_type() == libc::PT_GNU_RELRO);
        // The loader protects only the pages whose ends lie in that segment.
        let protected = relro.map(|it| self.span(&it));
        let protected = protected.map_or(0..0, |span| page_of(span.start)..page_of(span.end));
        let relocations = [self.0.plt_rela(), self.0.addend_relocs()].into_iter().flatten();
        relocations.flat_map(|table| table.entries()).filter_map(move |relocation| {
            let address = object.addr() + relocation.r_offset as usize;
            let is_plain = relocation.symbol_index() != 0
                && relocation.r_addend == 0
                && address.is_multiple_of(align_of::<usize>());
            let symbols = self.0.symbols().filter(|_| is_plain)?;
            let name = symbols.resolve_name(relocation.symbol_index() as usize, names)?;
            // SAFETY: it is aligned, and lies in an object that stays loaded.
            let pointer = unsafe { AtomicPtr::from_ptr(address as *mut *mut ()) };
            Some((name, Slot { pointer, is_protected: protected.contains(&address) }))
        })
    }

    /// Whether an address lies in the object itself, as that of a symbol does until it is bound.
    pub fn holds(&self, address: *mut ()) -> bool {
        self.0.library().load_headers().any(|it| self.span(&it).contains(&address.addr()))
    }

    fn span(&self, segment: &ProgramHeader) -> Range<usize> {
        let start = self.0.library().addr() + segment.virtual_addr();
        start..start + segment.memory_size()
    }
}

impl Slot {
    pub fn get(&self) -> *mut () {
        self.pointer.load(Ordering::Acquire)
    }

    /// Other threads may call through it meanwhile.
    ///
    /// # Safety
    ///
    /// `function` must do what the object expects, and no other slot may be set at the same time.
    pub unsafe fn set(&self, function: *mut ()) -> io::Result<()> {
        let page = page_of(self.pointer.as_ptr().addr());
        let protect = |access| {
            // SAFETY: the page holds only data, and stays readable.
            let is_done =
                !self.is_protected || unsafe { libc::mprotect(page as _, 1, access) } == 0;
            is_done.then_some(()).ok_or_else(io::Error::last_os_error)
        };
        protect(libc::PROT_READ | libc::PROT_WRITE)?;
        self.pointer.store(function, Ordering::Release);
        protect(libc::PROT_READ)
    }
}

/// The loader keeps the first path by which it reached a file.
fn is_same_file(one: &str, other: &str) -> bool {
    let real = |path| std::fs::canonicalize(path).ok();
    one.rsplit('/').next() == other.rsplit('/').next() && real(one) == real(other)
}

fn page_of(address: usize) -> usize {
    // SAFETY: it has no requirement.
    address - address % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize
}
