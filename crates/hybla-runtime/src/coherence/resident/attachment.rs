//! A resident matrix for the length of one call.

use std::sync::Arc;

use hybla_tile::Block;

use super::{Area, Copies, Mirror, Resident, Shared, State};
use crate::Error;
use crate::gpu::{Fit, LARGEST_DEVICE_DIMENSION, Station};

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
    shared: Arc<Shared>,
    pub(crate) intent: Intent,
    /// The mirror's device and address, unless this call works on the host's copy alone.
    mirror: Option<(usize, usize)>,
    /// How many calls an upload is likely to serve.
    pub(crate) reuse: usize,
    failure: Option<String>,
}

impl Attachment {
    /// Puts as many of the matrices as fit on one of `stations`, and brings the others home.
    pub(crate) fn all(uses: &[ResidentUse], stations: &[&Station]) -> Result<Vec<Self>, Error> {
        if uses.is_empty() {
            return Ok(Vec::new());
        }
        let mut located: Vec<(Option<usize>, &ResidentUse)> = Vec::new();
        for resident_use @ (resident, _) in uses {
            if located.iter().all(|(_, (other, _))| !Arc::ptr_eq(&other.0, &resident.0)) {
                let state = resident.0.lock()?;
                located.push((
                    stations.iter().position(|station| state.is_mirrored_behind(&station.link)),
                    resident_use,
                ));
            }
        }
        // Mirrors that exist are secured first, so that making room for the others spares them.
        located.sort_by_key(|(device, _)| device.is_none());
        let preferred = located.first().and_then(|(device, _)| *device).unwrap_or(0);
        let mut room = stations
            .get(preferred)
            .map_or(0, |station| (station.memory.cap() as f64 * MIRROR_FRACTION) as usize);

        let mut attachments = Vec::new();
        for (device, (resident, intent)) in located {
            let (device, bytes) = (device.unwrap_or(preferred), resident.0.mirror_bytes());
            let fits = 0 < bytes && bytes <= room && resident.0.pitch() <= LARGEST_DEVICE_DIMENSION;
            let station = stations.get(device).filter(|_| fits);
            let attachment =
                Self::new(&resident.0, *intent, station.map(|&station| (device, station)))?;
            room -= attachment.mirrored_bytes();
            attachments.push(attachment);
        }
        for attachment in
            attachments.iter_mut().filter(|attachment| attachment.intent != Intent::Read)
        {
            attachment.failure = Some("a call that was writing it panicked".into());
        }
        Ok(attachments)
    }

    fn new(
        shared: &Arc<Shared>,
        intent: Intent,
        station: Option<(usize, &Station)>,
    ) -> Result<Self, Error> {
        assert!(
            !shared.is_borrowed || intent != Intent::Write,
            "borrowed memory is written through"
        );
        let mut state = shared.lock()?;
        state.check_intact()?;
        let mirror = match station {
            Some((device, station)) => {
                move_in(shared, &mut state, station)?.map(|address| (device, address))
            }
            None => None,
        };
        match (mirror, intent) {
            (Some(_), _) => state.users += 1,
            (None, Intent::Read) => _ = shared.download(&mut state, &shared.everything())?,
            (None, _) => shared.vacate(&mut state)?,
        }
        state.calls += 1;
        Ok(Self {
            shared: Arc::clone(shared),
            intent,
            mirror,
            reuse: EXPECTED_CALLS.max(state.calls),
            failure: None,
        })
    }

    pub(crate) fn mirrored_bytes(&self) -> usize {
        self.mirror.map_or(0, |_| self.shared.mirror_bytes())
    }

    /// For a block inside a mirrored matrix: its area, the device, and its twin there.
    pub(crate) fn locate(&self, block: &Block) -> Option<(Area, usize, Block<'static>)> {
        let (device, address) = self.mirror.filter(|_| self.shared.contains(block))?;
        Some((self.shared.area_of(block), device, self.shared.twin(block, address)))
    }

    /// Whether some of the area has exactly these copies.
    pub(crate) fn has_any(&self, area: &Area, copies: Copies) -> bool {
        self.shared.state.lock().coverage.find(area, copies).next().is_some()
    }

    pub(crate) fn fetch(&self, area: &Area) -> Result<usize, Error> {
        self.shared.fetch(area)
    }

    /// Records what finished operations did to an area.
    pub(crate) fn record(&self, area: &Area, change: impl Fn(Copies) -> Copies) {
        self.shared.state.lock().coverage.update(area, change);
    }

    pub(crate) fn conclude(mut self, error: Option<&Error>) {
        self.failure = self
            .failure
            .take()
            .and(error)
            .map(|error| format!("a call that was writing it failed: {error}"));
    }
}

/// The address of the matrix's mirror on this station, if it has one or can be given one.
fn move_in(
    shared: &Arc<Shared>,
    state: &mut State,
    station: &Station,
) -> Result<Option<usize>, Error> {
    if !state.is_mirrored_behind(&station.link) {
        if state.users > 0 {
            return Ok(None);
        }
        shared.vacate(state)?;
        let memory = station.memory.lease(shared.mirror_bytes(), Fit::Exact);
        state.mirror = memory.map(|memory| Mirror { memory, link: Arc::clone(&station.link) });
    }
    station.memory.note_tenant(shared);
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
