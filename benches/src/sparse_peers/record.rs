//! What a child process found, and the line of text that carries it to the parent.

use clap::ValueEnum;
use hybla_check::spelling;

use crate::settings::Method;

#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// The factorization that was computed.
    pub method: Method,
    pub is_symmetric: bool,
    pub forecast_flops: f64,
    pub analysis_seconds: f64,
    pub factor_seconds: f64,
    pub solve_seconds: f64,
    pub factor_entries: f64,
    /// NaN where it cannot be measured.
    pub peak_bytes: f64,
    pub backward_error: f64,
}

impl Record {
    /// The median of each figure, but the worst error. There is at least one record.
    pub fn summary(records: &[Self]) -> Self {
        let median = |figure: fn(&Self) -> f64| {
            let mut figures: Vec<f64> = records.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2].midpoint(figures[(figures.len() - 1) / 2])
        };
        Self {
            analysis_seconds: median(|record| record.analysis_seconds),
            factor_seconds: median(|record| record.factor_seconds),
            solve_seconds: median(|record| record.solve_seconds),
            factor_entries: median(|record| record.factor_entries),
            peak_bytes: median(|record| record.peak_bytes),
            backward_error: records.iter().map(|record| record.backward_error).fold(0.0, f64::max),
            ..records[0]
        }
    }

    pub fn to_line(self) -> String {
        let figures = [
            self.forecast_flops,
            self.analysis_seconds,
            self.factor_seconds,
            self.solve_seconds,
            self.factor_entries,
            self.peak_bytes,
            self.backward_error,
        ];
        let figures = figures.map(|figure| format!("{figure:e}")).join(" ");
        format!("{} {} {figures}", spelling(&self.method), self.is_symmetric)
    }

    pub fn from_line(line: &str) -> Option<Self> {
        let mut words = line.split(' ');
        let method = Method::from_str(words.next()?, false).ok()?;
        let is_symmetric = words.next()?.parse().ok()?;
        let mut figure = || words.next()?.parse().ok();
        Some(Self {
            method,
            is_symmetric,
            forecast_flops: figure()?,
            analysis_seconds: figure()?,
            factor_seconds: figure()?,
            solve_seconds: figure()?,
            factor_entries: figure()?,
            peak_bytes: figure()?,
            backward_error: figure()?,
        })
    }
}
