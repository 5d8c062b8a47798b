//! A test's handle on an emulated device, which plants faults and counts what is allocated.

use crate::Resource;
use crate::sync::Mutex;

/// How a call of the device fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The context is lost: queued work is dropped, and every later call fails too.
    Loss,
    /// That call alone fails, and queued work goes on.
    Glitch,
    /// That call alone fails, for lack of memory.
    Shortage,
}

impl Fault {
    /// All kinds.
    pub const ALL: [Self; 3] = [Self::Loss, Self::Glitch, Self::Shortage];
}

/// What a device has been asked to create and not yet to destroy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// Device memory.
    pub device_bytes: usize,
    /// Page-locked host memory, allocated or registered.
    pub pinned_bytes: usize,
    /// Streams and events.
    pub handles: usize,
}

/// It serves one device, and may outlive it.
#[derive(Debug, Default)]
pub struct Monitor(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    /// With the calls that are left before it.
    planted: Option<(Fault, usize)>,
    struck: Option<Fault>,
    census: Census,
}

impl Monitor {
    /// Lets this many more calls succeed, and fails the next.
    pub fn plant(&self, fault: Fault, after_calls: usize) {
        self.0.lock().planted = Some((fault, after_calls));
    }

    /// How many more calls succeed before the planted fault.
    pub fn calls_left(&self) -> Option<usize> {
        self.0.lock().planted.map(|(_, left)| left)
    }

    /// Takes back a fault that has not struck, and returns whether one has.
    pub fn defuse(&self) -> bool {
        let mut state = self.0.lock();
        state.planted = None;
        state.struck.is_some()
    }

    /// What the device holds now.
    pub fn census(&self) -> Census {
        self.0.lock().census
    }

    /// Counts a call, and gives the fault that it meets.
    pub(super) fn meet_call(&self) -> Option<Fault> {
        let mut state = self.0.lock();
        if state.struck == Some(Fault::Loss) {
            return state.struck;
        }
        let (fault, left) = state.planted.take()?;
        match left.checked_sub(1) {
            Some(left) => state.planted = Some((fault, left)),
            None => state.struck = Some(fault),
        }
        (left == 0).then_some(fault)
    }

    pub(super) fn uncount_call(&self) {
        self.0.lock().planted.iter_mut().for_each(|(_, left)| *left += 1);
    }

    pub(super) fn count(&self, resource: Resource, change: fn(usize, usize) -> usize) {
        let census = &mut self.0.lock().census;
        let (total, amount) = match resource {
            Resource::Memory(bytes) => (&mut census.device_bytes, bytes),
            Resource::Pinned(bytes) | Resource::Registered { bytes, .. } => {
                (&mut census.pinned_bytes, bytes)
            }
            Resource::Stream(_) | Resource::Event { .. } => (&mut census.handles, 1),
        };
        *total = change(*total, amount);
    }
}
