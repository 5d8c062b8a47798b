//! Tiles that lie in a resident matrix's mirror.

use hybla_tile::Block;

use super::Dispatcher;
use crate::Tile;
use crate::directory::{Cached, Entry, Mirrored, Origin, Replica};
use crate::policy::Place;
use crate::resident::{Copies, Intent};

impl Dispatcher<'_> {
    /// The entry for a block, which starts from what earlier calls left if the block is mirrored.
    pub(super) fn entry_for(&self, block: Block<'static>) -> Entry {
        let mut entry = Entry::new(block, Origin::Plain, self.executors.stations.len());
        for (index, attachment) in self.attachments.iter().enumerate() {
            if let Some((area, device, twin)) = attachment.locate(&block) {
                let replica = Replica::new(!attachment.has_any(&area, Copies::Host));
                entry.cached[device] = Some(Cached { block: twin, lease: None, replica });
                let home_is_behind = attachment.has_any(&area, Copies::Device);
                entry.origin = Origin::Mirrored(Mirrored {
                    attachment: index,
                    area,
                    device,
                    home_is_behind,
                    writes: 0,
                });
            }
        }
        entry
    }

    /// `None` unless the block is mirrored; then whether all of it is valid on the device. Other
    /// threads' calls change that, so a reproducible one is cut as if it were not.
    pub(crate) fn is_valid_in_mirror(&self, block: &Block) -> Option<bool> {
        let is_valid = |attachment: &crate::resident::Attachment| {
            Some(
                !attachment.has_any(&attachment.locate(block)?.0, Copies::Host)
                    && !self.settings.is_reproducible,
            )
        };
        self.attachments.iter().find_map(is_valid)
    }

    /// Downloads what an earlier call left on the device. Other calls may be reading the same
    /// matrix, so this goes through its lock instead of an operation of our own.
    pub(super) fn catch_up_home(&mut self, tile: Tile) {
        if let Origin::Mirrored(mirrored) = &mut self.tiles[tile.0].origin
            && std::mem::take(&mut mirrored.home_is_behind)
        {
            match self.attachments[mirrored.attachment].fetch(&mirrored.area) {
                Ok(bytes) => self.usage.devices[mirrored.device].1.bytes_down += bytes as u64,
                Err(error) => self.call.fail(error),
            }
        }
    }

    /// Whether a result computed in `place` may stay there when the call ends.
    pub(super) fn may_stay(&self, entry: &Entry, place: Place) -> bool {
        match &entry.origin {
            Origin::Mirrored(mirrored) => {
                place == Place::Device(mirrored.device)
                    && self.attachments[mirrored.attachment].intent == Intent::Write
            }
            Origin::Workspace => true,
            Origin::Plain | Origin::PartOf { .. } => false,
        }
    }

    /// Tells the matrices where their tiles are. No operation may be unfinished.
    pub(super) fn record_mirrors(&mut self) {
        for entry in &mut self.tiles {
            let Origin::Mirrored(mirrored) = &mut entry.origin else { continue };
            let attachment = &self.attachments[mirrored.attachment];
            let on_device =
                entry.cached[mirrored.device].as_ref().is_some_and(|cached| cached.replica.valid);
            match (std::mem::take(&mut mirrored.writes) > 0, entry.home.valid, on_device) {
                (true, true, true) => attachment.record(&mirrored.area, |_| Copies::Both),
                (true, true, false) => attachment.record(&mirrored.area, |_| Copies::Host),
                (true, false, _) => {
                    attachment.record(&mirrored.area, |_| Copies::Device);
                    (entry.home.valid, mirrored.home_is_behind) = (true, true);
                }
                (false, _, true) => attachment.record(&mirrored.area, |copies| {
                    if copies == Copies::Host { Copies::Both } else { copies }
                }),
                (false, _, false) => {}
            }
        }
    }
}
