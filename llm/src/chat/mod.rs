//! Conversations, and the templates that turn them into prompts.
