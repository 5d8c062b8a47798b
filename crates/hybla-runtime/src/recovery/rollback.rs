//! Takes a call back to its durable state after a device has failed, and on from there.

use super::Dispatcher;
use super::agenda::Agenda;
use crate::Error;
use crate::directory::{Origin, Replica};
use crate::journal::{Journal, Record};
use crate::policy::Place;
use crate::resident::Copies;

impl Dispatcher<'_> {
    pub(crate) fn forgo_recovery(&mut self) {
        self.journal = None;
    }

    /// Unless the call has failed for good, it is no longer halted afterwards, and the window
    /// starts with the tasks whose results were lost.
    pub(super) fn recover(&mut self) {
        let mut first_cause = None;
        while self.call.is_halted() {
            self.wait_for_all();
            let setbacks = self.call.resume();
            let Some(first) = setbacks.first().cloned() else { return };
            if self.journal.is_none() {
                return self.call.fail(first);
            }
            setbacks.iter().for_each(|setback| self.bench(setback));
            first_cause.get_or_insert(first);
            self.salvage();
        }
        let (Some(cause), Some(journal)) = (first_cause, &mut self.journal) else { return };
        let (durable, lost) = (journal.remove_all_durable(), journal.remove_all());
        durable.into_iter().for_each(|record| self.discard(record));
        if lost.iter().any(Record::is_beyond_repair) {
            self.call.fail(cause.clone());
        }
        self.return_to_durable_state(&lost, &cause);
        self.put_back(lost);
        self.first_setback.get_or_insert(cause);
    }

    /// A device may fail when its last operation is over, and take results with it that were to stay.
    pub(super) fn check_results_left_on_devices(&self) {
        for (_, place) in self.journal.iter().flat_map(Journal::uncommitted) {
            let Place::Device(device) = place else { continue };
            if let Some(fault) = Error::fault_of(&self.executors.stations[device].context) {
                return self.call.set_back(fault);
            }
        }
    }

    fn bench(&mut self, setback: &Error) {
        for (station, cache) in self.executors.stations.iter().zip(&mut self.caches) {
            cache.is_benched |= setback.device_label() == Some(&station.context.info().label);
        }
    }

    /// Commits what the other devices have computed. A mirror may have had the only old value.
    fn salvage(&mut self) {
        for device in 0..self.executors.stations.len() {
            let journal = self.journal.as_ref().filter(|_| self.is_usable(device));
            if let Some(group) = journal.and_then(|journal| journal.group_left_on(device)) {
                self.commit(&group, device);
            }
        }
        self.wait_for_all();
    }

    /// Makes the host's copies the valid ones again, apart from what earlier calls left in mirrors.
    fn return_to_durable_state(&mut self, lost: &[Record], cause: &Error) {
        let mut lost_writes = vec![0; self.tiles.len()];
        lost.iter().flat_map(Record::written_tiles).for_each(|tile| lost_writes[tile.0] += 1);
        let usable: Vec<bool> =
            (0..self.caches.len()).map(|device| self.is_usable(device)).collect();
        self.caches.iter_mut().for_each(|cache| cache.forget_tiles());

        for (entry, lost_writes) in self.tiles.iter_mut().zip(lost_writes) {
            (entry.home, entry.last_writer) = (Replica::new(true), None);
            entry
                .cached
                .iter_mut()
                .for_each(|cached| _ = cached.take_if(|cached| cached.lease.is_some()));
            match &mut entry.origin {
                Origin::Plain | Origin::Workspace => {}
                Origin::PartOf { is_ordered, .. } => *is_ordered = false,
                Origin::Mirrored(mirrored) => {
                    let has_any = |copies| {
                        self.attachments[mirrored.attachment].has_any(&mirrored.area, copies)
                    };
                    let (was_written, writes) =
                        (mirrored.writes > 0, mirrored.writes - lost_writes);
                    let home_is_behind = writes == 0 && has_any(Copies::Device);
                    // A lost writer has not run on a device that is still usable.
                    let is_valid = usable[mirrored.device]
                        && !has_any(Copies::Host)
                        && (!was_written || home_is_behind);
                    let is_benched =
                        self.executors.stations[mirrored.device].context.fault().is_none()
                            && !usable[mirrored.device];
                    if is_benched && was_written && home_is_behind {
                        // It would give up the tile, but perhaps half updated.
                        self.call.fail(Error::Lost(cause.to_string()));
                    }
                    if was_written && !home_is_behind {
                        self.attachments[mirrored.attachment]
                            .record(&mirrored.area, |_| Copies::Host);
                    }
                    (mirrored.writes, mirrored.home_is_behind) = (writes, home_is_behind);
                    entry.cached[mirrored.device]
                        .iter_mut()
                        .for_each(|cached| cached.replica = Replica::new(is_valid));
                }
            }
        }
    }

    fn put_back(&mut self, lost: Vec<Record>) {
        let mut window = std::mem::take(&mut self.window);
        for Record { task, place, .. } in lost.into_iter().rev() {
            let flops = self.demand_of(&task).flops();
            match place {
                Place::Host => self.usage.cpu.remove_task(flops),
                Place::Device(device) => self.usage.devices[device].1.remove_task(flops),
            }
            window.push_front(task);
        }
        self.agenda = Agenda::default();
        for entry in &mut self.tiles {
            entry.uses.clear();
            entry.writes_left = 0;
        }
        window.iter().for_each(|task| self.announce(task));
        self.window = window;
    }
}
