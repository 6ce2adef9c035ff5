mod constraining;
mod history;
mod reading;

use serde_json::{Value, json};

use super::samples::{self, Joined};

fn calls(format: &str) -> Vec<(String, Value)> {
    let plan = json!({
        "city": "Zürich \"7\"\n}", "days": 2, "fast": true, "legs": [{"by": "rail"}], "zip": "8001",
    });
    let both = [("plan".into(), plan), ("now".into(), json!({}))];
    both[..if ["Llama 3", "gpt-oss", "GLM-4"].contains(&format) { 1 } else { 2 }].into()
}

impl Joined {
    #[track_caller]
    fn parsed(&self) -> Vec<(String, Value)> {
        let parse = |json| serde_json::from_str(json).unwrap_or_else(|_| panic!("{self:?}"));
        self.calls.iter().map(|(name, json)| (name.clone(), parse(json))).collect()
    }
}

/// Whether nothing but a tool's name tells a call from text.
fn is_unmarked(format: &str) -> bool {
    ["Llama 3", "GLM-4"].contains(&format)
}
