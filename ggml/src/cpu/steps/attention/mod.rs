//! Attention, with and without a KV cache. Both read keys and values from pages.

mod flash;
mod store;

use siskin_kernels::{Head, PAGE_TOKENS};

use self::flash::FlashAttention;
use self::store::KvWriter;
use super::schedule::attention::Segment;
use super::{Port, Step, StepContext, StepRunner, check_indices};
use crate::Result;
use crate::backend::{CachePlace, Sequence};
use crate::memory::product;

pub(crate) use flash::QueryPorts;
pub(crate) use store::KvPorts;

/// Appends to a KV cache. It writes only past each sequence's position, so a failed pass leaves no
/// trace.
pub(crate) struct StoreKv {
    pub kv: KvPorts,
    pub cache: CachePlace,
}

impl Step for StoreKv {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (context, buffers) = (run.context, &mut run.workspace.attention);
        list_sequences(context.sequences, &mut buffers.keys);
        let locate =
            |sequence: usize, head, page| context.sequences[sequence].page(&self.cache, head, page);
        let CachePlace { heads, head, .. } = self.cache;
        let writer = KvWriter { context, kv: &self.kv, heads, head, locate: &locate };
        writer.run(run.pool, &buffers.keys, &mut buffers.page_runs)
    }
}

/// Causal attention over a KV cache.
pub(crate) struct CausalAttention {
    pub queries: QueryPorts,
    /// Which tokens of the pass the queries belong to, if not all.
    pub tokens: Option<Port>,
    pub cache: CachePlace,
}

impl Step for CausalAttention {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (context, buffers) = (run.context, &mut run.workspace.attention);
        match self.tokens {
            Some(tokens) => {
                list_chosen(context, context.matrix(tokens).indices(), &mut buffers.queries)?
            }
            None => list_sequences(context.sequences, &mut buffers.queries),
        }
        let window = self.cache.window.unwrap_or(usize::MAX);
        let attention = FlashAttention {
            context,
            queries: &self.queries,
            kv_heads: self.cache.heads,
            head: self.cache.head,
            segments: &buffers.queries,
            locate: &|sequence, head, page| {
                context.sequences[sequence].page(&self.cache, head, page)
            },
            visible: &|sequence, position| {
                let end = match &context.sequences[sequence] {
                    own if own.is_bidirectional && self.queries.scoring.sees_ahead => {
                        own.position + own.rows.len()
                    }
                    _ => position + 1,
                };
                (position + 1).saturating_sub(window)..end
            },
        };
        attention.run(run.pool, &mut buffers.tasks, &mut run.workspace.memory)
    }
}

/// Attention with no cache.
pub(crate) struct UncachedAttention {
    pub queries: QueryPorts,
    pub kv: KvPorts,
    pub kv_heads: usize,
    pub head: Head,
    /// Whether each sequence sees only itself.
    pub by_sequence: bool,
}

impl Step for UncachedAttention {
    fn run(&self, run: &mut StepRunner<'_>) -> Result<()> {
        let (context, buffers) = (run.context, &mut run.workspace.attention);
        let (heads, head) = (self.kv_heads, self.head);
        let key_count = context.matrix(self.kv.keys).rows / heads;
        let query_count = context.matrix(self.queries.input).rows / self.queries.heads;
        for (list, count) in [(&mut buffers.queries, query_count), (&mut buffers.keys, key_count)] {
            if self.by_sequence {
                list_sequences(context.sequences, list);
                list.iter_mut().for_each(|segment| segment.position = 0);
            } else {
                list.clear();
                list.push(Segment { sequence: 0, tokens: 0..count, position: 0 });
            }
        }

        // One page more for each sequence lets each start on a page of its own.
        let pages = key_count / PAGE_TOKENS + buffers.keys.len();
        buffers.pages.reserve(product([heads, pages, head.page_bytes()])?)?;
        let (memory, keys) = (&buffers.pages, &buffers.keys);
        let locate = |sequence: usize, kv_head: usize, page: usize| {
            let first = keys[sequence].tokens.start / PAGE_TOKENS + sequence;
            (memory, (kv_head * pages + first + page) * head.page_bytes())
        };
        let writer = KvWriter { context, kv: &self.kv, heads, head, locate: &locate };
        writer.run(run.pool, keys, &mut buffers.page_runs)?;

        let [before, after] = self.queries.scoring.window.unwrap_or([usize::MAX; 2]);
        let attention = FlashAttention {
            context,
            queries: &self.queries,
            kv_heads: heads,
            head,
            segments: &buffers.queries,
            locate: &locate,
            visible: &|sequence, position| {
                let window = position.saturating_sub(before)..(position + 1).saturating_add(after);
                let count = keys[sequence].tokens.len();
                window.start.min(count)..window.end.min(count)
            },
        };
        attention.run(run.pool, &mut buffers.tasks, &mut run.workspace.memory)
    }
}

fn list_sequences(sequences: &[Sequence<'_>], segments: &mut Vec<Segment>) {
    segments.clear();
    for (sequence, own) in sequences.iter().enumerate() {
        segments.push(Segment { sequence, tokens: own.rows.clone(), position: own.position });
    }
}

fn list_chosen(context: &StepContext<'_>, rows: &[u32], segments: &mut Vec<Segment>) -> Result<()> {
    check_indices(rows, context.sequences.last().map_or(0, |last| last.rows.end))?;
    segments.clear();
    for (token, &row) in rows.iter().enumerate() {
        let sequence = context.sequence_at(row as usize);
        let own = &context.sequences[sequence];
        let position = own.position + row as usize - own.rows.start;
        match segments.last_mut() {
            Some(last)
                if last.sequence == sequence && last.position + last.tokens.len() == position =>
            {
                last.tokens.end += 1;
            }
            _ => segments.push(Segment { sequence, tokens: token..token + 1, position }),
        }
    }
    Ok(())
}
