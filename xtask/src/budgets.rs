//! Committed counts of instructions, which a change may pass by only a little.

use std::{collections::BTreeMap, fs};

use anyhow::{Context, Result, ensure};

use crate::shell::root;

const ALLOWANCE: f64 = 1.05;

/// A file with a heading on its first line. Each other line holds a label, then a number.
#[derive(Default)]
pub struct Budgets {
    heading: String,
    pub counts: BTreeMap<String, u64>,
}

impl Budgets {
    /// Reads a file of the workspace.
    pub fn read(path: &str) -> Result<Self> {
        Self::parse(&fs::read_to_string(root().join(path))?).context(path.to_owned())
    }

    pub fn write(&self, path: &str) -> Result<()> {
        Ok(fs::write(root().join(path), self.text())?)
    }

    pub fn check(&self, label: &str, count: u64) -> Result<()> {
        let budget = self.counts.get(label);
        let budget = budget.with_context(|| format!("{label} has no budget; --write sets one"))?;
        ensure!(
            count as f64 <= ALLOWANCE * *budget as f64,
            "{label}: {count} instructions, on a budget of {budget}"
        );
        Ok(())
    }

    /// How far a count is from its budget, if it has one.
    pub fn change(&self, label: &str, count: u64) -> String {
        let percent = self.counts.get(label).map(|&it| 100.0 * (count as f64 / it as f64 - 1.0));
        percent.map(|percent| format!("{percent:+.1}%")).unwrap_or_default()
    }

    fn parse(text: &str) -> Result<Self> {
        let budget = |line: &str| {
            let (label, count) = line.trim_end().rsplit_once(' ')?;
            Some((label.trim_end().to_owned(), count.parse().ok()?))
        };
        let mut lines = text.lines().filter(|line| !line.trim().is_empty());
        let heading = lines.next().filter(|line| line.starts_with('#')).context("no heading")?;
        let counts =
            lines.map(|line| budget(line).with_context(|| format!("{line:?} is no budget")));
        Ok(Self { heading: heading.to_owned(), counts: counts.collect::<Result<_>>()? })
    }

    fn text(&self) -> String {
        let lines = self.counts.iter().map(|(label, count)| format!("{label:32} {count:>10}\n"));
        format!("{}\n{}", self.heading, lines.collect::<String>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_fails_past_five_percent_over_or_with_no_budget() {
        let label = "neon Q4_0 prompt";
        let written = Budgets { heading: "# Counts".into(), counts: [(label.into(), 2000)].into() };
        let budgets = Budgets::parse(&written.text()).unwrap();
        assert_eq!(
            [1000, 2100, 2101].map(|count| budgets.check(label, count).is_ok()),
            [true, true, false]
        );
        assert!(budgets.check("neon Q8_0 prompt", 1).is_err());
    }
}
