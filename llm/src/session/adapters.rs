//! A session's choice among its model's LoRA adapters.

use super::Session;
use crate::Result;
use crate::network::AdapterScales;

impl Session {
    /// Chooses how strongly each of the model's [adapters](crate::Model::adapters) applies, in their
    /// order. Those past the end of `scales` get 0. After a change, the next pass reads the session's
    /// tokens again.
    #[doc(alias("LoRA", "llama_set_adapter_lora"))]
    pub fn set_adapter_scales(&mut self, scales: &[f32]) -> Result<()> {
        self.own_scales = self.model.scales(scales)?;
        self.read_with(None);
        Ok(())
    }

    /// The scale of each adapter, for the answers that choose none of their own.
    pub fn adapter_scales(&self) -> &[f32] {
        self.own_scales.values()
    }

    /// Reads from now on with a request's scales, or else with its own.
    pub(crate) fn read_with(&mut self, scales: Option<AdapterScales>) {
        let scales = scales.unwrap_or_else(|| self.own_scales.clone());
        if scales != self.scales {
            self.release_state();
            self.scales = scales;
        }
    }

    pub(crate) fn reads_like(&self, other: &Self) -> bool {
        self.scales == other.scales
    }
}
