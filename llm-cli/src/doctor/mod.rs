//! `doctor`: what this CPU has, and whether every tier works on it.
