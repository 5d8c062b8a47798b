//! Prints each problem's figures, and at the end the geometric means of their ratios.

use std::collections::BTreeMap;

use hybla_check::Row;

use super::settings::Settings;
use super::trial::Record;
use crate::memory::MIB;

/// With smaller factors, the resident size says more about the allocator than about the solver.
const FEWEST_ENTRIES_FOR_MEMORY: f64 = 1e5;
const NAME_WIDTH: usize = 14;

/// For each peer, Hybla's record and its own on each problem.
pub type Results = BTreeMap<String, Vec<[Record; 2]>>;

pub fn print_record(name: &str, settings: Settings, record: &Record, is_first: bool) {
    let row = Row::new("", NAME_WIDTH, name)
        .cell("analysis s", 10, format!("{:.6}", record.analysis_seconds))
        .cell("factor s", 10, format!("{:.6}", record.factor_seconds))
        .cell("solve s", 10, format!("{:.6}", record.solve_seconds))
        .cell("entries", 10, record.factor_entries)
        .cell("peak MiB", 10, format!("{:.1}", record.peak() / MIB))
        .cell("error", 10, format!("{:.1e}", record.backward_error));
    println!("{}  {settings}", row.text(is_first));
}

pub fn print_means(results: &Results, group: &str) {
    for (index, (name, all)) in results.iter().enumerate() {
        if index == 0 {
            println!("\nHybla ÷ peer, geometric mean over the {group} (below 1, Hybla is ahead)");
        }
        let mut large = all.clone();
        large.retain(|[_, peer]| peer.factor_entries >= FEWEST_ENTRIES_FOR_MEMORY);
        let total = |it: &Record| it.analysis_seconds + it.factor_seconds + it.solve_seconds;
        let row = Row::new("", NAME_WIDTH, name)
            .cell("analysis", 10, mean_ratio(all, |record| record.analysis_seconds))
            .cell("factor", 10, mean_ratio(all, |record| record.factor_seconds))
            .cell("solve", 10, mean_ratio(all, |record| record.solve_seconds))
            .cell("entries", 10, mean_ratio(all, |record| record.factor_entries))
            .cell("peak", 10, mean_ratio(&large, Record::peak))
            .cell("all phases", 10, mean_ratio(all, total));
        let (text, all, large) = (row.text(index == 0), all.len(), large.len());
        println!("{text}  of {all}; peak: of {large} with {FEWEST_ENTRIES_FOR_MEMORY:e}+ entries");
    }
}

fn mean_ratio(pairs: &[[Record; 2]], figure: fn(&Record) -> f64) -> String {
    let logs = pairs.iter().map(|[hybla, peer]| (figure(hybla) / figure(peer)).ln());
    format!("{:.2}", (logs.sum::<f64>() / pairs.len() as f64).exp()).replace("NaN", "-")
}
