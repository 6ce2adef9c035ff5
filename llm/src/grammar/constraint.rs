//! Which tokens may come next in one answer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::{fmt, slice};

use llguidance::Matcher;
use llguidance::toktrie::SimpleVob;

use super::{Compiler, Grammar, refusal};
use crate::{Error, ErrorKind, Result};

/// Holds an answer to any one of several grammars. It is never shown the model's thoughts.
pub(crate) struct Constraint {
    /// The grammars that the answer still fits.
    matchers: Vec<Matcher>,
    /// The tokens to come of the marker with which the model may still begin a thought.
    opener: VecDeque<u32>,
    is_within_opener: bool,
    /// The control tokens that count as their spelling, each with ordinary tokens that spell it.
    markers: Vec<(u32, Vec<u32>)>,
    allowed: SimpleVob,
    compiler: Arc<Compiler>,
}

impl Constraint {
    /// `thought` is the marker that the model may write first, if it can think. The control tokens
    /// within `markup` may stand for their spelling.
    pub fn new(
        compiler: &Arc<Compiler>,
        grammars: &[Grammar],
        thought: Option<&str>,
        markup: &str,
    ) -> Result<Self> {
        if !grammars.iter().all(|grammar| Arc::ptr_eq(&grammar.compiler, compiler)) {
            return Err(Error::invalid_input("the JSON schema or the grammar is another model's"));
        }
        // A model that was trained to think has a token for it.
        let opener = thought.and_then(|marker| {
            let (first, end) = compiler.tokenizer().special_at(marker, 0)?;
            let rest = compiler.trie().greedy_tokenize(&marker.as_bytes()[end..]);
            Some([first].into_iter().chain(rest).collect())
        });
        let tokenizer = compiler.tokenizer();
        let markers = markup.match_indices(['<', '[']).filter_map(|(start, _)| {
            // A separator decodes as it is spelled, so the grammar takes it as text.
            let token =
                tokenizer.reserved_at(markup, start).filter(|&it| tokenizer.is_control(it))?;
            Some((token, compiler.trie().greedy_tokenize(tokenizer.spelling(token)?.as_bytes())))
        });
        Ok(Self {
            compiler: Arc::clone(compiler),
            matchers: grammars.iter().map(|grammar| grammar.matcher.deep_clone()).collect(),
            opener: opener.unwrap_or_default(),
            is_within_opener: false,
            markers: markers.collect(),
            allowed: compiler.trie().alloc_token_set(),
        })
    }

    /// For a grammar whose text has already begun. `None` if that text does not fit.
    pub fn after(grammar: &Grammar, text: &str, markup: &str) -> Result<Option<Self>> {
        let mut constraint = Self::new(&grammar.compiler, slice::from_ref(grammar), None, markup)?;
        let tokens = grammar.compiler.trie().greedy_tokenize(text.as_bytes());
        let taken = constraint.matchers[0].try_consume_tokens(&tokens).map_err(failure)?;
        Ok((taken == tokens.len()).then_some(constraint))
    }

    /// A bit for each token, set if it may come next. With `may_end`, the answer can end here even
    /// if its grammar goes on.
    pub fn allowed(&mut self, end_tokens: &[u32], mut may_end: bool) -> Result<&[u32]> {
        self.allowed.set_all(false);
        if !self.is_within_opener {
            for matcher in &mut self.matchers {
                self.allowed.or(&matcher.compute_mask().map_err(failure)?);
                may_end |= matcher.is_accepting().map_err(failure)?;
                for (marker, spelling) in &self.markers {
                    if takes(matcher, spelling)? {
                        self.allowed.allow_token(*marker);
                    }
                }
            }
        }
        end_tokens.iter().for_each(|&token| self.allowed.set(token as usize, may_end));
        if let Some(&token) = self.opener.front() {
            self.allowed.allow_token(token);
        }
        Ok(self.allowed.as_slice())
    }

    /// Takes in a token that was allowed, and is no end token.
    pub fn push(&mut self, token: u32) -> Result<()> {
        if self.opener.pop_front() == Some(token) {
            self.is_within_opener = !self.opener.is_empty();
            return Ok(());
        }
        self.opener.clear();
        let spelling = self.markers.iter().find(|(marker, _)| *marker == token);
        for index in (0..self.matchers.len()).rev() {
            let matcher = &mut self.matchers[index];
            let tokens = match spelling {
                Some((_, spelling)) if takes(matcher, spelling)? => spelling,
                _ => slice::from_ref(&token),
            };
            if matcher.try_consume_tokens(tokens).map_err(failure)? == 0 {
                self.matchers.remove(index);
            }
        }
        if self.matchers.is_empty() {
            let message = format!("the grammar allowed token {token}, and then refused it");
            return Err(Error::new(ErrorKind::Internal, message));
        }
        Ok(())
    }

    /// Takes in text that the model has written in some other way.
    pub fn push_markup(&mut self, text: &str) -> Result<()> {
        let tokens = self.compiler.tokenizer().encode_with(text, |_| true)?;
        tokens.into_iter().try_for_each(|token| self.push(token))
    }

    /// Whether the answer is whole, and nothing could be added to it.
    pub fn is_complete(&self) -> bool {
        self.matchers.iter().any(Matcher::is_stopped)
    }
}

fn takes(matcher: &mut Matcher, tokens: &[u32]) -> Result<bool> {
    Ok(matcher.validate_tokens(tokens).map_err(failure)? == tokens.len())
}

fn failure(error: impl fmt::Display) -> Error {
    refusal(error).about("the answer cannot be held to its schema or grammar")
}
