//! A mean over cases, with its 95% interval.
//!
//! Runs of one case are alike, so each case counts once, with the mean of its runs.

/// The normal quantile for 95%.
const Z: f64 = 1.96;
/// Student's, for 1 to 10 degrees of freedom.
const T: [f64; 10] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];

#[derive(Clone, Copy)]
pub struct Estimate {
    pub mean: f64,
    /// `None` where one case gives no spread.
    pub interval: Option<(f64, f64)>,
    pub cases: usize,
}

impl Estimate {
    /// Wilson's interval, which stays wide when every case agrees.
    pub fn of_shares(shares: &[f64]) -> Option<Self> {
        let (share, n) = (mean(shares)?, shares.len() as f64);
        let centre = (share + Z * Z / (2.0 * n)) / (1.0 + Z * Z / n);
        let half =
            Z * (share * (1.0 - share) / n + Z * Z / (4.0 * n * n)).sqrt() / (1.0 + Z * Z / n);
        let interval = (
            (centre - half).clamp(0.0, share),
            (centre + half).clamp(share, 1.0),
        );
        Some(Estimate {
            mean: share,
            interval: Some(interval),
            cases: shares.len(),
        })
    }

    /// Student's interval.
    pub fn of_numbers(numbers: &[f64]) -> Option<Self> {
        let (mean, cases) = (mean(numbers)?, numbers.len());
        let interval = (cases > 1).then(|| {
            let freedom = (cases - 1) as f64;
            let variance = numbers
                .iter()
                .map(|number| (number - mean).powi(2))
                .sum::<f64>()
                / freedom;
            let quantile = T.get(cases - 2).copied().unwrap_or(Z + 2.7 / freedom);
            let half = quantile * (variance / cases as f64).sqrt();
            ((mean - half).max(0.0), mean + half)
        });
        Some(Estimate {
            mean,
            interval,
            cases,
        })
    }

    /// Newcombe's interval for a difference, from the two intervals.
    pub fn minus(self, other: Estimate) -> Estimate {
        let mean = self.mean - other.mean;
        let interval =
            self.interval
                .zip(other.interval)
                .map(|((low, high), (other_low, other_high))| {
                    let down = (self.mean - low).hypot(other_high - other.mean);
                    let up = (high - self.mean).hypot(other.mean - other_low);
                    (mean - down, mean + up)
                });
        Estimate {
            mean,
            interval,
            cases: self.cases.min(other.cases),
        }
    }
}

pub fn mean(numbers: &[f64]) -> Option<f64> {
    (!numbers.is_empty()).then(|| numbers.iter().sum::<f64>() / numbers.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(right: usize, all: usize) -> Estimate {
        Estimate::of_shares(&Vec::from_iter(
            (0..all).map(|case| f64::from(u8::from(case < right))),
        ))
        .unwrap()
    }

    fn limits(estimate: Estimate) -> String {
        let (low, high) = estimate.interval.unwrap();
        format!("{low:.3} {high:.3}")
    }

    /// The first three are worked in Newcombe's two papers of 1998.
    #[test]
    fn intervals_are_the_published_ones() {
        assert_eq!(limits(shares(81, 263)), "0.255 0.366");
        assert_eq!(limits(shares(0, 20)), "0.000 0.161");
        assert_eq!(limits(shares(56, 70).minus(shares(48, 80))), "0.052 0.334");
        assert_eq!(
            limits(Estimate::of_numbers(&[9.0, 10.0, 11.0]).unwrap()),
            "7.517 12.483"
        );
    }
}
