//! Both layouts against `transformers`, and models that cannot be used.

use std::fs;

use pleach_audio::Encoder;

use crate::{assert_close, generate_noise, get_fixture_path, load_tiny_model, write_mono_wav};

fn read_floats(name: &str) -> Vec<f32> {
    let bytes = fs::read(get_fixture_path(name)).unwrap();
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

#[test]
fn every_layer_matches_transformers() {
    let audio = write_mono_wav(&generate_noise(17_777));
    for name in ["base", "xlsr", "xlsr-ctc"] {
        let encoder = load_tiny_model(name);
        assert_eq!((encoder.layers(), encoder.size()), (2, 20));
        let layers = [0, 1, 2].map(|layer| encoder.frames(audio.path(), layer, |_| ()).unwrap());
        assert_close(name, &layers.concat(), &read_floats(&format!("{name}/short.f32")), 1e-4);
    }
}

#[test]
fn windows_share_one_grid() {
    let audio = write_mono_wav(&generate_noise(600_123));
    for name in ["base", "xlsr", "xlsr-ctc"] {
        let mut done = Vec::new();
        let frames =
            load_tiny_model(name).frames(audio.path(), 2, |seconds| done.push(seconds)).unwrap();
        assert_eq!(done, [18.0, 34.0, 600_123.0 / 16_000.0]);
        let kept: Vec<f32> = frames.chunks(20).step_by(11).flatten().copied().collect();
        assert_close(name, &kept, &read_floats(&format!("{name}/long.f32")), 1e-4);
    }
}

#[test]
fn the_count_of_frames_is_right_at_every_boundary() {
    let encoder = load_tiny_model("base");
    for count in [400, 719, 720, 320_080, 320_399, 320_400, 576_399, 576_400] {
        let frames =
            encoder.frames(write_mono_wav(&generate_noise(count)).path(), 0, |_| ()).unwrap();
        assert_eq!(frames.len(), ((count - 400) / 320 + 1) * 20, "{count}");
    }
}

#[test]
fn the_transcript_matches_transformers() {
    for name in ["base", "xlsr-ctc"] {
        let words = load_tiny_model(name)
            .transcribe(write_mono_wav(&generate_noise(17_777)).path(), |_| ())
            .unwrap();
        let text: Vec<_> = words.into_iter().map(|word| word.text).collect();
        assert!(!text.is_empty());
        assert_eq!(
            text.join(" "),
            fs::read_to_string(get_fixture_path(&format!("{name}/short.txt"))).unwrap().trim()
        );
    }
}

#[test]
fn words_stay_in_order_across_windows() {
    let words = load_tiny_model("base")
        .transcribe(write_mono_wav(&generate_noise(600_123)).path(), |_| ())
        .unwrap();
    assert!(words.last().unwrap().end > 36.0);
    assert!(words.iter().all(|word| word.start < word.end));
    assert!(words.is_sorted_by(|a, b| a.end <= b.start));
}

#[test]
fn says_what_a_model_lacks() {
    let (encoder, audio) = (load_tiny_model("xlsr"), write_mono_wav(&generate_noise(1000)));
    let error = encoder.transcribe(audio.path(), |_| ()).unwrap_err().to_string();
    assert!(error.contains("xlsr") && error.contains("no CTC head"), "{error}");
    let error = encoder.frames(audio.path(), 3, |_| ()).unwrap_err().to_string();
    assert!(error.contains("layer must be between 0 and 2, got 3"), "{error}");
    let error = Encoder::load("./no/such/directory").unwrap_err().to_string();
    assert!(error.starts_with("./no/such/directory: neither"), "{error}");
}

fn copy_model(name: &str) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(get_fixture_path(name)).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), directory.path().join(entry.file_name())).unwrap();
    }
    directory
}

#[test]
fn processor_config_takes_precedence_if_it_has_a_feature_extractor() {
    let (directory, audio) = (copy_model("xlsr"), write_mono_wav(&generate_noise(1000)));
    let compute_frames = |processor_config: &str| {
        fs::write(directory.path().join("processor_config.json"), processor_config).unwrap();
        let encoder = Encoder::load(directory.path().to_str().unwrap())?;
        encoder.frames(audio.path(), 0, |_| ())
    };
    let normalized = load_tiny_model("xlsr").frames(audio.path(), 0, |_| ()).unwrap();
    assert_eq!(compute_frames(r#"{"processor_class": "Wav2Vec2Processor"}"#).unwrap(), normalized);
    let unnormalized = compute_frames(r#"{"audio_processor": {"do_normalize": false}}"#).unwrap();
    assert_ne!(unnormalized, normalized);

    fs::remove_file(directory.path().join("preprocessor_config.json")).unwrap();
    let nested = r#"{"feature_extractor": {"do_normalize": true, "sampling_rate": 16000}}"#;
    assert_eq!(compute_frames(nested).unwrap(), normalized);
    let error = compute_frames(&nested.replace("16000", "8000")).unwrap_err().to_string();
    assert!(error.ends_with("sampling_rate must be 16000, got 8000"), "{error}");
}

#[test]
fn names_the_invalid_file_of_a_model() {
    let config = fs::read_to_string(get_fixture_path("base/config.json")).unwrap();
    let cases = [
        ("base", "config.json", "{".into(), "config.json: EOF"),
        ("base", "config.json", config.replace("\"wav2vec2\"", "\"bert\""), "got \"bert\""),
        ("base", "config.json", config.replace("heads\": 2", "heads\": 0"), "zero"),
        ("base", "config.json", config.replace("size\": 36", "size\": 37"), "has the shape"),
        ("base", "config.json", config.replace("layers\": 2", "layers\": 3"), "is missing"),
        ("base", "vocab.json", "[]".into(), "vocab.json: "),
        ("base", "model.safetensors", "invalid".into(), "model.safetensors: "),
        ("xlsr", "pytorch_model.bin", "invalid".into(), "pytorch_model.bin: "),
    ];
    for (model, name, text, expected) in cases {
        let directory = copy_model(model);
        fs::write(directory.path().join(name), text).unwrap();
        let error = Encoder::load(directory.path().to_str().unwrap()).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains('\n'), "{error}");
    }
}

#[test]
fn threads_can_share_an_encoder() {
    fn assert_send_sync<T: Send + Sync>() {}
    assert_send_sync::<Encoder>();
    assert_send_sync::<pleach_audio::Error>();
}

#[test]
fn several_layers_are_concatenated_in_each_frame() {
    let (encoder, audio) = (load_tiny_model("base"), write_mono_wav(&generate_noise(2000)));
    let [last, first] = [2, 0].map(|layer| encoder.frames(audio.path(), layer, |_| ()).unwrap());
    let rows = last.chunks(encoder.size()).zip(first.chunks(encoder.size()));
    let expected: Vec<_> = rows.flat_map(|(last, first)| [last, first].concat()).collect();
    assert_eq!(encoder.compute_layers(audio.path(), &[2, 0], |_| ()).unwrap(), expected);
    assert_eq!(
        pleach_audio::compute_log_energies(audio.path()).unwrap().len() * encoder.size(),
        first.len()
    );
}
