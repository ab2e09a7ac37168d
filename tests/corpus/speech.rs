//! Other projects' files of timed words, and the accuracy of the spoken grammar.

use pleach::speech::{Word, read_transcripts};

use crate::shared;

fn read(file: &str, tier: Option<&str>) -> Result<Vec<Word>, String> {
    let bytes = std::fs::read(shared(&format!("data/speech/formats/{file}"))).unwrap();
    let transcripts = read_transcripts(&bytes, file, tier).map_err(|error| error.to_string())?;
    Ok(transcripts.into_iter().flat_map(|transcript| transcript.words).collect())
}

#[test]
#[ignore = "needs the corpora"]
fn each_sample_gives_its_words_or_says_what_to_do() {
    const BOBBY: &str = "\"\"\"BOBBY\"\"\" Noun RIPPED Verb";
    let samples = [
        ("lhotse/supervision.ctm", None, "transcript of the first segment", 0.1),
        ("lhotse/supervision_with_scores.ctm", None, "transcript of the first segment", 0.1),
        ("mfa/acoustic_corpus.TextGrid", None, "this is the acoustic corpus", 1.0500),
        ("mfa/mfa_michael.TextGrid", None, "montreal forced aligner", 0.0000),
        (
            "mfa/michaelandsickmichael.TextGrid",
            Some("michael"),
            "this is the acoustic corpus",
            1.0592,
        ),
        (
            "mfa/michaelandsickmichael_short_tg.TextGrid",
            Some("1"),
            "this is the acoustic corpus",
            1.0592,
        ),
        ("mfa/vietnamese.TextGrid", None, "ở địa bàn vùng núi", 0.2846),
        ("praatio/all_tiers_have_the_same_name.TextGrid", Some("3"), "Bob", 0.4118),
        ("praatio/bobby_phones_elan.TextGrid", None, "B AA1", 0.0647),
        ("praatio/bobby_words.TextGrid", None, "BOBBY RIPPED THE LEDGER", 0.0647),
        ("praatio/bobby_words_with_newlines.TextGrid", None, BOBBY, 0.0647),
        ("praatio/bobby_words_with_newlines_longfile.TextGrid", None, BOBBY, 0.0647),
        ("praatio/bobby_words_with_newlines_longfile_elan.TextGrid", None, BOBBY, 0.0647),
        ("praatio/mary.TextGrid", None, "mary rolled the barrel", 0.3154),
        ("praatio/mary_longfile.TextGrid", None, "mary rolled the barrel", 0.3154),
        (
            "praatio/mary_longfile_with_negative_zero.TextGrid",
            None,
            "mary rolled the barrel",
            0.3154,
        ),
        ("praatio/mary_with_negative_zero.TextGrid", None, "mary rolled the barrel", 0.3154),
        (
            "sctk/basic.ctm",
            None,
            "JAVA WILL RULES THE WORLD OR NOT NICO IS HERE (HUH) start begin end last verylast first A1_1 A1_2 A3_1 A3_2 last",
            1.0,
        ),
        ("sctk/lvc_hypm.ctm", None, "THEY PRIDE ABOUT", 0.05),
        ("sctk/overlap.ctm", None, "AMONG EACH OTHER", 108.74),
    ];
    for (file, tier, text, start) in samples {
        let words = read(file, tier).unwrap();
        let all = words.iter().map(|word| &word.text[..]).collect::<Vec<_>>().join(" ");
        assert!(
            all.starts_with(text) && (words[0].start - start).abs() < 1e-3,
            "{file}: {:?} {all}",
            words[0]
        );
    }
    assert_eq!(read("praatio/empty_textgrid.TextGrid", None), Ok(Vec::new()));
    for (file, hint) in [
        ("praatio/all_tiers_have_the_same_name.TextGrid", "choose one by number"),
        ("mfa/michaelandsickmichael.TextGrid", "1 \"michael\", 2 \"sickmichael\""),
        (
            "sctk/test00.ctm",
            "test00.ctm:4: confidence must be a number, got `lex`; a word may be missing",
        ),
    ] {
        assert!(read(file, None).unwrap_err().contains(hint), "{file}");
    }
}

#[test]
#[cfg(feature = "english")]
#[ignore = "needs the corpora"]
fn the_spoken_grammar_keeps_its_f1_and_is_within_4_of_the_written_one() {
    use pleach::{Grammar, Options};

    use crate::markov::{evaluate, trees};

    let mut written = trees("masc", "dev");
    written.retain(|tree| tree.sentence().len() <= 40);
    let spoken: Vec<_> = written
        .iter()
        .map(|tree| tree.spoken().unwrap())
        .filter(|tree| !tree.nodes().is_empty())
        .collect();
    let f1 = |grammar: pleach::Result<Grammar>, gold| {
        evaluate(&grammar.unwrap(), &Options::default(), gold).0
    };
    let (written, spoken) =
        (f1(Grammar::english(), &written), f1(Grammar::spoken_english(), &spoken));
    println!("masc, up to 40 words: F1 {written:.2} written, {spoken:.2} spoken");
    assert!(spoken >= written - 4.0);
    crate::markov::assert_f1(spoken, 84.22);
}
