//! Invariants of the cues of any words under any limits.

use pleach::speech::{CueLimits, SpeakerTurn, Transcript, Word};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::parse;

const TEXTS: &[&str] = &[
    "the",
    "of",
    "and",
    "his",
    "owl",
    "hunts",
    "quietly,",
    "mice.",
    "Why?",
    "<unk>",
    "1987",
    "incomprehensibilities",
    "möwen",
    "«",
    "!",
    "船",
    "。",
    "昨日のうちに切符を買いました",
];

/// Words with pauses, overlaps, durations of zero and changes of speaker.
fn generate_transcript() -> impl Strategy<Value = Transcript> {
    let pause = select(&[0.0, 0.0, 0.0, 0.0, -0.1, 0.05, 0.4, 2.0][..]);
    vec((select(TEXTS), pause, 0..700u32, prop::bool::weighted(0.1)), 0..24).prop_map(|fields| {
        let mut transcript = Transcript::default();
        for (first_word, (text, pause, milliseconds, starts_turn)) in fields.into_iter().enumerate()
        {
            let start =
                transcript.words.last().map_or(0.3, |last| (last.end + pause).max(last.start));
            transcript.words.push(Word {
                text: text.into(),
                start,
                end: start + f64::from(milliseconds) / 1e3,
            });
            transcript
                .turns
                .extend(starts_turn.then_some(SpeakerTurn { first_word, speaker: None }));
        }
        transcript
    })
}

fn generate_limits() -> impl Strategy<Value = CueLimits> {
    (1..50usize, 1..=4usize, 1.0..8.0, 0.0..2.0, 5.0..30.0, 0.0..0.3).prop_map(
        |(width, lines, duration, min_duration, reading_speed, min_gap)| CueLimits {
            width,
            lines,
            duration,
            min_duration,
            reading_speed,
            min_gap,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn cues_keep_every_word_in_order_and_meet_the_limits(transcript in generate_transcript(), limits in generate_limits()) {
        let speech = parse(&transcript);
        let lines: Vec<_> = speech.cue_lines(limits).unwrap().into_iter().flatten().collect();
        prop_assert!(lines.iter().cloned().flatten().eq(0..transcript.words.len()));
        prop_assert!(transcript.turns.iter().all(|turn| lines.iter().any(|line| line.start == turn.first_word)));

        let cues = speech.cues(limits).unwrap();
        let shown: String = cues.iter().flat_map(|cue| &cue.lines).map(|line| line.replace([' ', '-'], "")).collect();
        prop_assert_eq!(shown, transcript.words.iter().map(|word| &word.text[..]).collect::<String>());
        for (index, cue) in cues.iter().enumerate() {
            let (start, end) = (cue.times.start, cue.times.end);
            prop_assert!(cue.lines.len() <= limits.lines && start < end && end - start <= limits.duration + 1e-9);
            prop_assert!(cue.lines.iter().all(|line| line.chars().count() <= limits.width || !line.contains(' ')));
            let before = index.checked_sub(1).map_or(start + limits.min_gap, |previous| start - cues[previous].times.end);
            let after = cues.get(index + 1).map_or(f64::INFINITY, |next| next.times.start - end);
            prop_assert!(before.min(after) >= limits.min_gap - 1e-9);

            let character_count: usize = cue.lines.iter().map(|line| line.chars().count()).sum();
            let required = limits.min_duration.max(character_count as f64 / limits.reading_speed);
            if end - start < required.min(limits.duration - 1e-3) - 1e-9 {
                prop_assert!(before.max(after) < limits.min_gap + 1e-3, "unused silence: {cues:?}");
            }
        }
    }
}
