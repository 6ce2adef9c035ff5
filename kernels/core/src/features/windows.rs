//! The Arm features that Windows reports, and that the standard library does not ask it about.

use super::Features;

/// The `PF_ARM_*_INSTRUCTIONS_AVAILABLE` numbers of `IsProcessorFeaturePresent`.
const NUMBERS: [(Features, u32); 3] =
    [(Features::I8MM, 66), (Features::SME, 70), (Features::SME2, 71)];

pub(super) fn arm_features(is_present: impl Fn(u32) -> bool) -> Features {
    let present = NUMBERS.iter().filter(|(_, number)| is_present(*number));
    present.fold(Features::NONE, |set, (feature, _)| set.with(*feature))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_feature_needs_its_own_number() {
        let names = |present: &[u32]| arm_features(|number| present.contains(&number)).names();
        // Dotprod is 43, and NEON's i8mm, f16 and bf16 are 66 to 68. SVE's i8mm is 57.
        assert_eq!(names(&[43, 66, 67, 68]), ["i8mm"]);
        assert_eq!(names(&[43, 57, 67, 68]), [""; 0]);
        assert_eq!(names(&[43, 66, 70]), ["i8mm", "sme"]);
        assert_eq!(names(&[43, 66, 70, 71]), ["i8mm", "sme", "sme2"]);
    }
}
