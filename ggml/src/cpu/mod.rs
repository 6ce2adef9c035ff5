//! What this CPU has: features, kernel tiers and cores.
