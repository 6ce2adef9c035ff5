//! The strings that a schema allows, as a regular expression.

use std::ops::RangeInclusive;

use llguidance::derivre::RegexAst::{self, And, Or, Repeat};
use llguidance::derivre::RegexBuilder;

use super::{Budget, Quoting, pattern};
use crate::Result;
use crate::grammar::regex::{UNBOUNDED, not};

/// For finding out whether an expression matches anything, in derivre's own unit.
const FUEL: u64 = 50_000;
const FUEL_PER_STEP: u64 = 8;
const STEPS_PER_SEARCH: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Text {
    pub(super) constant: Option<String>,
    /// In characters.
    pub(super) length: RangeInclusive<u32>,
    pub(super) patterns: Vec<String>,
    pub(super) excluded: Vec<String>,
    pub(super) excluded_patterns: Vec<String>,
}

impl Default for Text {
    fn default() -> Self {
        let (patterns, excluded, excluded_patterns) = Default::default();
        Self { constant: None, length: 0..=UNBOUNDED, patterns, excluded, excluded_patterns }
    }
}

impl Text {
    pub fn exactly(constant: &str) -> Self {
        Self { constant: Some(constant.into()), ..Self::default() }
    }

    pub fn constant(&self) -> Option<&str> {
        self.constant.as_deref()
    }

    /// In words of memory.
    pub(super) fn size(&self) -> usize {
        let lists = [&self.patterns, &self.excluded, &self.excluded_patterns];
        lists.into_iter().flatten().chain(&self.constant).map(|text| 3 + text.len() / 8).sum()
    }

    /// `None` if there is no such string. Patterns that are too hard to combine are left out.
    pub(super) fn settle(mut self, budget: &mut Budget) -> Result<Option<Self>> {
        let misfits = |constant: &String| {
            self.excluded.contains(constant)
                || !self.length.contains(&(constant.chars().count() as u32))
        };
        if self.length.is_empty() || self.constant.as_ref().is_some_and(misfits) {
            return Ok(None);
        }
        while !(self.patterns.is_empty() && self.excluded_patterns.is_empty()) {
            for source in self.patterns.iter().chain(&self.excluded_patterns) {
                budget.spend(pattern::written_size(source))?;
            }
            match has_match(&self.regex(Quoting::NONE), budget)? {
                Some(true) => break,
                Some(false) => return Ok(None),
                None => drop(self.excluded_patterns.pop().or_else(|| self.patterns.pop())),
            }
        }
        Ok(Some(self.constant().map(Self::exactly).unwrap_or(self)))
    }

    /// The strings as they are written, quotes included.
    pub fn regex(&self, quoting: Quoting) -> RegexAst {
        let mut all = Vec::from_iter(self.constant().map(|text| quoting.constant(text)));
        all.extend(self.patterns.iter().filter_map(|it| pattern::regex(it, quoting)));
        if all.is_empty() || self.length != (0..=UNBOUNDED) {
            let (least, most) = self.length.clone().into_inner();
            all.push(Repeat(quoting.any_character().into(), least, most));
        }
        let constants = self.excluded.iter().map(|text| quoting.constant(text));
        let patterns = self.excluded_patterns.iter().filter_map(|it| pattern::regex(it, quoting));
        let excluded = Vec::from_iter(constants.chain(patterns));
        all.extend((!excluded.is_empty()).then(|| not(Or(excluded))));
        quoting.enclose(And(all))
    }
}

/// `None` if it would take too long to find out.
pub(super) fn has_match(regex: &RegexAst, budget: &mut Budget) -> Result<Option<bool>> {
    let mut builder = RegexBuilder::new();
    let compiled = builder.mk(regex).and_then(|root| builder.into_regex_limited(root, FUEL));
    let fuel = compiled.as_ref().map_or(FUEL, |compiled| compiled.cost());
    budget.spend(STEPS_PER_SEARCH + (fuel / FUEL_PER_STEP) as usize)?;
    Ok(compiled.ok().map(|mut compiled| !compiled.always_empty()))
}
