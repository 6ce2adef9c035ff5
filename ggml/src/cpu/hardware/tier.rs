//! Chooses a tier of kernels. The choice is a pure function of a set of features.

use siskin_kernels::{Features, PORTABLE, Tier, TierEntry};

use crate::{Error, ErrorKind, Result};

/// A tier that this CPU runs.
#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    pub name: &'static str,
    pub tier: Tier,
    pub extra_token_cost: f32,
}

/// Each architecture's tiers, slowest first.
const FAMILIES: [&[TierEntry]; 3] =
    [siskin_kernels_x86::TIERS, siskin_kernels_arm::TIERS, siskin_kernels_armv7::TIERS];

/// The names of this CPU's features, among those that some tier uses.
pub fn features() -> Vec<&'static str> {
    Features::detect().names()
}

/// The names of the tiers that this CPU runs, slowest first. The last is the default.
pub fn tiers() -> Vec<&'static str> {
    names(Features::detect())
}

/// Says, for a person to read, why the default tier is the default.
pub fn explain_choice() -> String {
    explain(Features::detect())
}

/// The tier with this name, or else the fastest.
pub(crate) fn choose(name: Option<&str>) -> Result<Kernels> {
    let TierEntry { name, extra_token_cost, load, .. } = select(Features::detect(), name)?;
    let refused = || Error::new(ErrorKind::Internal, format!("the {name} kernels did not load"));
    Ok(Kernels { name, tier: load().ok_or_else(refused)?, extra_token_cost })
}

fn candidates() -> impl Iterator<Item = TierEntry> {
    [PORTABLE].into_iter().chain(FAMILIES.into_iter().flatten().copied())
}

fn runnable(features: Features) -> impl Iterator<Item = TierEntry> {
    candidates().filter(move |tier| features.contains(tier.needs))
}

fn names(features: Features) -> Vec<&'static str> {
    runnable(features).map(|tier| tier.name).collect()
}

fn fastest(features: Features) -> TierEntry {
    runnable(features).last().unwrap_or(PORTABLE)
}

fn select(features: Features, name: Option<&str>) -> Result<TierEntry> {
    let Some(name) = name else { return Ok(fastest(features)) };
    let (kind, cause) = match candidates().find(|tier| tier.name == name) {
        Some(tier) if features.contains(tier.needs) => return Ok(tier),
        Some(_) => (ErrorKind::Unsupported, format!("this CPU cannot run the {name} kernels")),
        None => (ErrorKind::InvalidInput, format!("there are no kernels named {name:?}")),
    };
    Err(Error::new(kind, format!("{cause}; choose from: {}", names(features).join(", "))))
}

fn explain(features: Features) -> String {
    let chosen = fastest(features).name;
    let missing = |tier: &TierEntry| listed(&tier.needs.without(features).names());
    let faster = FAMILIES.iter().find_map(|family| {
        Some(&family[family.iter().position(|tier| tier.name == chosen)? + 1..])
    });
    match faster {
        Some([next, later @ ..]) => {
            let (name, needs) = (next.name, missing(next));
            let mut text = format!("the next tier, {name}, needs {needs}, which this CPU lacks");
            // A tier that does not build on that one is out of reach for a reason of its own.
            if let Some(other) = later.iter().find(|tier| !tier.needs.contains(next.needs)) {
                text += &format!("; {} needs {}", other.name, missing(other));
            }
            text
        }
        _ if chosen == PORTABLE.name => "this CPU lacks the features of every other tier".into(),
        _ => "it is the fastest tier for this architecture".into(),
    }
}

fn listed(names: &[&str]) -> String {
    match names {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AVX2: Features = Features::AVX2.with(Features::FMA).with(Features::F16C);
    const SKYLAKE_X: Features =
        AVX2.with(Features::AVX512_F).with(Features::AVX512_BW).with(Features::AVX512_VL);
    const AVX512: Features = SKYLAKE_X.with(Features::AVX512_VNNI);
    const AMX: Features = AVX512.with(Features::AMX_INT8);
    const AVX_VNNI: Features = AVX2.with(Features::AVX_VNNI);
    const DOTPROD: Features = Features::NEON.with(Features::DOTPROD);
    const I8MM: Features = DOTPROD.with(Features::I8MM);
    const SME: Features = I8MM.with(Features::SME);
    const VFPV4: Features = Features::ARMV7_NEON.with(Features::VFPV4);

    /// What each tier's instructions need, stated apart from the tiers. Slowest first.
    const SPECIFIED: &[(&str, Features)] = &[
        ("portable", Features::NONE),
        ("avx2", AVX2),
        ("avx-vnni", AVX_VNNI),
        ("avx512", AVX512),
        ("amx", AMX),
        ("neon", Features::NEON),
        ("dotprod", DOTPROD),
        ("i8mm", I8MM),
        ("sme", SME),
        ("sme2", SME.with(Features::SME2)),
        ("armv7-neon", Features::ARMV7_NEON),
        ("armv7-vfpv4", VFPV4),
        ("armv7-dotprod", VFPV4.with(Features::ARMV7_DOTPROD)),
    ];

    /// Of x86's features, and of all the others.
    fn every_combination() -> impl Iterator<Item = Features> {
        let all = Features::ALL.iter().map(|(feature, _)| *feature);
        let (x86, others): (Vec<_>, _) = all.partition(|&one| AMX.with(AVX_VNNI).contains(one));
        [x86, others].into_iter().flat_map(|features| {
            (0..1u32 << features.len()).map(move |bits| {
                let chosen = features.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
                chosen.fold(Features::NONE, |set, (_, feature)| set.with(*feature))
            })
        })
    }

    #[test]
    fn every_combination_of_features_gets_the_fastest_tier_that_it_runs() {
        for features in every_combination() {
            let fits = SPECIFIED.iter().filter(|(_, needs)| features.contains(*needs));
            let expected: Vec<_> = fits.map(|(name, _)| *name).collect();
            assert_eq!(names(features), expected, "{:?}", features.names());
            assert_eq!(Some(&select(features, None).unwrap().name), expected.last());

            for TierEntry { name, .. } in candidates() {
                let pinned = select(features, Some(name)).map(|tier| tier.name);
                let wanted = expected.contains(&name).then_some(name).ok_or(ErrorKind::Unsupported);
                assert_eq!(pinned.map_err(|error| error.kind()), wanted);
            }
        }
    }

    #[test]
    fn a_refusal_lists_the_tiers_that_there_are() {
        let error = select(Features::NEON, Some("i8mm")).err().unwrap();
        assert_eq!(
            error.to_string(),
            "this CPU cannot run the i8mm kernels; choose from: portable, neon"
        );

        let error = select(Features::NONE, Some("fastest")).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_eq!(
            error.to_string(),
            "there are no kernels named \"fastest\"; choose from: portable"
        );
    }

    #[test]
    fn the_explanation_names_what_the_next_tier_lacks() {
        let odd = Features::NEON.with(Features::I8MM).with(Features::SME2);
        assert_eq!(explain(odd), "the next tier, dotprod, needs dotprod, which this CPU lacks");
        assert_eq!(explain(Features::AVX2), "this CPU lacks the features of every other tier");
        assert_eq!(
            explain(SME.with(Features::SME2)),
            "it is the fastest tier for this architecture"
        );
    }

    #[test]
    fn the_explanation_names_both_ways_past_avx2() {
        assert_eq!(
            explain(SKYLAKE_X),
            "the next tier, avx-vnni, needs avx-vnni, which this CPU lacks; avx512 needs avx512vnni"
        );
        assert_eq!(
            explain(AVX_VNNI),
            "the next tier, avx512, needs avx512f, avx512bw, avx512vl and avx512vnni, \
             which this CPU lacks"
        );
        assert_eq!(explain(AMX), "it is the fastest tier for this architecture");
    }

    #[test]
    fn an_extra_token_costs_no_more_on_a_faster_tier() {
        for family in FAMILIES {
            let tiers = [&PORTABLE].into_iter().chain(family);
            let costs: Vec<_> =
                [1.0].into_iter().chain(tiers.map(|tier| tier.extra_token_cost)).collect();
            assert!(
                costs.is_sorted_by(|slower, faster| slower >= faster && *faster > 0.0),
                "{costs:?}"
            );
        }
    }

    #[test]
    fn a_tier_loads_just_where_its_features_are() {
        let features = Features::detect();
        for tier in candidates() {
            assert_eq!((tier.load)().is_some(), features.contains(tier.needs), "{}", tier.name);
        }
    }
}
