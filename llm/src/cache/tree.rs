//! A radix tree of token sequences, with the state after some of them. Each choice of adapters has
//! branches of its own from the root.

use std::collections::BTreeMap;
use std::{iter, mem};

use siskin_ggml::State;

use crate::network::AdapterScales;
use crate::tokenizer::common_prefix;

/// Names an entry until it is next used. Those used later have greater ids.
pub(crate) type EntryId = u64;

/// Some tokens, and the adapters that they are read with.
pub(crate) type Key<'a> = (&'a AdapterScales, &'a [u32]);

const ROOT: usize = 0;

pub(super) struct PrefixTree {
    /// Nodes refer to each other by index, so that no walk recurses.
    nodes: Vec<Node>,
    free: Vec<usize>,
    /// The node of each entry, least recently used first.
    entries: BTreeMap<EntryId, usize>,
    last_id: EntryId,
}

/// Each but the root has an entry or several children.
#[derive(Default)]
struct Node {
    parent: usize,
    /// The tokens that lead here from the parent.
    edge: Vec<u32>,
    /// The number of tokens from the root.
    depth: usize,
    scales: AdapterScales,
    /// By their scales, and the first token of their edges.
    children: BTreeMap<(AdapterScales, u32), usize>,
    entry: Option<Entry>,
}

struct Entry {
    id: EntryId,
    state: State,
    is_checkpoint: bool,
}

impl Default for PrefixTree {
    fn default() -> Self {
        Self {
            nodes: vec![Node::default()],
            free: Vec::new(),
            entries: BTreeMap::new(),
            last_id: 0,
        }
    }
}

impl PrefixTree {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The state of the longest prefix of the tokens that can be continued, if that is longer than
    /// `known`, and the number of them that are in the tree.
    pub fn find(&mut self, key: Key, known: usize) -> (Option<State>, usize) {
        let (end, matched) = self.descend(key);
        let candidates = self.ancestors(end).chain(self.nearest_entry(end));
        let reach = |node: usize| Some((self.state(node)?.rewind_target(matched), node));
        let best = candidates.filter_map(reach).max_by_key(|&(len, _)| len);
        let Some((len, node)) = best.filter(|&(len, _)| len > known) else {
            return (None, matched);
        };
        // Nearly all prompts share a few tokens, which is no sign that the rest is wanted.
        if 2 * len >= self.nodes[node].depth {
            self.touch(node);
        }
        let mut state = self.state(node).map(State::fork);
        state.iter_mut().for_each(|state| _ = state.rewind(len));
        (state, matched)
    }

    /// Adds the state after `tokens`. It replaces those of their prefixes that are not checkpoints.
    pub fn insert(&mut self, (scales, tokens): Key, state: State, is_checkpoint: bool) {
        let (end, matched) = self.descend((scales, tokens));
        let covers = |&node: &usize| {
            let is_same = self.nodes[node].depth == matched;
            let reach = self.state(node).map(|it| it.rewind_target(matched));
            matched == tokens.len() && reach == Some(matched) && (is_same || !is_checkpoint)
        };
        if let Some(node) = self.nearest_entry(end).filter(covers) {
            self.nodes[node].entry.iter_mut().for_each(|it| it.is_checkpoint |= is_checkpoint);
            return self.touch(node);
        }

        let mut node = self.split(end, matched);
        if matched < tokens.len() {
            node = self.add(node, scales.clone(), tokens[matched..].to_vec());
        }
        self.last_id += 1;
        self.entries.insert(self.last_id, node);
        self.nodes[node].entry = Some(Entry { id: self.last_id, state, is_checkpoint });

        let entries = self.ancestors(node).skip(1).filter_map(|it| self.nodes[it].entry.as_ref());
        for id in Vec::from_iter(entries.filter(|it| !it.is_checkpoint).map(|it| it.id)) {
            self.remove(id);
        }
    }

    /// Removes the least recently used entry, if there is any.
    pub fn evict(&mut self) -> bool {
        self.entries.keys().next().copied().inspect(|&id| self.remove(id)).is_some()
    }

    /// The entries that no other continues, most recently used first.
    pub fn leaves(&self) -> Vec<EntryId> {
        let entries = self.entries.iter().rev();
        entries.filter(|&(_, &node)| self.nodes[node].children.is_empty()).map(|it| *it.0).collect()
    }

    pub fn tokens_of(&self, id: EntryId) -> Option<(AdapterScales, Vec<u32>)> {
        let path = Vec::from_iter(self.ancestors(*self.entries.get(&id)?));
        let tokens = path.iter().rev().flat_map(|&node| &self.nodes[node].edge);
        Some((self.nodes[*path.first()?].scales.clone(), tokens.copied().collect()))
    }

    /// The states of all the prefixes of the tokens, shortest first.
    pub fn states_along(&self, key: Key) -> Vec<State> {
        let (end, matched) = self.descend(key);
        let states = self.ancestors(end).filter_map(|node| self.state(node));
        let mut states = Vec::from_iter(states.filter(|it| it.len() <= matched).map(State::fork));
        states.reverse();
        states
    }

    /// The node in whose edge the tokens end or part from the tree, and how many of them match.
    fn descend(&self, (scales, tokens): Key) -> (usize, usize) {
        let (mut node, mut matched) = (ROOT, 0);
        while matched == self.nodes[node].depth
            && let Some(&child) = tokens
                .get(matched)
                .and_then(|&it| self.nodes[node].children.get(&(scales.clone(), it)))
        {
            node = child;
            matched += common_prefix(&self.nodes[node].edge, &tokens[matched..]);
        }
        (node, matched)
    }

    /// A node and those above it, without the root.
    fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        let path = iter::successors(Some(node), |&node| Some(self.nodes[node].parent));
        path.take_while(|&node| node != ROOT)
    }

    /// The shortest entry at or below a node. A sliding window can be rewound only a little way.
    fn nearest_entry(&self, node: usize) -> Option<usize> {
        let (mut pending, mut found) = (Vec::from_iter((node != ROOT).then_some(node)), Vec::new());
        while let Some(node) = pending.pop() {
            match self.nodes[node].entry {
                Some(_) => found.push(node),
                None => pending.extend(self.nodes[node].children.values()),
            }
        }
        found.into_iter().min_by_key(|&node| self.nodes[node].depth)
    }

    fn state(&self, node: usize) -> Option<&State> {
        self.nodes[node].entry.as_ref().map(|entry| &entry.state)
    }

    fn touch(&mut self, node: usize) {
        if let Some(entry) = &mut self.nodes[node].entry {
            self.last_id += 1;
            self.entries.remove(&mem::replace(&mut entry.id, self.last_id));
            self.entries.insert(self.last_id, node);
        }
    }

    /// The node at a depth within this one's edge, which is made if need be.
    fn split(&mut self, node: usize, depth: usize) -> usize {
        let Node { parent, edge, depth: end, .. } = &mut self.nodes[node];
        if depth == *end {
            return node;
        }
        let (parent, upper) = (*parent, edge.drain(..edge.len() - (*end - depth)).collect());
        let middle = self.add(parent, self.nodes[node].scales.clone(), upper);
        self.attach(node, middle);
        middle
    }

    fn add(&mut self, parent: usize, scales: AdapterScales, edge: Vec<u32>) -> usize {
        let node = self.free.pop().unwrap_or_else(|| {
            self.nodes.push(Node::default());
            self.nodes.len() - 1
        });
        let depth = self.nodes[parent].depth + edge.len();
        self.nodes[node] = Node { edge, depth, scales, ..Node::default() };
        self.attach(node, parent);
        node
    }

    /// It takes the place of any child whose edge starts with the same token.
    fn attach(&mut self, node: usize, parent: usize) {
        let first = (self.nodes[node].scales.clone(), self.nodes[node].edge[0]);
        self.nodes[node].parent = parent;
        self.nodes[parent].children.insert(first, node);
    }

    /// Removes an entry, and the nodes that then serve no purpose.
    fn remove(&mut self, id: EntryId) {
        let Some(mut node) = self.entries.remove(&id) else { return };
        self.nodes[node].entry = None;
        while node != ROOT
            && self.nodes[node].entry.is_none()
            && self.nodes[node].children.len() < 2
        {
            let Node { parent, edge, scales, children, .. } = mem::take(&mut self.nodes[node]);
            self.free.push(node);
            self.nodes[parent].children.remove(&(scales, edge[0]));
            if let Some(child) = children.into_values().next() {
                self.nodes[child].edge.splice(..0, edge);
                self.attach(child, parent);
            }
            node = parent;
        }
    }
}
