//! A colour for each name of an event.

use std::collections::BTreeSet;

use super::call::Call;

/// These keep their colours from picture to picture. Arithmetic is blue or red, the way to a device
/// green, and the way back yellow.
const KNOWN: [(&str, &str); 9] = [
    ("panel", "#d62728"),
    ("update", "#1f6fb4"),
    ("product", "#56b4e9"),
    ("move", "#9467bd"),
    ("custom", "#e377c2"),
    ("pack", "#7fcf6b"),
    ("upload", "#1b7f4b"),
    ("download", "#e67e00"),
    ("unpack", "#f2c53d"),
];
const SPARE: [&str; 5] = ["#8c564b", "#17becf", "#393b79", "#9a9b22", "#ad1f74"];
const CALL: &str = "#b0b0b0";
const OTHER: (&str, &str) = ("other", "#555555");

/// The names in a call and their colours, in the order of the legend.
pub struct Palette<'t>(pub Vec<(&'t str, &'static str)>);

impl<'t> Palette<'t> {
    pub fn of(call: &Call<'t>) -> Self {
        let events = || call.lanes.iter().flat_map(|lane| lane.events.iter().copied());
        let mut names: BTreeSet<&str> = events().map(|event| event.name.as_str()).collect();
        let routine = events().find(|event| event.is_call).map(|event| (event.name.as_str(), CALL));
        let mut entries: Vec<_> =
            routine.into_iter().chain(KNOWN).filter(|(name, _)| names.remove(name)).collect();
        entries.extend(names.iter().copied().zip(SPARE));
        entries.extend((names.len() > SPARE.len()).then_some(OTHER));
        Self(entries)
    }

    /// A name for which no colour was left gets the last entry.
    pub fn index(&self, name: &str) -> usize {
        self.0.iter().position(|(known, _)| *known == name).unwrap_or(self.0.len() - 1)
    }
}
