//! A resident matrix for the length of one call.

use std::sync::Arc;

use hybla_tile::Block;

use super::coverage::{Area, Copies};
use super::matrix::{Resident, SharedMatrix};
use super::state::{Mirror, Residency};
use crate::error::Error;
use crate::executors::{DeviceState, Fit, LARGEST_DEVICE_DIMENSION};

/// The part of a device's memory that one call's mirrors may take. The rest is for its other tiles.
const MIRROR_FRACTION: f64 = 0.75;
/// A matrix is made resident to be used again, so its upload is spread over this many calls.
const EXPECTED_CALLS: usize = 4;

/// What a call does with a resident matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// Reads it.
    Read,
    /// Writes it, and leaves the results where they were computed.
    Write,
    /// Writes it, and also sends the results home.
    WriteThrough,
}

/// A resident operand of a call.
pub type ResidentUse<'r> = (&'r Resident, Intent);

/// Keeps the mirror in place. If a call that writes the matrix does not complete, it is lost.
pub(crate) struct Attachment {
    shared: Arc<SharedMatrix>,
    pub(crate) intent: Intent,
    /// The mirror's device and address, unless this call works on the host's copy alone.
    mirror: Option<(usize, usize)>,
    /// How many calls an upload is likely to serve.
    pub(crate) reuse: usize,
    failure: Option<String>,
}

impl Attachment {
    /// Puts as many of the matrices as fit on one of `devices`, and brings the others home.
    pub(crate) fn all(
        uses: &[ResidentUse],
        devices: &[&Arc<DeviceState>],
    ) -> Result<Vec<Self>, Error> {
        if uses.is_empty() {
            return Ok(Vec::new());
        }
        let mut located: Vec<(Option<usize>, &ResidentUse)> = Vec::new();
        for resident_use @ (resident, _) in uses {
            if located.iter().all(|(_, (other, _))| !Arc::ptr_eq(&other.0, &resident.0)) {
                let state = resident.0.lock()?;
                let index = devices.iter().position(|device| state.has_mirror_in(&device.memory));
                located.push((index, resident_use));
            }
        }
        // Mirrors that exist are secured first, so that making room for the others spares them.
        located.sort_by_key(|(index, _)| index.is_none());
        let preferred = located.first().and_then(|(index, _)| *index).unwrap_or(0);
        let mut room = devices
            .get(preferred)
            .map_or(0, |device| (device.memory.cap() as f64 * MIRROR_FRACTION) as usize);

        let mut attachments = Vec::new();
        for (index, (resident, intent)) in located {
            let (index, bytes) = (index.unwrap_or(preferred), resident.0.mirror_bytes());
            let fits = 0 < bytes && bytes <= room && resident.0.pitch() <= LARGEST_DEVICE_DIMENSION;
            let device = devices.get(index).filter(|_| fits);
            let attachment =
                Self::new(&resident.0, *intent, device.map(|&device| (index, device)))?;
            room -= attachment.mirrored_bytes();
            attachments.push(attachment);
        }
        for attachment in attachments.iter_mut().filter(|it| it.intent != Intent::Read) {
            attachment.failure = Some("a call that was writing it panicked".into());
        }
        Ok(attachments)
    }

    fn new(
        shared: &Arc<SharedMatrix>,
        intent: Intent,
        device: Option<(usize, &Arc<DeviceState>)>,
    ) -> Result<Self, Error> {
        assert!(!shared.is_borrowed || intent != Intent::Write, "it must be written through");
        let mut state = shared.lock()?;
        state.check_intact()?;
        let mirror = match device {
            Some((index, device)) => {
                place_mirror(shared, &mut state, device)?.map(|address| (index, address))
            }
            None => None,
        };
        match (mirror, intent) {
            (Some(_), _) => state.users += 1,
            (None, Intent::Read) => _ = shared.download(&mut state, &shared.everything())?,
            (None, _) => shared.give_up_mirror(&mut state)?,
        }
        state.calls += 1;
        let reuse = EXPECTED_CALLS.max(state.calls);
        Ok(Self { shared: Arc::clone(shared), intent, mirror, reuse, failure: None })
    }

    pub(crate) fn mirrored_bytes(&self) -> usize {
        self.mirror.map_or(0, |_| self.shared.mirror_bytes())
    }

    /// For a block inside a mirrored matrix: its area, the device, and its copy there.
    pub(crate) fn locate(&self, block: &Block) -> Option<(Area, usize, Block<'static>)> {
        let (index, address) = self.mirror.filter(|_| self.shared.contains(block))?;
        Some((self.shared.area_of(block), index, self.shared.in_mirror(block, address)))
    }

    /// Whether some of the area has exactly these copies.
    pub(crate) fn has_any(&self, area: &Area, copies: Copies) -> bool {
        self.shared.state.lock().coverage.find(area, copies).next().is_some()
    }

    /// Returns the bytes that it downloaded.
    pub(crate) fn fetch(&self, area: &Area) -> Result<usize, Error> {
        self.shared.download(&mut *self.shared.lock()?, area)
    }

    /// Records what finished operations did to an area.
    pub(crate) fn record(&self, area: &Area, change: impl Fn(Copies) -> Copies) {
        self.shared.state.lock().coverage.update(area, change);
    }

    pub(crate) fn conclude(mut self, error: Option<&Error>) {
        let error = self.failure.take().and(error);
        self.failure = error.map(|error| format!("a call that was writing it failed: {error}"));
    }
}

/// The address of the matrix's mirror on this device, if it has one or can be given one.
fn place_mirror(
    shared: &Arc<SharedMatrix>,
    state: &mut Residency,
    device: &Arc<DeviceState>,
) -> Result<Option<usize>, Error> {
    if !state.has_mirror_in(&device.memory) {
        if state.users > 0 {
            return Ok(None);
        }
        shared.give_up_mirror(state)?;
        let memory = device.memory.lease(shared.mirror_bytes(), Fit::Exact);
        state.mirror = memory.map(|memory| Mirror { memory, device: Arc::clone(device) });
    }
    device.memory.note_resident(Arc::downgrade(shared) as _);
    Ok(state.mirror.as_ref().map(|mirror| mirror.memory.address()))
}

impl Drop for Attachment {
    fn drop(&mut self) {
        if self.mirror.is_none() && self.failure.is_none() {
            return;
        }
        let mut state = self.shared.state.lock();
        state.users -= usize::from(self.mirror.is_some());
        state.coverage.simplify();
        state.loss = state.loss.take().or(self.failure.take());
        self.shared.state.summarise(&state);
    }
}
