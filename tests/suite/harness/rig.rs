//! A runtime for one test, and what its reports must say.

use std::ops::Deref;

use hybla::{ExecutorKind, Report, Runtime};
use parking_lot::{Mutex, MutexGuard};

use super::{Backend, Number};

/// A runtime together with the settings it was built from.
pub struct Rig {
    pub backend: Backend,
    runtime: Runtime,
    _turn: Option<MutexGuard<'static, ()>>,
}

/// A GPU runtime is slow to start, so the tests share one for each backend.
struct Shared {
    backend: Backend,
    capped_entry_bytes: Option<usize>,
    runtime: Runtime,
    /// Tests take turns under a cap, since one would push another's tasks onto the CPU.
    turn: Mutex<()>,
}

impl Rig {
    /// Prints its settings, which a failed test then shows.
    pub fn new<T: Number>(backend: &Backend) -> Self {
        println!("{} on {backend:?}", std::any::type_name::<T>());
        if !backend.is_gpu() {
            return Self::unshared::<T>(backend);
        }
        let shared = shared(backend, size_of::<T>());
        let turn = backend.device_entries.map(|_| shared.turn.lock());
        Self { backend: backend.clone(), runtime: shared.runtime.clone(), _turn: turn }
    }

    /// For tests of how a runtime starts and stops.
    pub fn unshared<T: Number>(backend: &Backend) -> Self {
        let runtime = backend.builder(size_of::<T>()).build().unwrap();
        Self { backend: backend.clone(), runtime, _turn: None }
    }

    /// Checks that the work ran where the settings demand, so that no test of a device passes on
    /// the CPU. `tile_rows` is the height of the routine's tiles if they are block columns, else 0.
    #[track_caller]
    pub fn assert_placement(&self, report: &Report, tile_rows: usize) {
        let (cpu, devices) = report.executors().split_first().unwrap();
        let kind = if self.backend.is_gpu() { ExecutorKind::Gpu } else { ExecutorKind::Emulated };
        assert_eq!(cpu.kind, ExecutorKind::Cpu);
        assert!(devices.iter().all(|device| device.kind == kind), "{report}");
        assert_eq!(report.fallback(), None);

        let tasks: u64 = report.executors().iter().map(|executor| executor.tasks).sum();
        let on_devices: f64 = devices.iter().map(|device| device.flops).sum();
        match self.backend.share {
            _ if self.backend.device_count() == 0 => assert!(devices.is_empty(), "{report}"),
            Some(0.0) => assert_eq!(on_devices, 0.0, "{report}"),
            _ if !self.every_task_fits(tile_rows) => {}
            Some(1.0) => assert_eq!(cpu.flops, 0.0, "{report}"),
            Some(0.5) if tasks > 1 => assert!(cpu.flops > 0.0 && on_devices > 0.0, "{report}"),
            _ => {}
        }
    }

    /// Allows for two block columns or three square tiles, and for the rounding of their sizes.
    fn every_task_fits(&self, tile_rows: usize) -> bool {
        const ROUNDING_ENTRIES: usize = 256;
        match (self.backend.device_entries, self.backend.tile) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(cap), Some(tile)) => {
                tile_rows.max(2 * tile) * tile * 5 / 2 + ROUNDING_ENTRIES <= cap
            }
        }
    }
}

impl Deref for Rig {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

fn shared(backend: &Backend, entry_bytes: usize) -> &'static Shared {
    static ALL: Mutex<Vec<&Shared>> = Mutex::new(Vec::new());
    let capped_entry_bytes = backend.device_entries.map(|_| entry_bytes);
    let mut all = ALL.lock();
    let known = all.iter().copied().find(|shared| {
        shared.backend == *backend && shared.capped_entry_bytes == capped_entry_bytes
    });
    known.unwrap_or_else(|| {
        let runtime = backend.builder(entry_bytes).build().unwrap();
        let shared =
            Shared { backend: backend.clone(), capped_entry_bytes, runtime, turn: Mutex::new(()) };
        all.push(Box::leak(Box::new(shared)));
        all[all.len() - 1]
    })
}
