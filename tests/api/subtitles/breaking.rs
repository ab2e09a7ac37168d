//! Timing rules, function words, speakers and languages.

use pleach::speech::{CueLimits, Language, SpeakerTurn, StyleSpan, Transcript, merge_cues};

use super::{create_default_cues, create_transcript, format_cues, parse};

/// Words of 0.4 seconds each.
fn create_speech(text: &str) -> Transcript {
    let times = |index: u32| f64::from(index) * 0.4;
    create_transcript(
        (0..).zip(text.split(' ')).map(|(index, word)| (word, times(index), times(index + 1))),
    )
}

fn break_lines(transcript: &Transcript, width: usize) -> Vec<String> {
    let cues = parse(transcript).cues(CueLimits { width, ..Default::default() }).unwrap();
    cues.into_iter().flat_map(|cue| cue.lines).collect()
}

fn add_turns(mut transcript: Transcript) -> Transcript {
    let turns =
        (0..transcript.words.len()).map(|first_word| SpeakerTurn { first_word, speaker: None });
    transcript.turns = turns.collect();
    transcript
}

#[test]
fn a_cue_ends_later_and_only_then_starts_earlier() {
    let long_word = "Antidisestablishmentarianism!!";
    assert_eq!(create_default_cues(&create_transcript([("Yes.", 1.0, 1.12)])), ["1-1.834 Yes."]);
    assert_eq!(
        create_default_cues(&create_transcript([(long_word, 1.0, 2.0)])),
        [format!("1-2.5 {long_word}")]
    );
    let dialogue = add_turns(create_transcript([("Yes.", 1.0, 1.2), ("No.", 1.5, 3.0)]));
    assert_eq!(create_default_cues(&dialogue), ["0.582-1.416 Yes.", "1.5-3 No."]);
    let limits = CueLimits {
        min_duration: 0.0,
        reading_speed: f64::INFINITY,
        min_gap: 0.0,
        ..Default::default()
    };
    assert_eq!(format_cues(&parse(&dialogue).cues(limits).unwrap()), ["1-1.2 Yes.", "1.5-3 No."]);
}

#[test]
fn two_speakers_share_a_cue_only_if_one_would_be_too_short() {
    let dialogue = add_turns(create_transcript([("Ready?", 0.0, 0.4), ("No.", 0.4, 1.0)]));
    assert_eq!(create_default_cues(&dialogue), ["0-1 -Ready?|-No."]);
    let one_line = parse(&dialogue).cues(CueLimits { lines: 1, ..Default::default() }).unwrap();
    assert_eq!(format_cues(&one_line), ["0-0.316 Ready?", "0.4-1.234 No."]);
    assert!(
        !one_line[0].is_readable(CueLimits::default())
            && one_line[1].is_readable(CueLimits::default())
    );
}

#[test]
fn channels_are_not_extended_into_each_other() {
    let channels = [
        parse(&create_transcript([("yes", 1.0, 1.2), ("indeed", 2.6, 5.0)])),
        parse(&create_transcript([("really", 1.5, 2.4), ("no", 3.0, 4.0)])),
    ];
    assert_eq!(
        format_cues(&merge_cues(&channels, CueLimits::default()).unwrap()),
        ["0.582-1.416 yes", "1.5-2.4 really", "2.6-5 indeed", "3-4 no"]
    );
}

#[test]
fn no_line_ends_on_a_function_word() {
    let text = "The keeper of the lighthouse and his wife rowed to their boat with a crate of \
                apples for the captain's son, but it sank in an hour or two.";
    for text in [text.into(), text.to_lowercase().replace([',', '.'], "")] {
        for width in 22..=42 {
            let lines = break_lines(&create_speech(&text), width);
            let function_words = "the of and his to their with a for captain's but in an or";
            let is_function_word =
                |word: &str| function_words.split(' ').any(|known| known == word);
            assert!(
                !lines.iter().any(|line| is_function_word(line.rsplit(' ').next().unwrap())),
                "{lines:?}"
            );
            assert_eq!(lines.join(" "), text);
        }
    }
    assert_eq!(break_lines(&create_speech("the lighthouse"), 12), ["the", "lighthouse"]);
}

#[test]
fn other_languages_are_detected_and_not_parsed() {
    let other = [
        "Die Fähre fährt um neun Uhr ab.",
        "El barco sale mañana por la tarde.",
        "Le bateau partira demain à neuf heures.",
        "De boot vertrekt morgen om negen uur.",
        "kapal itu berangkat besok pagi",
        "Да.",
        "배가 아홉 시에 떠납니다.",
    ];
    let english = [
        "Yes.",
        "owls hunt voles",
        "They didn't visit the café.",
        "Nguyen met Kowalczyk in Reykjavík.",
    ];
    for (texts, expected) in [(&other[..], true), (&english, false)] {
        for text in texts {
            let speech = parse(&create_speech(text));
            assert!(
                speech.sentences().iter().all(|tree| tree.is_other_language() == expected),
                "{text}"
            );
        }
    }
    let mixed = parse(&create_speech(
        "She said this to the captain. Мы опоздали. And that was the end of it.",
    ));
    assert!(mixed.sentences().iter().map(|tree| tree.is_other_language()).eq([false, true, false]));
    assert_eq!(mixed.sentences()[1].tree().to_string(), "(ROOT (X Мы) (X опоздали.))");
    let parsed = ["auto", "EN-gb", "pt_BR"].map(|tag| tag.parse::<Language>().unwrap());
    assert_eq!(parsed, [Language::Auto, Language::English, Language::Other]);
}

#[test]
fn other_languages_break_at_punctuation_and_pauses() {
    let german = create_speech("Wenn die Fähre ablegt, fliegen die Möwen hinterher.");
    assert_eq!(
        break_lines(&german, 42),
        ["Wenn die Fähre ablegt,", "fliegen die Möwen hinterher."]
    );
    let mut spanish = create_speech("cuando sale mañana nuestro barco las gaviotas vuelan");
    spanish.words[4].end -= 0.3;
    assert_eq!(
        break_lines(&spanish, 42),
        ["cuando sale mañana nuestro barco", "las gaviotas vuelan"]
    );
    for width in 14..30 {
        let lines = break_lines(
            &create_speech("Il répète : « Où êtes-vous passés ? » Personne ne répond !"),
            width,
        );
        assert!(
            !lines.iter().any(|line| line.starts_with([':', '?', '»', '!']) || line.ends_with('«')),
            "{lines:?}"
        );
    }
}

#[test]
fn a_long_word_without_spaces_is_split_by_the_unicode_rules() {
    let japanese = create_transcript([("昨日のうちにチケットを買っておきました。", 0.0, 5.0)]);
    assert_eq!(break_lines(&japanese, 24), ["昨日のうちにチケットを", "買っておきました。"]);
    let thai = create_transcript([("เรือจะออกจากท่าเวลาเก้าโมงเช้า", 0.0, 5.0)]);
    assert_eq!(break_lines(&thai, 16), ["เรือจะออกจากท่า", "เวลาเก้าโมงเช้า"]);
}

#[test]
fn invalid_limits_and_annotations_are_rejected() {
    let check = |limits: CueLimits| limits.check().unwrap_err().to_string();
    let default = CueLimits::default();
    assert_eq!(
        check(CueLimits { min_gap: -1.0, ..default }),
        "min_gap must be between 0 and 60, got -1"
    );
    assert_eq!(
        check(CueLimits { reading_speed: 0.0, ..default }),
        "reading_speed must be above 0, got 0"
    );
    assert_eq!(
        check(CueLimits { min_duration: f64::NAN, ..default }),
        "min_duration must be between 0 and 60, got NaN"
    );

    let styles = vec![StyleSpan { index: 0, bytes: 0..4, ..StyleSpan::default() }];
    for (transcript, expected) in [
        (Transcript { styles, ..create_speech("café") }, "style 0:"),
        (Transcript { cue_starts: vec![0, 0], ..create_speech("café") }, "cue 1:"),
    ] {
        let error = super::PARSER
            .with_borrow_mut(|parser| parser.parse_transcript(&transcript))
            .unwrap_err();
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}
