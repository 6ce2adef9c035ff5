//! How many tokens one session may hold: the context size, or fewer if the budget is too small.

use std::fmt;

use bytesize::ByteSize;
use siskin_ggml::StatePool;

use crate::cache::Budget;
use crate::{Error, ErrorKind, Result};

pub(super) struct TokenLimit {
    pub context_size: usize,
    pub batch_size: usize,
    pub tokens: usize,
    budget: Budget,
    /// It stays empty, and is asked only for sizes.
    pool: StatePool,
}

impl TokenLimit {
    /// It is an error if the budget cannot hold a single token.
    pub fn new(
        context_size: usize,
        batch_size: usize,
        budget: Budget,
        pool: StatePool,
    ) -> Result<Self> {
        let tokens = budget.tokens(context_size, |tokens| pool.peak_bytes(tokens, batch_size));
        if tokens == 0 {
            let (least, given) = (ByteSize(pool.peak_bytes(1, batch_size)), ByteSize(budget.most));
            return Err(Error::invalid_input(format!(
                "the model needs at least {least} of KV cache, but the budget (cache-memory) is {given}"
            )));
        }
        Ok(Self { context_size, batch_size, tokens, budget, pool })
    }

    pub fn check(&self, tokens: usize) -> Result<()> {
        if tokens > self.context_size {
            return Err(self.beyond_context(format_args!("{tokens} tokens")));
        }
        if tokens > self.tokens {
            let message = format!(
                "the prompt has {tokens} tokens, which need {} of KV cache, but the budget \
                 (cache-memory) is {}, which holds {}; shorten it, or raise the budget",
                ByteSize(self.pool.peak_bytes(tokens, self.batch_size)),
                ByteSize(self.budget.most),
                self.tokens
            );
            return Err(Error::new(ErrorKind::PromptTooLong, message));
        }
        Ok(())
    }

    pub fn beyond_context(&self, size: fmt::Arguments<'_>) -> Error {
        let message = format!(
            "the prompt has {size}, but the context holds {}; shorten it, or raise the context size",
            self.context_size
        );
        Error::new(ErrorKind::PromptTooLong, message)
    }
}
