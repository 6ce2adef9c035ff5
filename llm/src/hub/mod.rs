//! Downloading models from Hugging Face, and the cache that keeps them.
