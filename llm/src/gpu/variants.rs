//! Runs a trial for each variant of the kernels, and makes a verdict of what they find.

use siskin_ggml::{Context, Gguf};

use super::isolation::{Outcome, Question};
use super::store::OpenVerdict;
use super::trial::{Finding, ON_CPU, Trial};
use super::verdict::ModelVerdict;
use super::{Gpu, GpuSettings, cancelled};
use crate::network::NetworkSpec;
use crate::{Error, ErrorKind, Result};

impl GpuSettings {
    /// The verdict on the model's kernels, from the file or from new trials.
    pub(super) fn judge(
        &self,
        open: &mut OpenVerdict,
        gpu: &Gpu,
        (file, spec): (&Gguf, &NetworkSpec),
        context: &Context,
    ) -> Result<ModelVerdict> {
        let kernels = format!("{:016x}", spec.kernels_hash());
        let cpu = format!("{} x {}", context.kernels(), context.threads());
        let is_enough = |known: &&ModelVerdict| {
            !self.is_auto() || known.fault.is_some() || known.timings.is_some() && known.cpu == cpu
        };
        if let Some(known) = open.verdict.model(&kernels).filter(is_enough) {
            return Ok(known.clone());
        }
        let mut best = ModelVerdict { kernels, cpu, ..ModelVerdict::default() };
        if open.verdict.fault.is_some() || self.skips_trial {
            return Ok(best);
        }

        let (context, mut least_ms) = (context.cpu(), None);
        let (mut fault, mut crash) = (None, None);
        for variant in variants(gpu) {
            let (is_timed, cache_types) =
                (self.is_auto(), spec.cache_types.map(|it| it.to_string()));
            let trial =
                Trial { gpu: gpu.0.clone(), variant: variant.into(), is_timed, cache_types };
            let finding = match self.ask(open, &Question(Some(trial)), Some((file, &context))) {
                Outcome::Done(answer) if !self.cancel.is_cancelled() => answer.finding,
                Outcome::Crashed(how) | Outcome::Hung(how) if how.starts_with(ON_CPU) => {
                    Finding::Unknown(how)
                }
                Outcome::Crashed(how) => Finding::Faulty(crash.get_or_insert(how).clone()),
                // Another variant would probably cost the whole deadline again.
                Outcome::Hung(how) => {
                    crash = Some(how);
                    break;
                }
                _ => return Err(cancelled()),
            };
            match finding {
                Finding::Unknown(why) => return Err(Error::new(ErrorKind::Unsupported, why)),
                Finding::Faulty(how) => fault = fault.or(Some(how)),
                Finding::Works(timings) => {
                    let ms = timings.map_or(0.0, |it| it.request_ms(gpu.shares_memory()));
                    if least_ms.is_none_or(|least| ms < least) {
                        (least_ms, best.variant, best.timings) =
                            (Some(ms), variant.into(), timings);
                    }
                    if !is_timed {
                        break;
                    }
                }
            }
        }
        match (least_ms, crash.clone().or(fault)) {
            (None, fault) => (open.verdict.fault, best.fault) = (crash, fault),
            (Some(_), Some(fault)) => {
                let variant = if best.variant.is_empty() { "tuned" } else { &best.variant };
                log::warn!("{gpu} is held to the kernels `{variant}`; with others, {fault}");
            }
            (Some(_), None) => {}
        }
        open.verdict.set_model(best.clone());
        open.save();
        Ok(best)
    }
}

/// The sets of kernels to try, most ambitious first. A feature may be there, but slow or wrong.
fn variants(gpu: &Gpu) -> impl Iterator<Item = &'static str> {
    let has = |name| gpu.features().any(|feature| feature == name);
    let (matrices, dots) = (has("cooperative-matrix"), has("integer-dot"));
    let all = [
        ("", true),
        ("no-matrix", matrices),
        ("no-dot", dots),
        ("no-matrix,no-dot", matrices && dots),
        ("plain", true),
    ];
    all.into_iter().filter_map(|(variant, applies)| applies.then_some(variant))
}
