//! How much work one submission may hold.
//!
//! A driver's watchdog resets a GPU that is busy for a second or two, and a cancel has to wait for
//! the submission in flight. So the budget starts small, and follows the measured times. Work is
//! counted in multiply-adds, or what takes as long.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const TARGET: Duration = Duration::from_millis(50);
const LEAST: u64 = 1 << 24;
/// One measurement changes the budget by at most this factor.
const MOST_CHANGE: f64 = 8.0;

pub(crate) struct Budget(AtomicU64);

impl Budget {
    pub fn new() -> Self {
        Self(LEAST.into())
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Learns from a submission. Times near the target change nothing, so recordings stay valid.
    pub fn observe(&self, cost: u64, time: Duration) {
        let budget = self.get() as f64;
        let ideal = cost as f64 * TARGET.div_duration_f64(time);
        let is_slow = time > 2 * TARGET && ideal < budget;
        // A short submission says little about a long one.
        let is_quick = ideal > 2.0 * budget && cost as f64 >= budget / 4.0;
        if is_slow || is_quick {
            let next = ideal.clamp(budget / MOST_CHANGE, budget * MOST_CHANGE);
            self.0.store((next as u64).max(LEAST), Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn submissions_settle_near_the_target_as_the_device_changes_speed() {
        let budget = Budget::new();
        for per_second in [1e14, 1e10, 3e11] {
            let time = || Duration::from_secs_f64(budget.get() as f64 / per_second + 5e-5);
            (0..12).for_each(|_| budget.observe(budget.get(), time()));
            assert!((TARGET / 2..=TARGET * 2).contains(&time()), "{:?}", time());
        }
    }

    #[test]
    fn small_submissions_do_not_raise_it() {
        let budget = Budget::new();
        budget.observe(1000, Duration::from_nanos(1));
        assert_eq!(budget.get(), LEAST);
    }
}
