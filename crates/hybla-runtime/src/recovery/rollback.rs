//! Takes a call back to its durable state after a device has failed.

use super::commits::Recovery;
use super::journal::{Journal, Record};
use crate::coherence::{Copies, Directory, Entry, Origin, Replica};
use crate::error::Error;
use crate::executors::Submitter;
use crate::placement::Place;

impl Recovery {
    /// Unless the call has failed for good, it is no longer halted afterwards. If a device had
    /// failed, it gives the tasks whose results were lost, and no tile has a lease or a use left.
    pub(crate) fn roll_back(
        &mut self,
        tiles: &mut Directory,
        submitter: &mut Submitter,
    ) -> Option<Vec<Record>> {
        let mut first_cause = None;
        while submitter.call().is_halted() {
            submitter.call().wait_for_all();
            let failures = submitter.call().resume();
            let first = failures.first()?.clone();
            if self.journal.is_none() {
                submitter.call().fail(first);
                return None;
            }
            submitter.device_failures.extend(failures);
            first_cause.get_or_insert(first);
            self.commit_surviving_results(tiles, submitter);
        }
        let (cause, journal, call) = (first_cause?, self.journal.as_mut()?, submitter.call());
        call.discard(journal.remove_all_durable());
        let lost = journal.remove_all();
        if lost.iter().any(Record::is_beyond_repair) {
            call.fail(cause.clone());
        }
        let mut lost_writes = vec![0; tiles.entries.len()];
        lost.iter().flat_map(Record::written_tiles).for_each(|tile| lost_writes[tile.0] += 1);
        for (entry, lost_writes) in tiles.entries.iter_mut().zip(lost_writes) {
            reset(entry, lost_writes, &cause, submitter);
        }
        Some(lost)
    }

    /// A device may fail when its last operation is over, and take results with it that were to stay.
    pub(crate) fn check_results_left_on_devices(&self, submitter: &Submitter) {
        for (_, place) in self.journal.iter().flat_map(Journal::uncommitted) {
            let Place::Device(device) = place else { continue };
            if let Some(fault) = Error::fault_of(&submitter.executors.devices[device].context) {
                return submitter.call().fail_device(fault);
            }
        }
    }

    /// Commits what the other devices have computed. A mirror may have had the only old value.
    fn commit_surviving_results(&mut self, tiles: &mut Directory, submitter: &mut Submitter) {
        for device in 0..submitter.executors.devices.len() {
            let journal = self.journal.as_ref().filter(|_| submitter.is_usable(device));
            if let Some(group) = journal.and_then(|journal| journal.group_left_on(device)) {
                self.commit(&group, device, tiles, submitter);
            }
        }
        submitter.call().wait_for_all();
    }
}

/// Makes the host's copy the valid one again, unless an earlier call left the tile in a mirror.
fn reset(entry: &mut Entry, lost_writes: usize, cause: &Error, submitter: &Submitter) {
    (entry.home, entry.last_writer, entry.writes_left) = (Replica::new(true), None, 0);
    entry.uses.clear();
    entry.cached.iter_mut().for_each(|copy| _ = copy.take_if(|copy| copy.lease.is_some()));
    if let Origin::PartOf { is_ordered, .. } = &mut entry.origin {
        *is_ordered = false;
    }
    let Origin::Mirrored(mirrored) = &mut entry.origin else { return };
    let (device, was_written) = (mirrored.device, mirrored.writes > 0);
    mirrored.writes -= lost_writes;
    mirrored.home_is_behind = mirrored.writes == 0 && mirrored.has_any(Copies::Device);
    // A lost writer has not run on a device that is still usable.
    let is_usable = submitter.is_usable(device);
    let is_valid =
        is_usable && !mirrored.has_any(Copies::Host) && (!was_written || mirrored.home_is_behind);
    entry.cached[device].iter_mut().for_each(|copy| copy.replica = Replica::new(is_valid));

    let is_in_service = submitter.executors.devices[device].context.fault().is_none();
    if was_written && !mirrored.home_is_behind {
        mirrored.attachment.record(&mirrored.area, |_| Copies::Host);
    } else if was_written && !is_usable && is_in_service {
        // The device would give up the tile, but perhaps half updated.
        submitter.call().fail(Error::Lost(cause.to_string()));
    }
}
