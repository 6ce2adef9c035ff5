//! Chooses a tier of kernels. The choice is a pure function of a set of features.

use siskin_kernels::{Candidate, Features, PORTABLE, Tier};

use crate::{Error, ErrorKind, Result};

/// A tier that this CPU runs.
#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    pub name: &'static str,
    pub tier: Tier,
}

/// Each architecture's tiers, slowest first.
const FAMILIES: [&[Candidate]; 3] =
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
    let Candidate { name, load, .. } = select(Features::detect(), name)?;
    let refused = || Error::new(ErrorKind::Internal, format!("the {name} kernels did not load"));
    Ok(Kernels { name, tier: load().ok_or_else(refused)? })
}

fn candidates() -> impl Iterator<Item = Candidate> {
    [PORTABLE].into_iter().chain(FAMILIES.into_iter().flatten().copied())
}

fn runnable(features: Features) -> impl Iterator<Item = Candidate> {
    candidates().filter(move |tier| features.contains(tier.needs))
}

fn names(features: Features) -> Vec<&'static str> {
    runnable(features).map(|tier| tier.name).collect()
}

fn fastest(features: Features) -> Candidate {
    runnable(features).last().unwrap_or(PORTABLE)
}

fn select(features: Features, name: Option<&str>) -> Result<Candidate> {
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
    let mut tiers = FAMILIES.iter().flat_map(|family| family.windows(2));
    match tiers.find(|pair| pair[0].name == chosen) {
        Some([_, next]) => {
            let missing = next.needs.without(features).names().join(" and ");
            format!("the next tier, {}, needs {missing}, which this CPU lacks", next.name)
        }
        _ if chosen == PORTABLE.name => "this CPU lacks the features of every other tier".into(),
        _ => "it is the fastest tier for this architecture".into(),
    }
}
