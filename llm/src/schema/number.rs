//! The numbers that a schema allows, as a regular expression over their digits.

use llguidance::api::ParserLimits;
use llguidance::derivre::RegexAst::{self, And, Concat, Literal, NoMatch, Or};
use llguidance::{GrammarBuilder, JsonCompileOptions, panic_utils};
use serde_json::{Value, json};

use super::Budget;
use super::text::has_match;
use crate::Result;
use crate::grammar::regex::{not, regex};

const INTEGER: &str = "(0|[1-9][0-9]*)";
/// Up to the range of an `f64`.
const EXPONENT: &str = r"(-[0-9]{1,3}|\+?([0-2]?[0-9]{1,2}|30[0-8]))";

/// A bound with more digits, such as the largest `f64`, is left to the validator.
const MOST_DIGITS: usize = 60;

/// So is a step that leaves more remainders, since each is a state of the lexer.
const MOST_REMAINDERS: usize = 10_000;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Number {
    pub(super) is_integer: bool,
    /// It equals all of these.
    pub(super) constants: Vec<serde_json::Number>,
    pub(super) bounds: Vec<Bound>,
    /// It is a multiple of this.
    pub(super) step: Option<serde_json::Number>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Bound {
    pub value: serde_json::Number,
    pub is_lower: bool,
    pub is_exclusive: bool,
}

/// A number with no exponent, and no zeros at the end of its fraction.
struct Decimal {
    is_negative: bool,
    whole: String,
    fraction: String,
}

impl Number {
    /// `None` if there is no such number. What a grammar cannot enforce is left out.
    pub(super) fn settle(mut self, budget: &mut Budget) -> Result<Option<Self>> {
        let conditions = self.constants.len() + self.bounds.len();
        budget.spend(conditions * MOST_DIGITS)?;
        if conditions > 1 && has_match(&self.regex(), budget)? == Some(false) {
            return Ok(None);
        }
        if let Some(schema) = self.multiples() {
            let builder = || GrammarBuilder::new(None, ParserLimits::default());
            let compile = || JsonCompileOptions::default().json_to_llg(builder(), schema).map(drop);
            match panic_utils::catch_unwind(compile) {
                Err(error) if error.to_string().starts_with("Unsatisfiable") => return Ok(None),
                Err(_) => self.step = None,
                Ok(()) => budget.spend(MOST_REMAINDERS)?,
            }
        }
        Ok(Some(self))
    }

    /// Whether a number is of the right type and, roughly, within the bounds.
    pub fn admits(&self, number: f64) -> bool {
        let is_within = |Bound { value, is_lower, is_exclusive }: &Bound| {
            let bound = value.as_f64().unwrap_or(number);
            if number == bound { !is_exclusive } else { (number > bound) == *is_lower }
        };
        (!self.is_integer || number.fract() == 0.0)
            && self.constants.iter().all(|constant| constant.as_f64() == Some(number))
            && self.bounds.iter().all(is_within)
    }

    /// The schema to hand to llguidance, if the step needs its automaton of remainders.
    pub(super) fn multiples(&self) -> Option<Value> {
        let step = self.step.as_ref().filter(|_| self.constants.is_empty())?;
        let digits = Decimal::of(step);
        if digits.significant() == "1" || digits.remainders() > MOST_REMAINDERS {
            return None;
        }
        let kind = if self.is_integer { "integer" } else { "number" };
        let is_exact = |bound: &&Bound| bound.value.as_f64().is_some_and(|it| it.abs() < 9.01e15);
        let bounds = self.bounds.iter().filter(is_exact).map(|bound| {
            let keyword = match (bound.is_lower, bound.is_exclusive) {
                (true, false) => "minimum",
                (true, true) => "exclusiveMinimum",
                (false, false) => "maximum",
                (false, true) => "exclusiveMaximum",
            };
            json!({"type": kind, keyword: bound.value})
        });
        let all = Vec::from_iter(bounds.chain([json!({"type": kind, "multipleOf": step})]));
        Some(json!({"allOf": all, "x-guidance": {"whitespace_flexible": false}}))
    }

    pub(super) fn regex(&self) -> RegexAst {
        let constants = self.constants.iter().map(|constant| {
            let Decimal { is_negative, whole, fraction } = Decimal::of(constant);
            let sign = if is_negative { "-" } else { "" };
            let point = if fraction.is_empty() { "" } else { "." };
            Literal(format!("{sign}{whole}{point}{fraction}"))
        });
        let bounds = self.bounds.iter().filter_map(Bound::regex);
        And(constants.chain(bounds).chain([self.syntax()]).collect())
    }

    fn syntax(&self) -> RegexAst {
        let power_of_ten = self.step.as_ref().map(Decimal::of).filter(|it| it.significant() == "1");
        regex(&match power_of_ten.map(|step| step.exponent()) {
            Some(zeros @ 0..) => format!("0|-?[1-9][0-9]*0{{{zeros}}}"),
            _ if self.is_integer => format!("-?{INTEGER}"),
            Some(places) => format!(r"-?{INTEGER}(\.[0-9]{{1,{}}})?", -places),
            None if self.bounds.is_empty() => format!(r"-?{INTEGER}(\.[0-9]+)?([eE]{EXPONENT})?"),
            // With one digit before the point, the exponent alone gives the order of magnitude.
            None => format!(r"-?({INTEGER}(\.[0-9]+)?|[1-9](\.[0-9]+)?[eE]{EXPONENT})"),
        })
    }
}

impl Bound {
    fn regex(&self) -> Option<RegexAst> {
        let inward = if self.is_lower { f64::next_up } else { f64::next_down };
        let bound = match self.value.as_f64().filter(|_| may_be_rounded(&self.value)) {
            Some(rounded) => Decimal::parse(&format!("{:.0}", inward(rounded))),
            None => Decimal::of(&self.value),
        };
        if bound.whole.len() + bound.fraction.len() > MOST_DIGITS {
            return None;
        }
        let (at_least, equal) = (bound.magnitude_at_least(), bound.magnitude_equal());
        let [positive, negative] = ["[0-9].*", "-.*"].map(regex);
        let signed = |is_negative, magnitude| match is_negative {
            true => Concat(vec![Literal("-".into()), magnitude]),
            false => And(vec![positive.clone(), magnitude]),
        };
        // A bound that leads away from zero allows one sign. Any other allows all of one sign.
        let leads_away = match bound.significant().is_empty() {
            true => self.is_lower || self.is_exclusive,
            false => self.is_lower != bound.is_negative,
        };
        let (own, other) = match self.is_exclusive {
            true => (And(vec![at_least.clone(), not(equal)]), not(at_least)),
            false => (at_least.clone(), Or(vec![not(at_least), equal])),
        };
        Some(match (leads_away, self.is_lower) {
            (true, is_lower) => signed(!is_lower, own),
            (false, true) => Or(vec![positive.clone(), signed(true, other)]),
            (false, false) => Or(vec![negative, signed(false, other)]),
        })
    }
}

impl Decimal {
    fn of(number: &serde_json::Number) -> Self {
        // Unlike JSON's own formatting, Rust's never writes an exponent.
        let float = number.as_f64().filter(|_| number.is_f64());
        Self::parse(&float.map_or_else(|| number.to_string(), |float| float.to_string()))
    }

    fn parse(text: &str) -> Self {
        let digits = text.trim_start_matches('-');
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let is_negative = text.starts_with('-') && digits != "0";
        Self { is_negative, whole: whole.into(), fraction: fraction.into() }
    }

    fn significant(&self) -> String {
        [self.whole.as_str(), &self.fraction].concat().trim_matches('0').into()
    }

    /// For a step, about how many remainders its automaton has to tell apart.
    fn remainders(&self) -> usize {
        let digits = [self.whole.as_str(), &self.fraction].concat().parse().unwrap_or(usize::MAX);
        digits.max(10usize.saturating_pow(self.fraction.len() as u32))
    }

    /// The power of ten of the first digit that is not 0.
    fn exponent(&self) -> i32 {
        match self.whole.as_str() {
            "0" => -1 - self.fraction.bytes().take_while(|&digit| digit == b'0').count() as i32,
            whole => whole.len() as i32 - 1,
        }
    }

    /// The digits before the exponent, in scientific notation.
    fn mantissa(&self) -> Self {
        let digits = self.significant();
        Self::parse(&format!("{}.{}", &digits[..1], &digits[1..]))
    }

    /// Among numbers with no sign, those that are not below this one's magnitude.
    fn magnitude_at_least(&self) -> RegexAst {
        if self.significant().is_empty() {
            return regex(".*");
        }
        let power = self.exponent();
        let from = |power: i32| Self::parse(&power.to_string()).plain_at_least();
        let higher = match power {
            0.. => Concat(vec![regex(r"\+?0*"), And(vec![regex(INTEGER), from(power + 1)])]),
            _ => Or(vec![
                regex(r"\+?[0-9]+"),
                Concat(vec![regex("-0*"), And(vec![regex(INTEGER), not(from(-power))])]),
            ]),
        };
        Or(vec![
            self.plain_at_least(),
            Concat(vec![regex("[0-9.]+[eE]"), higher]),
            Concat(vec![self.mantissa().plain_at_least(), self.same_exponent()]),
        ])
    }

    fn magnitude_equal(&self) -> RegexAst {
        let scientific = match self.significant().is_empty() {
            true => NoMatch,
            false => Concat(vec![self.mantissa().plain_equal(), self.same_exponent()]),
        };
        Or(vec![self.plain_equal(), scientific])
    }

    fn same_exponent(&self) -> RegexAst {
        regex(&match self.exponent() {
            0 => "[eE][+-]?0+".into(),
            power @ 1.. => format!(r"[eE]\+?0*{power}"),
            power => format!("[eE]-0*{}", -power),
        })
    }

    /// A number with no exponent is not smaller if it has more digits before the point, or as many
    /// and no smaller digit where it first differs.
    fn plain_at_least(&self) -> RegexAst {
        let text = format!("{}.{}", self.whole, self.fraction);
        let text = text.trim_end_matches(['0', '.']);
        let mut starts = vec![text.replace('.', r"\.")];
        for (at, digit) in text.bytes().enumerate().filter(|(_, it)| (b'0'..=b'8').contains(it)) {
            starts.push(format!("{}[{}-9]", text[..at].replace('.', r"\."), char::from(digit + 1)));
        }
        let with_digits = |count: String| regex(&format!(r"[0-9]{{{count}}}(\.[0-9]+)?"));
        let start = regex(&format!("({})[0-9.]*", starts.join("|")));
        Or(vec![
            with_digits(format!("{},", self.whole.len() + 1)),
            And(vec![with_digits(self.whole.len().to_string()), start]),
        ])
    }

    fn plain_equal(&self) -> RegexAst {
        let Self { whole, fraction, .. } = self;
        let optional = if fraction.is_empty() { "?" } else { "" };
        regex(&format!(r"{whole}(\.{fraction}0*){optional}"))
    }
}

/// An integer of over 64 bits is read as the nearest `f64`.
pub(super) fn may_be_rounded(number: &serde_json::Number) -> bool {
    number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= 2f64.powi(63))
}
