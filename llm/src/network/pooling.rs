//! The head of an embedding model or a reranker: from a text's hidden states to one row.

use siskin_ggml::Node;

use super::parts::Linear;
use super::reader::FamilyReader;
use crate::Result;

pub(super) const POOLING: &str = "pooling_type";
pub(super) const RANK: u32 = 4;
pub(super) const CLASSIFIER: [&str; 2] = ["cls", "cls.output"];

/// The matrices of sentence-transformers' Dense modules.
const DENSE: [&str; 2] = ["dense_2", "dense_3"];

#[derive(Clone, Copy)]
enum Pooling {
    Mean,
    First,
    Last,
}

#[derive(Clone)]
pub(super) struct Pooler {
    pooling: Pooling,
    /// Each matrix, and whether tanh follows it.
    dense: Vec<(Linear, bool)>,
    pub width: usize,
}

impl Pooler {
    pub fn read(model: FamilyReader) -> Result<Self> {
        let has = |name: &&str| model.has(&format!("{name}.weight"));
        let pooling = match model.get(POOLING)? {
            _ if CLASSIFIER.iter().any(has) => return Self::read_classifier(model),
            // sentence-transformers, too, takes the mean of a model that does not say.
            None | Some(0 | 1) => Pooling::Mean,
            Some(2) => Pooling::First,
            Some(3) => Pooling::Last,
            Some(RANK) => return Err(model.damaged("the reranker lacks the tensor cls.weight")),
            Some(other) => return Err(model.unsupported(format!("the pooling_type {other}"))),
        };
        let mut pooler = Self { pooling, dense: Vec::new(), width: model.width };
        for name in DENSE.into_iter().filter(has) {
            let is_tanh = match model.get::<&str>(&format!("{name}_activation"))? {
                None => false,
                Some("tanh") => true,
                Some(other) => return Err(model.unsupported(format!("the activation {other:?}"))),
            };
            pooler.push(model, name, is_tanh)?;
        }
        Ok(pooler)
    }

    /// BERT's pooler, and then a score. Some small rerankers have only the score, under either name.
    fn read_classifier(model: FamilyReader) -> Result<Self> {
        if model.is_causal || model.has("cls.norm.weight") {
            return Err(model.unsupported("a reranker that is not of the BERT family"));
        }
        let names =
            Vec::from_iter(CLASSIFIER.into_iter().filter(|it| model.has(&format!("{it}.weight"))));
        let mut pooler = Self { pooling: Pooling::First, dense: Vec::new(), width: model.width };
        for (index, name) in names.iter().enumerate() {
            pooler.push(model, name, index + 1 < names.len())?;
        }
        match (pooler.width, names.len()) {
            (1, 1) if names[0] == CLASSIFIER[1] => Err(model.damaged(
                "the reranker lacks BERT's pooler (cls.weight), which llama.cpp's converter drops",
            )),
            (1, _) => Ok(pooler),
            (labels, _) => Err(model.unsupported(format!("a classifier with {labels} labels"))),
        }
    }

    fn push(&mut self, mut model: FamilyReader, name: &str, is_tanh: bool) -> Result<()> {
        let outputs = model.rows(&format!("{name}.weight"))?;
        model.biased = false;
        self.dense.push((Linear::read(model, name, outputs, self.width)?, is_tanh));
        self.width = outputs;
        Ok(())
    }

    /// Makes a reranker give the vector from which it would have made its score.
    pub fn drop_score(&mut self) {
        if let Some((score, _)) = self.dense.pop_if(|_| self.width == 1) {
            self.width = score.inputs();
        }
    }

    /// A row for each text, given the row of its `last` token.
    pub fn apply<'g>(&self, hidden: Node<'g>, positions: Node<'g>, last: Node<'g>) -> Node<'g> {
        let first = last.to_f32() - positions.rows(last).to_f32();
        let pooled = match self.pooling {
            Pooling::First => hidden.rows(first.to_u32()),
            Pooling::Last => hidden.rows(last),
            Pooling::Mean => {
                let column = |x: Node<'g>| x.reshape((last.size(0), 1));
                let rows = hidden.graph().arange(hidden.size(0));
                let own =
                    rows.greater_equal(column(first)) * rows.less_equal(column(last.to_f32()));
                own.matmul(hidden) / column(own.sum(1))
            }
        };
        self.dense.iter().fold(pooled, |x, (linear, is_tanh)| match is_tanh {
            true => linear.apply(x).tanh(),
            false => linear.apply(x),
        })
    }
}
