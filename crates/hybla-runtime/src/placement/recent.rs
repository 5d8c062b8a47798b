//! An estimate that follows a lasting change, and ignores a passing one.

const SAMPLES: usize = 5;

/// The last few measurements of a ratio to what was expected.
#[derive(Clone, Copy, Default)]
pub(super) struct Recent {
    samples: [f64; SAMPLES],
    count: usize,
}

impl Recent {
    pub(super) fn add(&mut self, ratio: f64) {
        if ratio.is_finite() && ratio > 0.0 {
            self.samples[self.count % SAMPLES] = ratio;
            self.count += 1;
        }
    }

    /// The median, or the lower of the middle two, since things are delayed but never hastened.
    /// One sample alone may be such a delay, so it counts as at most `most_for_one`.
    pub(super) fn estimate(&self, most_for_one: f64) -> Option<f64> {
        let mut samples = self.samples;
        match &mut samples[..self.count.min(SAMPLES)] {
            [] => None,
            [only] => Some(only.min(most_for_one)),
            samples => {
                samples.sort_by(f64::total_cmp);
                Some(samples[(samples.len() - 1) / 2])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(samples: &[f64]) -> Option<f64> {
        let mut recent = Recent::default();
        samples.iter().for_each(|&sample| recent.add(sample));
        recent.estimate(3.0)
    }

    #[test]
    fn outliers_are_ignored() {
        assert_eq!(after(&[500.0]), Some(3.0));
        assert_eq!(after(&[500.0, 1.0]), Some(1.0));
        assert_eq!(after(&[1.0, 1.0, 1.0, 0.001, 500.0]), Some(1.0));
        assert_eq!(after(&[0.0, -1.0, f64::NAN, f64::INFINITY]), None);
    }

    #[test]
    fn a_lasting_change_is_followed() {
        assert_eq!(after(&[1.0, 1.0, 1.0, 1.0, 1.0, 9.0, 9.0]), Some(1.0));
        assert_eq!(after(&[1.0, 1.0, 1.0, 1.0, 1.0, 9.0, 9.0, 9.0]), Some(9.0));
    }
}
