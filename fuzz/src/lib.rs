//! Feeds arbitrary bytes to all that Siskin parses. docs/testing.md tells how to run it.

mod targets;

// The server's reader of requests lies in a program, so it is compiled here a second time.
#[path = "../../llm-cli/src/builder.rs"]
mod builder;
#[allow(dead_code)]
#[path = "../../llm-cli/src/engine.rs"]
mod engine;
#[allow(dead_code)]
#[path = "../../llm-cli/src/commands"]
mod commands {
    pub mod serve {
        pub mod error;
        pub mod fields;
        mod spelling;
        mod turns;
        pub mod anthropic {
            pub mod request;
        }
        pub mod responses {
            pub mod request;
        }
        pub mod openai {
            pub mod adapters;
            mod prompts;
            pub mod request;
            mod sampling;
            mod unsupported;
        }
    }
}

/// Something that reads a stranger's bytes.
pub trait Target: Send + Sync {
    /// Good inputs, to make others from.
    fn seeds(&self) -> Vec<Vec<u8>>;

    /// Says whether the input was accepted. It panics if the outcome is wrong.
    fn run(&self, input: &[u8]) -> bool;
}

/// The target of this name.
pub fn target(name: &str) -> Box<dyn Target> {
    use targets::*;
    match name {
        "hub_folder" => Box::new(hub_folder::HubFolder),
        "model" => Box::new(model::ModelFile::new()),
        "packed_cache" => Box::new(packed_cache::PackedCache::new()),
        "packed_model" => Box::new(packed_model::PackedModel::new()),
        "picture" => Box::new(picture::Pictures::new()),
        "request" => Box::new(request::Requests::new()),
        "saved_session" => Box::new(saved_session::SavedSessions::new()),
        "template" => Box::new(template::Templates::new()),
        "tokenizer" => Box::new(tokenizer::Vocabularies),
        // The reader is private to its crate, which has a seeded test of its own for it.
        #[cfg(fuzzing)]
        "tool_calls" => Box::new(tool_calls::ToolCalls),
        _ => panic!("there is no target named {name}"),
    }
}
