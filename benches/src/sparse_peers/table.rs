//! Prints each problem's figures, and at the end the geometric means of their ratios.

use crate::problem::Source;
use crate::record::Record;
use crate::settings::Settings;

/// With smaller factors, the resident size says more about the allocator than about the solver.
const FEWEST_ENTRIES_FOR_MEMORY: f64 = 1e5;
const MIB: f64 = (1 << 20) as f64;

/// A peer beside Hybla, on one problem.
pub struct Row {
    pub name: String,
    pub peer: Record,
    pub hybla: Record,
}

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
}

impl Table {
    pub fn start(&self, source: &Source, settings: Settings, hybla: Record) {
        println!("\n{source}");
        let titles = ["analysis s", "factor s", "solve s", "entries", "peak MiB", "error"];
        print_line("", &titles.map(String::from), "settings");
        print_record("Hybla", settings, &hybla);
    }

    pub fn add(&mut self, settings: Settings, row: Row) {
        print_record(&row.name, settings, &row.peer);
        self.rows.push(row);
    }

    pub fn add_failure(&self, name: &str, cause: &str) {
        print_line(name, &[], &format!("failed, and left out of the means: {cause}"));
    }

    pub fn print_means(&self, group: &str) {
        if self.rows.is_empty() {
            return;
        }
        println!("\nHybla ÷ peer, geometric mean over the {group} (below 1, Hybla is ahead)");
        let titles = ["analysis", "factor", "solve", "entries", "peak", "all phases"];
        print_line("", &titles.map(String::from), "");
        let mut names: Vec<&str> = self.rows.iter().map(|row| &*row.name).collect();
        names.sort_unstable();
        names.dedup();
        for name in names {
            let all: Vec<&Row> = self.rows.iter().filter(|row| row.name == name).collect();
            let mut large = all.clone();
            large.retain(|row| row.peer.factor_entries >= FEWEST_ENTRIES_FOR_MEMORY);
            let means = [
                mean_ratio(&all, |record| record.analysis_seconds),
                mean_ratio(&all, |record| record.factor_seconds),
                mean_ratio(&all, |record| record.solve_seconds),
                mean_ratio(&all, |record| record.factor_entries),
                mean_ratio(&large, |record| record.peak_bytes),
                mean_ratio(&all, |it| it.analysis_seconds + it.factor_seconds + it.solve_seconds),
            ];
            let (all, large) = (all.len(), large.len());
            let remark =
                format!("of {all}; peak: of {large} with {FEWEST_ENTRIES_FOR_MEMORY:e}+ entries");
            print_line(name, &means, &remark);
        }
    }
}

fn mean_ratio(rows: &[&Row], figure: fn(&Record) -> f64) -> String {
    let logs = rows.iter().map(|row| (figure(&row.hybla) / figure(&row.peer)).ln());
    let mean = (logs.sum::<f64>() / rows.len() as f64).exp();
    if mean.is_nan() { "-".into() } else { format!("{mean:.2}") }
}

fn print_record(name: &str, settings: Settings, record: &Record) {
    let cells = [
        format!("{:.6}", record.analysis_seconds),
        format!("{:.6}", record.factor_seconds),
        format!("{:.6}", record.solve_seconds),
        format!("{:.0}", record.factor_entries),
        format!("{:.1}", record.peak_bytes / MIB),
        format!("{:.1e}", record.backward_error),
    ];
    print_line(name, &cells, &settings.to_string());
}

fn print_line(name: &str, cells: &[String], remark: &str) {
    let cells: String = cells.iter().map(|cell| format!(" {cell:>10}")).collect();
    println!("{}", format!("  {name:<14}{cells}  {remark}").trim_end());
}
