//! An answer as blocks of thought, text and calls, one after another. The Responses and Messages APIs
//! both have it so.

use siskin_llm::Piece;

use super::reply::call_id;

#[derive(Clone, PartialEq)]
pub enum Kind {
    Thought,
    Text,
    Call { id: String, name: String },
}

pub struct Block {
    pub kind: Kind,
    /// For a call, its arguments.
    pub text: String,
}

pub enum Change {
    Start,
    Delta(String),
    Stop,
}

#[derive(Default)]
pub struct Blocks {
    pub all: Vec<Block>,
    /// White space that is no block of its own, unless text follows or it is the whole answer.
    space: String,
}

impl Blocks {
    /// What a piece changes, each with the number of its block.
    pub fn push(&mut self, piece: &Piece) -> Vec<(usize, Change)> {
        let mut changes = Vec::new();
        if !piece.reasoning().is_empty() {
            self.add(Some(Kind::Thought), piece.reasoning(), &mut changes);
        }
        self.space += piece.text();
        let is_due = self.all.last().is_some_and(|last| last.kind == Kind::Text)
            || !self.space.trim().is_empty()
            || piece.finish().is_some() && self.all.is_empty() && piece.tool_calls().is_empty();
        if is_due && !self.space.is_empty() {
            let text = std::mem::take(&mut self.space);
            self.add(Some(Kind::Text), &text, &mut changes);
        }
        for part in piece.tool_calls() {
            let kind = part.name().map(|name| Kind::Call { id: call_id(), name: name.into() });
            self.add(kind, part.arguments(), &mut changes);
        }
        if piece.finish().is_some() {
            changes.extend(self.all.len().checked_sub(1).map(|last| (last, Change::Stop)));
        }
        changes
    }

    /// With no kind, the text is more of the latest call.
    fn add(&mut self, kind: Option<Kind>, text: &str, changes: &mut Vec<(usize, Change)>) {
        let is_more = kind.is_none();
        if let Some(kind) =
            kind.filter(|kind| self.all.last().is_none_or(|last| last.kind != *kind))
        {
            changes.extend(self.all.len().checked_sub(1).map(|last| (last, Change::Stop)));
            changes.push((self.all.len(), Change::Start));
            self.all.push(Block { kind, text: String::new() });
        }
        let fits = |block: &Block| !is_more || matches!(block.kind, Kind::Call { .. });
        if let Some(index) = self.all.iter().rposition(fits).filter(|_| !text.is_empty()) {
            self.all[index].text += text;
            changes.push((index, Change::Delta(text.into())));
        }
    }
}
