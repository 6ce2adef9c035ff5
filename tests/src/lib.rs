//! Tiny seeded models for tests.
