//! Chance, and the truth of the schedule that it drives.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::sabotage::Sabotage;
use crate::truth::Truth;

#[derive(Clone)]
pub struct Sim {
    pub sabotage: Sabotage,
    truth: Arc<Mutex<Truth>>,
    dice: Arc<Mutex<Dice>>,
}

struct Dice {
    rng: fastrand::Rng,
    /// Faults are this many times rarer than their odds say. At 0 there are none.
    calm: u64,
}

impl Sim {
    pub fn new(seed: u64, sabotage: Sabotage) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        // A storm keeps calls from getting far, so some schedules are calmer.
        let calm = rng.u64(1..=3);
        Sim {
            sabotage,
            truth: Arc::default(),
            dice: Arc::new(Mutex::new(Dice { rng, calm })),
        }
    }

    pub fn truth(&self) -> MutexGuard<'_, Truth> {
        self.truth.lock().unwrap()
    }

    pub fn below(&self, bound: u64) -> u64 {
        self.dice.lock().unwrap().rng.u64(..bound)
    }

    pub fn one_in(&self, odds: u64) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// Whether a fault strikes, as it does about once in `odds` times.
    pub fn strikes(&self, fault: &str, odds: u64) -> bool {
        let calm = self.dice.lock().unwrap().calm;
        let strikes = calm > 0 && self.one_in(odds * calm);
        if strikes {
            self.truth().note(fault);
        }
        strikes
    }

    pub fn end_faults(&self) {
        self.dice.lock().unwrap().calm = 0;
    }

    pub fn up_to(&self, milliseconds: u64) -> Duration {
        Duration::from_millis(self.below(milliseconds))
    }

    pub fn pause(&self, up_to_ms: u64) -> tokio::time::Sleep {
        tokio::time::sleep(self.up_to(up_to_ms))
    }
}
