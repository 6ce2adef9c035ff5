use siskin_ggml::TensorType as T;

use crate::assert_says;

/// Bell-shaped values with heavier tails than a Gaussian's, as weights have.
fn weights() -> Vec<f32> {
    let mut state = 1u32;
    let mut uniform = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / (1 << 24) as f32
    };
    (0..4096).map(|_| (uniform() + uniform() + uniform() - 1.5) * (0.5 + uniform()) / 8.0).collect()
}

/// The root of the squared error's share of the squared values.
fn relative_error(tensor_type: T, values: &[f32]) -> f64 {
    let decoded = tensor_type.dequantize(&tensor_type.quantize(values).unwrap()).unwrap();
    let misses = values.iter().zip(decoded).map(|(value, decoded)| f64::from(value - decoded));
    let size: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
    (misses.map(|miss| miss * miss).sum::<f64>() / size).sqrt()
}

fn writable() -> impl Iterator<Item = T> {
    T::all().filter(|tensor_type| tensor_type.can_quantize())
}

#[test]
fn loses_no_more_than_llama_cpp() {
    // What `llama-quantize --pure` loses on the same values, rounded up.
    let recorded = [
        (T::F32, 0.0),
        (T::F16, 0.00021),
        (T::BF16, 0.00162),
        (T::Q4_0, 0.08854),
        (T::Q4_1, 0.08269),
        (T::Q5_0, 0.04434),
        (T::Q5_1, 0.03966),
        (T::Q8_0, 0.00565),
        (T::IQ4_NL, 0.07884),
        (T::IQ4_XS, 0.07952),
        (T::Q2_K, 0.30927),
        (T::Q3_K, 0.15628),
        (T::Q4_K, 0.07448),
        (T::Q5_K, 0.03815),
        (T::Q6_K, 0.0186),
    ];
    assert_eq!(recorded.len(), writable().count());
    let weights = weights();
    for (tensor_type, theirs) in recorded {
        let ours = relative_error(tensor_type, &weights);
        assert!(ours <= theirs, "{tensor_type} loses {ours}, and llama.cpp's {theirs}");
    }
}

#[test]
fn awkward_blocks_come_back_close() {
    let weights = &weights()[..256];
    let changed = |change: fn(usize, f32) -> f32| -> Vec<f32> {
        weights.iter().enumerate().map(|(index, &value)| change(index, value)).collect()
    };
    let blocks = [
        changed(|_, _| 3.0),
        changed(|_, _| -3.0),
        changed(|_, value| value + 1.0),
        changed(|_, value| value - 1.0),
        changed(|_, value| value * 1e5),
        changed(|index, value| if index == 77 { -500.0 } else { value }),
        changed(|index, value| if index < 64 { 0.0 } else { value }),
    ];
    for tensor_type in writable() {
        let usual = relative_error(tensor_type, weights);
        for (case, block) in blocks.iter().enumerate() {
            let error = relative_error(tensor_type, block);
            assert!(error <= 1.5 * usual, "{tensor_type} loses {error} on case {case}");
        }
        for tiny in [0.0, 1e-42, -1e-20] {
            let decoded = tensor_type.dequantize(&tensor_type.quantize(&[tiny; 256]).unwrap());
            assert!(decoded.unwrap().iter().all(|value| value.abs() < 1e-19), "{tensor_type}");
        }
        for wild in [f32::NAN, f32::INFINITY, f32::MIN] {
            assert!(tensor_type.quantize(&[[wild, 1.0]; 128].concat()).is_ok());
        }
    }
}

#[test]
fn names_and_ids_lead_back_to_their_type() {
    for tensor_type in T::all() {
        assert_eq!(tensor_type.name().to_lowercase().parse::<T>().unwrap(), tensor_type);
        assert_eq!(T::from_id(tensor_type.id()), Some(tensor_type));
    }
    assert_says("Q9".parse::<T>(), &["Q9", "Q4_0"]);
    assert_says(T::IQ1_S.quantize(&[0.0; 256]), &["IQ1_S", "not written"]);
    assert_says(T::Q4_0.quantize(&[0.0; 33]), &["33"]);
    assert_says(T::Q4_0.dequantize(&[0; 19]), &["19"]);
}
