//! The special tokens that an embedding model's tokenizer puts round a text.

use serde_json::Value;
use siskin_ggml::GgufWriter;

use super::tokenizer_json::steps;

#[derive(Clone, Copy, Default)]
pub(super) struct Framing {
    start: Option<u32>,
    end: Option<u32>,
    /// Whether two separators lie between the texts of a pair, as in RoBERTa.
    is_doubled: bool,
}

impl Framing {
    pub fn of(post_processor: &Value) -> Self {
        let id = |id: &Value| u32::try_from(id.as_u64()?).ok();
        let framing = |step: &Value| {
            let Some(single) = step["single"].as_array() else {
                let is_doubled = step["type"] == "RobertaProcessing";
                return Some(Self {
                    start: Some(id(&step["cls"][1])?),
                    end: id(&step["sep"][1]),
                    is_doubled,
                });
            };
            let special = |piece: &Value| {
                id(&step["special_tokens"][piece["SpecialToken"]["id"].as_str()?]["ids"][0])
            };
            let end = single.last().and_then(special);
            let pair = Vec::from_iter(step["pair"].as_array().into_iter().flatten().map(special));
            let is_doubled = end.is_some() && pair.windows(2).any(|two| two == [end; 2]);
            Some(Self { start: single.first().and_then(special), end, is_doubled })
        };
        steps(post_processor).into_iter().find_map(framing).unwrap_or_default()
    }

    pub fn describe(self, metadata: &mut GgufWriter) {
        for (role, id) in [("bos", self.start), ("eos", self.end), ("seperator", self.end)] {
            id.into_iter()
                .for_each(|id| _ = metadata.set(&format!("tokenizer.ggml.{role}_token_id"), id));
        }
        for (role, adds) in
            [("bos", self.start.is_some()), ("eos", self.end.is_some()), ("sep", self.is_doubled)]
        {
            metadata.set(&format!("tokenizer.ggml.add_{role}_token"), adds);
        }
    }
}
