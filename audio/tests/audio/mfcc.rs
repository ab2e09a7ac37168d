//! MFCCs.

use pleach_audio::compute_mfccs;

use crate::{assert_close, generate_noise, write_mono_wav};

fn compute_values(samples: &[f32]) -> Vec<f32> {
    compute_mfccs(write_mono_wav(samples).path()).unwrap().values
}

#[test]
fn a_frame_starts_every_10_ms_across_blocks() {
    for (sample_count, frame_count) in [(399, 0), (400, 1), (559, 1), (560, 2), (170_000, 1061)] {
        assert_eq!(compute_values(&generate_noise(sample_count)).len(), 16 * frame_count);
    }
}

#[test]
fn the_gain_has_no_effect_and_silence_is_finite() {
    let samples = [generate_noise(8000), vec![0.0; 2000]].concat();
    let quiet: Vec<_> = samples.iter().map(|sample| sample / 100.0).collect();
    assert_close("gain", &compute_values(&quiet), &compute_values(&samples), 1e-2);
    let silence = compute_values(&[0.0; 400]);
    assert_close("silence", &silence, compute_values(&samples).rchunks(16).next().unwrap(), 1e-3);
}
