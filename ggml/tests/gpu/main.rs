//! What only the Vulkan back end has: its kernels' variants, its limits, its split with the CPU,
//! and its faults. `graphs` tests the operations themselves. `cargo xtask test-vulkan` runs both.

mod attention;
mod faults;
mod functions;
mod network;
mod products;
mod splits;

use siskin_ggml::{Context, ContextBuilder, Device};

/// The GPU with these switches, beside those of the run. It says so if the test is to be skipped.
fn builder(switches: &str) -> Option<ContextBuilder> {
    let Ok(device) = std::env::var("SISKIN_TEST_DEVICE") else {
        eprintln!("skipped: it needs a Vulkan driver, and `cargo xtask test-vulkan` runs it");
        return None;
    };
    let switches = format!("{},{switches}", std::env::var("SISKIN_VULKAN").unwrap_or_default());
    Some(Context::builder().threads(2).device(device.parse().unwrap()).vulkan_options(&switches))
}

fn gpu(switches: &str) -> Option<Context> {
    builder(switches).map(|builder| builder.build().unwrap())
}

/// Seeded values between -1 and 1.
fn noise(seed: u64, len: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

/// Asserts that no value strays by more than this share of the largest that is expected.
#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], share: f32, what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    let largest = expected.iter().fold(0.0, |largest, x| x.abs().max(largest));
    assert!(largest > 0.0 && largest.is_finite(), "{what}: the largest is {largest}");
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        let is_close = (actual - expected).abs() <= share * largest;
        assert!(is_close, "{what}: element {index} is {actual}, not {expected}");
    }
}

#[test]
fn a_device_that_is_not_there_is_an_error() {
    let error =
        Context::builder().device(Device::Vulkan(99)).vulkan_options("").build().unwrap_err();
    assert_eq!(error.kind(), siskin_ggml::ErrorKind::Unsupported);
    let error =
        Context::builder().device(Device::Vulkan(0)).vulkan_options("fast").build().unwrap_err();
    assert_eq!(error.to_string(), "SISKIN_VULKAN: `fast` is not a Vulkan option");
}

#[test]
fn devices_are_read_as_they_are_written() {
    for device in [Device::Cpu, Device::Vulkan(0), Device::Vulkan(12)] {
        assert_eq!(device.to_string().parse::<Device>().unwrap(), device);
    }
    assert_eq!("vulkan".parse::<Device>().unwrap(), Device::Vulkan(0));
    for wrong in ["", "gpu", "vulkan:", "vulkan:-1", "vulkan0"] {
        assert!(wrong.parse::<Device>().is_err(), "{wrong}");
    }
}

#[test]
fn peak_gives_a_rate_for_each_feature() {
    let Some(context) = gpu("memory=16000000") else { return };
    let (peak, devices) =
        (siskin_ggml::vulkan::peak(&context).unwrap(), siskin_ggml::vulkan::devices());
    assert!(peak.bytes_per_second().is_normal() && peak.f32_ops_per_second().is_normal());
    let has_dot = devices[0].features().contains(&"integer-dot");
    assert_eq!(peak.int8_ops_per_second().map(f64::is_normal), has_dot.then_some(true));
    assert!(siskin_ggml::vulkan::peak(&context.cpu()).is_err());
}
