//! `pleach speech train-recognizer`, on a synthetic language.
#![cfg(feature = "recognizer")]

use std::f32::consts::TAU;
use std::fs;

use pleach::arrays::Matrix;
use serde_json::Value;

use crate::command::{Outcome, Scratch, pleach};

const PHONES: &str = "ptkaiums";
/// The words of each position of a sentence, which are spelled as their phones.
const VOCABULARY: [&[&str]; 4] = [
    &["ta", "mi", "su"],
    &["kap", "pums", "atik", "sit", "maut"],
    &["isa", "upa", "amtu", "aski"],
    &["tam", "kiu", "spat", "puk", "mas"],
];
/// The duration of a step: a frame of an encoder.
const STEP_SECONDS: f32 = 0.02;
const SAMPLES_PER_STEP: usize = 320;

struct Generator(u32);

impl Generator {
    fn sample_uniform(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (self.0 >> 8) as f32 / (1 << 24) as f32
    }

    /// Earlier words of each position are more frequent.
    fn sample_sentence(&mut self) -> [&'static str; 4] {
        VOCABULARY.map(|words| words[(self.sample_uniform().powi(2) * words.len() as f32) as usize])
    }

    /// Returns the phone of each step, or `None` for silence, and the CTM lines of the words.
    fn sample_recording(
        &mut self,
        name: &str,
        sentence_count: usize,
    ) -> (Vec<Option<usize>>, String) {
        let (mut steps, mut ctm) = (vec![None; 8], String::new());
        for _ in 0..sentence_count {
            for word in self.sample_sentence() {
                let start = steps.len() as f32 * STEP_SECONDS;
                for phone in word.chars() {
                    steps.extend(vec![
                        PHONES.find(phone);
                        3 + (3.0 * self.sample_uniform()) as usize
                    ]);
                }
                ctm += &format!(
                    "{name} 1 {start:.2} {:.2} {word}\n",
                    steps.len() as f32 * STEP_SECONDS - start
                );
            }
            steps.extend([None; 8]);
        }
        (steps, ctm)
    }

    /// Writes a phone as a one-hot vector plus noise, or as filtered noise if `path` ends in `.wav`.
    fn write_recording(&mut self, path: &str, steps: &[Option<usize>]) {
        if !path.ends_with(".wav") {
            let values = steps
                .iter()
                .flat_map(|&phone| (0..10).map(move |column| f32::from(phone == Some(column))));
            let values = values.map(|value| value + 0.4 * self.sample_uniform()).collect();
            return Matrix::new(values, 10).unwrap().save(path).unwrap();
        }
        let size = (2 * steps.len() * SAMPLES_PER_STEP) as u32;
        let format = b"WAVEfmt \x10\0\0\0\x01\0\x01\0\x80\x3e\0\0\0\x7d\0\0\x02\0\x10\0data";
        let mut bytes =
            [&b"RIFF"[..], &(36 + size).to_le_bytes(), format, &size.to_le_bytes()].concat();
        let mut history = [0.0_f32; 2];
        for phone in steps.iter().flat_map(|&phone| [phone; SAMPLES_PER_STEP]) {
            let sample = phone.map_or(0.0, |phone| {
                // A resonance that noise excites, as in whispered speech.
                let angle = TAU * 300.0 * 1.5_f32.powi(phone as i32) / 16_000.0;
                let excitation = 2000.0 * angle.sin() * (self.sample_uniform() - 0.5);
                let output = excitation + 1.9 * angle.cos() * history[0] - 0.9025 * history[1];
                history = [output, history[0]];
                output
            });
            bytes.extend((sample as i16).to_le_bytes());
        }
        fs::write(path, bytes).unwrap();
    }
}

struct Fixture {
    scratch: Scratch,
    recordings: String,
    lexicon: String,
    text: String,
    model: String,
    /// A recording that is not trained on, and its words.
    held_out: String,
    gold: String,
}

fn create_lexicon() -> String {
    let create_line = |word: &&str| format!("{} {}\n", word.to_uppercase(), word.replace("", " "));
    ";;; A comment\n".to_owned() + &VOCABULARY.concat().iter().map(create_line).collect::<String>()
}

impl Fixture {
    fn new(extension: &str) -> Self {
        let (scratch, mut generator) = (Scratch::new(), Generator(1));
        let recordings = scratch.path("recordings");
        fs::create_dir(&recordings).unwrap();
        // One recording is long enough to be split, and one is empty.
        for (index, sentence_count) in [30, 8, 8, 8].into_iter().enumerate() {
            let (steps, _) = generator.sample_recording("", sentence_count);
            generator.write_recording(&format!("{recordings}/{index}.{extension}"), &steps);
        }
        generator.write_recording(&format!("{recordings}/empty.{extension}"), &[]);
        let (held_out, (steps, gold)) =
            (scratch.path(&format!("test.{extension}")), generator.sample_recording("test", 20));
        generator.write_recording(&held_out, &steps);
        let sentences: String =
            (0..400).map(|_| generator.sample_sentence().join(" ") + ".\n").collect();
        Self {
            lexicon: scratch.file("lexicon.dict", create_lexicon()),
            text: scratch.file("text.txt", sentences + "“Ta zorp, isa-tam!”\n"),
            model: scratch.path("model"),
            gold: scratch.file("gold.ctm", gold),
            recordings,
            held_out,
            scratch,
        }
    }

    fn train(&self, options: &[&str]) -> Outcome {
        let Self { recordings, text, lexicon, model, .. } = self;
        let files = [
            "speech",
            "train-recognizer",
            recordings,
            "--text",
            text,
            "--lexicon",
            lexicon,
            "-o",
            model,
        ];
        let rounds = [
            "--input",
            "lines",
            "--trials",
            "2",
            "--starts",
            "8",
            "--matching-rounds",
            "4",
            "--self-training-rounds",
            "6",
        ];
        pleach(&[&files[..], &rounds, options].concat(), "")
    }

    fn run_recognizer(&self, command: &str, options: &[&str]) -> Outcome {
        pleach(
            &[&["speech", command, &self.held_out, "--recognizer", &self.model], options].concat(),
            "",
        )
    }

    /// Checks the words and the times that the model gives for the held-out recording.
    fn assert_recognizes(&self) {
        let ctm = self.run_recognizer("transcribe", &[]).success();
        let test = self.scratch.file("test.ctm", &ctm);
        let scores: Value = serde_json::from_str(
            &pleach(&["speech", "eval", &self.gold, &test, "--json"], "").success(),
        )
        .unwrap();
        assert!(
            scores["gold_words"] == 80 && scores["word_error_rate"].as_f64().unwrap() <= 5.0,
            "{scores}\n{ctm}"
        );
        let [gold, test] = [fs::read(&self.gold).unwrap(), ctm.into_bytes()].map(|bytes| {
            pleach::speech::read_transcripts(&bytes, "words.ctm", None).unwrap().remove(0).words
        });
        let aligned_words = gold.iter().filter(|expected| {
            test.iter().any(|word| {
                (word.start - expected.start).abs() < 0.05 && (word.end - expected.end).abs() < 0.05
            })
        });
        assert!(aligned_words.count() >= 72, "{test:?}");
    }
}

#[test]
fn a_recognizer_learns_from_frames_and_serves_the_cascade_and_hybrid_systems() {
    let fixture = Fixture::new("npy");
    let log = fixture.train(&["--threads", "1"]).stderr;
    assert!(log.contains("words of text: 1603 (1 more are not in the lexicon)"), "{log}");
    fixture.assert_recognizes();

    // Neither the thread count nor the lexicon's encoding and line ends affect the model.
    let expected_model = fs::read(&fixture.model).unwrap();
    let lexicon = format!("\u{feff}{}", create_lexicon().replace('\n', "\r\n").trim_end());
    fs::write(&fixture.lexicon, Vec::from_iter(lexicon.encode_utf16().flat_map(u16::to_le_bytes)))
        .unwrap();
    fixture.train(&["--threads", "3"]).success();
    assert!(fs::read(&fixture.model).unwrap() == expected_model);

    let phones = fixture.run_recognizer("transcribe", &["--phones"]).success();
    assert!(
        phones.lines().count() > 200
            && phones.lines().all(|line| PHONES.contains(line.rsplit(' ').next().unwrap()))
    );
    assert!(pleach(&["info", &fixture.model], "").success().contains("phones: 8\nwords: 17\n"));

    let (words, diora) = (fixture.scratch.path("test.ctm"), fixture.scratch.path("diora"));
    assert_eq!(
        fixture.run_recognizer("parse", &[]).success(),
        pleach(&["speech", "parse", &words], "").success()
    );
    fixture
        .run_recognizer("train", &["-o", &diora, "--size", "8", "--epochs", "1", "--prior"])
        .success();
    assert_eq!(
        fixture.run_recognizer("parse", &["-m", &diora]).success(),
        pleach(&["speech", "parse", &fixture.held_out, "-m", &diora, "--segments", &words], "")
            .success()
    );

    let transcribe =
        |path: &str| pleach(&["speech", "transcribe", path, "--recognizer", &fixture.model], "");
    assert_eq!(transcribe(&format!("{}/empty.npy", fixture.recordings)).success(), "");
    assert!(
        transcribe(&fixture.scratch.file("a.wav", ""))
            .usage_error()
            .contains("needs .npy or .safetensors files")
    );
    Matrix::new(vec![0.0; 6], 3).unwrap().save(&fixture.held_out).unwrap();
    assert!(
        transcribe(&fixture.held_out)
            .failure()
            .contains("test.npy: the frame dimension must be 10, got 3")
    );
    fs::write(&fixture.model, &expected_model[..expected_model.len() / 2]).unwrap();
    assert!(transcribe(&fixture.held_out).failure().contains("the file is truncated"));
}

#[test]
fn a_recognizer_learns_from_the_mfccs_of_audio() {
    let fixture = Fixture::new("wav");
    fixture.train(&["--mfcc"]).success();
    fixture.assert_recognizes();
}

#[test]
fn invalid_training_input_is_refused_with_its_location() {
    let mut fixture = Fixture::new("npy");
    assert!(fixture.train(&["--mfcc"]).usage_error().contains("needs WAV or FLAC files"));
    let too_many_phones: String = (0..101).map(|index| format!("w{index} p{index}\n")).collect();
    for (lexicon, expected) in [
        (
            "ta t a\nmi\n",
            "lexicon.dict:2: the pronunciation of \"mi\" must have between 1 and 100 phones, got 0",
        ),
        (
            &too_many_phones,
            "lexicon.dict:101: the phone \"p100\" is above the limit of 100 distinct phones",
        ),
        (";;; Only a comment\n", "lexicon.dict: the lexicon has no words"),
        ("zorp z o r p\n", "the text must have at least 100 words of the lexicon, got 1"),
        ("ta t a\n", "must have at least 3 distinct phones, got 2"),
    ] {
        fs::write(&fixture.lexicon, lexicon).unwrap();
        let message = fixture.train(&[]).failure();
        assert!(message.contains(expected), "{message}");
    }
    fs::write(&fixture.lexicon, create_lexicon()).unwrap();
    fixture.recordings += "/empty.npy";
    assert!(fixture.train(&[]).failure().contains("must last at least 10 seconds, got 0.0"));
    assert!(!fs::exists(&fixture.model).unwrap());

    fixture.model = fixture.lexicon.clone();
    assert_ne!(fixture.train(&[]).code, Some(0));
    assert_eq!(fs::read_to_string(&fixture.lexicon).unwrap(), create_lexicon());
    assert!(
        fixture.run_recognizer("parse", &[]).failure().contains("not a Pleach speech recognizer")
    );
}

#[test]
fn constant_frames_give_a_valid_model() {
    let mut fixture = Fixture::new("npy");
    fixture.recordings = fixture.scratch.path("constant.npy");
    Matrix::new(vec![2.0; 6000], 10).unwrap().save(&fixture.recordings).unwrap();
    fixture.train(&[]).success();
    fixture.run_recognizer("transcribe", &[]).success();
}
