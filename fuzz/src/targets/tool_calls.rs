//! Reading tool calls out of a model's text. The first byte chooses the format.

use siskin_llm::fuzzing::{WRITTEN, assert_cuts_change_nothing};

use crate::Target;

pub struct ToolCalls;

impl Target for ToolCalls {
    fn seeds(&self) -> Vec<Vec<u8>> {
        (0..).zip(WRITTEN).map(|(index, (_, text))| [&[index], text.as_bytes()].concat()).collect()
    }

    fn run(&self, input: &[u8]) -> bool {
        let [first, text @ ..] = input else { return false };
        let (format, _) = WRITTEN[usize::from(*first) % WRITTEN.len()];
        assert_cuts_change_nothing(format, &String::from_utf8_lossy(text), u64::from(*first));
        true
    }
}
