//! The acceptance rate of drafted tokens.

/// The chance that a drafted token is accepted, as a moving average of about the last 16.
#[derive(Clone, Copy, Debug)]
pub(super) struct AcceptanceRate(pub f32);

impl AcceptanceRate {
    pub fn record(&mut self, was_right: bool) {
        self.0 += (f32::from(was_right) - self.0) / 16.0;
    }
}
