//! Every kernel of every tier that the CPU has, against plain f64, with ragged sizes.
//!
//! Each buffer ends at a guard page, and outputs start as NaN.

mod attention;
mod elementwise;
mod formats;
mod products;
mod rows;

/// Panics unless each value is within `tolerance` of its reference.
#[track_caller]
fn assert_close(got: &[f32], expected: &[f64], tolerance: f64, case: &str) {
    assert_eq!(got.len(), expected.len(), "{case}");
    for (index, (&got, &expected)) in got.iter().zip(expected).enumerate() {
        assert!(
            (f64::from(got) - expected).abs() <= tolerance,
            "{case}: [{index}] is {got}, not {expected}"
        );
    }
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
