//! Attention, with and without a cache. Both read keys and values from pages.

mod attend;
mod store;

use siskin_kernels::{Head, PAGE_TOKENS};

use self::attend::Attender;
use self::store::Storer;
use super::schedule::attention::Segment;
use super::{Port, Run, Scene, Step, check_indices};
use crate::Result;
use crate::cpu::state::{CachePlace, CpuSequence};
use crate::memory::product;

pub(crate) use attend::Questions;
pub(crate) use store::KeysAndValues;

/// Appends to a cache. It writes only past each state's length, so a failed pass leaves no trace.
pub(crate) struct Store {
    pub given: KeysAndValues,
    pub cache: CachePlace,
}

impl Step for Store {
    fn run(&self, run: &mut Run<'_>) -> Result<()> {
        let (scene, lists) = (run.scene, &mut run.workspace.attention);
        list_sequences(scene.sequences, &mut lists.keys);
        let locate =
            |sequence: usize, head, page| scene.sequences[sequence].page(&self.cache, head, page);
        let CachePlace { heads, head, .. } = self.cache;
        let storer = Storer { scene, given: &self.given, heads, head, locate: &locate };
        storer.run(run.team, &lists.keys, &mut lists.page_runs)
    }
}

/// Causal attention to a cache.
pub(crate) struct Causal {
    pub questions: Questions,
    /// Which tokens of the pass the queries belong to, if not all.
    pub tokens: Option<Port>,
    pub cache: CachePlace,
}

impl Step for Causal {
    fn run(&self, run: &mut Run<'_>) -> Result<()> {
        let (scene, lists) = (run.scene, &mut run.workspace.attention);
        match self.tokens {
            Some(tokens) => list_chosen(scene, scene.matrix(tokens).indices(), &mut lists.queries)?,
            None => list_sequences(scene.sequences, &mut lists.queries),
        }
        let window = self.cache.window.unwrap_or(usize::MAX);
        let attender = Attender {
            scene,
            questions: &self.questions,
            key_heads: self.cache.heads,
            head: self.cache.head,
            segments: &lists.queries,
            locate: &|sequence, head, page| scene.sequences[sequence].page(&self.cache, head, page),
            visible: &|_, position| (position + 1).saturating_sub(window)..position + 1,
        };
        attender.run(run.team, &mut lists.tasks, &mut run.workspace.memory)
    }
}

/// Attention with no cache and no mask.
pub(crate) struct Unmasked {
    pub questions: Questions,
    pub given: KeysAndValues,
    pub key_heads: usize,
    pub head: Head,
    /// Whether each sequence sees only itself.
    pub by_sequence: bool,
}

impl Step for Unmasked {
    fn run(&self, run: &mut Run<'_>) -> Result<()> {
        let (scene, lists) = (run.scene, &mut run.workspace.attention);
        let (heads, head) = (self.key_heads, self.head);
        let key_count = scene.matrix(self.given.keys).rows / heads;
        let query_count = scene.matrix(self.questions.queries).rows / self.questions.heads;
        for (list, count) in [(&mut lists.queries, query_count), (&mut lists.keys, key_count)] {
            if self.by_sequence {
                list_sequences(scene.sequences, list);
                list.iter_mut().for_each(|segment| segment.position = 0);
            } else {
                list.clear();
                list.push(Segment { sequence: 0, tokens: 0..count, position: 0 });
            }
        }

        // One page more for each sequence lets each start on a page of its own.
        let pages = key_count / PAGE_TOKENS + lists.keys.len();
        lists.pages.reserve(product([heads, pages, head.page_bytes()])?)?;
        let (memory, keys) = (&lists.pages, &lists.keys);
        let locate = |sequence: usize, key_head: usize, page: usize| {
            let first = keys[sequence].tokens.start / PAGE_TOKENS + sequence;
            (memory, (key_head * pages + first + page) * head.page_bytes())
        };
        let storer = Storer { scene, given: &self.given, heads, head, locate: &locate };
        storer.run(run.team, keys, &mut lists.page_runs)?;

        let attender = Attender {
            scene,
            questions: &self.questions,
            key_heads: heads,
            head,
            segments: &lists.queries,
            locate: &locate,
            visible: &|sequence, _| 0..keys[sequence].tokens.len(),
        };
        attender.run(run.team, &mut lists.tasks, &mut run.workspace.memory)
    }
}

fn list_sequences(sequences: &[CpuSequence<'_>], segments: &mut Vec<Segment>) {
    segments.clear();
    for (sequence, own) in sequences.iter().enumerate() {
        segments.push(Segment { sequence, tokens: own.rows.clone(), position: own.position });
    }
}

fn list_chosen(scene: &Scene<'_>, rows: &[u32], segments: &mut Vec<Segment>) -> Result<()> {
    check_indices(rows, scene.sequences.last().map_or(0, |last| last.rows.end))?;
    segments.clear();
    for (token, &row) in rows.iter().enumerate() {
        let sequence = scene.sequence_at(row as usize);
        let own = &scene.sequences[sequence];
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
