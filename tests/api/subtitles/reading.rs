//! Reading SubRip and WebVTT.

use pleach::ErrorKind;
use pleach::speech::{CueLimits, SubtitleFormat, read_subtitles, write_subtitles};

use super::{create_default_cues, parse};

fn read_words(text: &str) -> String {
    let words = read_subtitles(text, "a").unwrap().words;
    words
        .iter()
        .map(|word| format!("{} {}-{}", word.text, word.start, word.end))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Returns the text lines of `text` after it has been broken anew.
fn rebreak(text: &str, format: SubtitleFormat, width: usize) -> Vec<String> {
    let cues =
        parse(&read_subtitles(text, "a").unwrap()).cues(CueLimits { width, ..Default::default() });
    let mut output = String::new();
    write_subtitles(&cues.unwrap(), format, &mut output).unwrap();
    let get_text = |cue: &str| Some(cue.split_once("-->")?.1.split_once('\n')?.1.to_owned());
    output.split("\n\n").filter_map(get_text).collect()
}

fn create_srt(text: &str) -> String {
    format!("1\n00:00:01,000 --> 00:00:05,000\n{text}\n")
}

fn create_vtt(text: &str) -> String {
    format!("WEBVTT\n\n00:01.000 --> 00:05.000\n{text}\n")
}

#[test]
fn file_variants_give_the_same_words() {
    let clean =
        "1\n00:00:01,000 --> 00:00:03,000\nOwls\nhunt\n\n2\n00:00:04,500 --> 00:00:05,000\n42\n";
    let variants = [
        clean.into(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\r\r\n"),
        clean.replace('\n', "\n\n"),
        clean.replace('\n', " \t\n"),
        clean.replace("\n\n", "\n"),
        clean.replace("\n\n", "\n\n\u{feff}"),
        clean.replace("s\nh", "s\u{a0}h").replace(" --> ", "\u{a0}-->\u{a0}"),
        clean.replace(',', "."),
        clean.replace(',', ":"),
        clean.replace(",000", "").replace(",500", ",5").replace("00:00:", "0:0:"),
        clean.replace(" --> ", "-->"),
        clean.replace(",000\n", ",000  X1:10 X2:20 Y1:5 Y2:9\n"),
        clean.replace("1\n", "").replace("\n2\n", "\n"),
        clean.replace("\n\n", "\n\n7\n00:00:03,000 --> 00:00:04,000\n\n"),
        format!("\u{feff}\n\n{}\u{1a}", clean.trim_end()),
        "2\n00:00:04,500 --> 00:00:05,000\n42\n\n1\n00:00:01,000 --> 00:00:03,000\nOwls hunt"
            .into(),
        "WEBVTT - title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nREGION\nid:a\n\nintro\n\
         00:01.000 --> 00:03.000 line:0 align:start\nOwls hunt\n\nNOTE two\nlines: 1:2 --> 3\n\n\
         00:00:04.500 --> 00:00:05.000\n42"
            .into(),
        "WEBVTT\n00:01.000 --> 00:03.000\nOwls\n\nhunt\n\nWEBVTT\n\n00:04.500 --> 00:05.000\n42"
            .into(),
    ];
    for text in variants {
        assert_eq!(read_words(&text), "Owls 1-2, hunt 2-3, 42 4.5-5", "{text:?}");
    }
    assert_eq!([read_words(""), read_words("WEBVTT\n")], ["", ""]);
}

#[test]
fn errors_name_the_line() {
    let valid = create_srt("Owls");
    for (text, expected) in [
        ("owls\nhunt".into(), "a:1: expected a timing line"),
        (format!("\nTitle\n{valid}"), "a:2: expected a timing line"),
        (format!("{valid}\n2\n00:00:06,000 -> 00:00:07,000\nhunt"), "a:6: expected a timing line"),
        (format!("{valid}\n2\n00:00:06,000 --> 00:61:07,000\n"), "a:6: expected a timing line"),
        (format!("{valid}\n-00:00:06,000 --> 00:00:07,000\n"), "a:5: expected a timing line"),
        (valid.replace("01,", "09,"), "a:2: end must be between 9 and"),
        (valid.replace('w', "\0"), "a:3: the line is not UTF-8 text"),
    ] {
        let error = read_subtitles(&text, "a").unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
    let error = read_subtitles(&create_srt(&"owls ".repeat(20_000)), "a").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn styles_are_closed_and_reopened_at_new_breaks() {
    let text = create_srt("<I>The old owl hunts <b>mice</b>, and\nthe vole hides</I>.");
    let expected = ["<i>The old owl hunts <b>mice</b>,</i>\n<i>and the vole hides</i>."];
    for format in [SubtitleFormat::Srt, SubtitleFormat::Vtt] {
        assert_eq!(rebreak(&text, format, 25), expected);
    }
    let codes = create_srt("{\\an8}{\\i1}Owls{\\i0} <font color=\"#ff0\">hunt</font>\\N{u}mice.");
    assert_eq!(rebreak(&codes, SubtitleFormat::Srt, 42), ["<i>Owls</i> hunt <u>mice.</u>"]);
}

#[test]
fn text_that_is_not_markup_stays_text() {
    let text = "1 < 2 <unk> {x} R&D --> a <b or c> d";
    let srt = rebreak(&create_srt(text), SubtitleFormat::Srt, 42).concat();
    assert_eq!(srt.replace('\u{2060}', ""), text);
    let vtt = rebreak(&create_srt(&srt), SubtitleFormat::Vtt, 42).concat();
    assert_eq!(vtt, "1 &lt; 2 &lt;unk&gt; {x} R&amp;D --&gt; a &lt;b or c&gt; d");
    assert_eq!(rebreak(&create_vtt(&vtt), SubtitleFormat::Srt, 42).concat(), srt);
    let references =
        create_vtt("<c.a>caf&eacute;</c>&nbsp;&#33; &yuml;&#x41; &x; <ruby>船<rt>ふね</ruby>");
    assert_eq!(rebreak(&references, SubtitleFormat::Srt, 42), ["café\u{a0}! ÿA &x; 船"]);
}

#[test]
fn speakers_are_kept() {
    let voices = create_vtt("<v Ann &amp; Bo>Did you lock it?</v><v.loud Cy-->No.");
    assert_eq!(
        rebreak(&voices, SubtitleFormat::Vtt, 42),
        ["<v Ann &amp; Bo>-Did you lock it?</v>\n<v Cy-- >-No.</v>"]
    );
    for text in [
        "- Did you lock it?\n- No.",
        "Is it?\n–No.",
        ">> Is it?\n>> No.",
        "Ann Lee: Is it?\nBO: No.",
    ] {
        assert_eq!(rebreak(&create_srt(text), SubtitleFormat::Srt, 42), [text]);
    }
    assert_eq!(
        rebreak(&create_srt("It is\n-5 outside."), SubtitleFormat::Srt, 42),
        ["It is -5 outside."]
    );
}

#[test]
fn cues_that_end_a_sentence_or_describe_a_sound_are_not_joined() {
    let text = "0:01 --> 0:02\nIs it?\n\n0:02 --> 0:03\n[door slams]\n\n0:03 --> 0:04\nIt is in\n\n0:04 --> 0:05\nthe barn.";
    assert_eq!(
        create_default_cues(&read_subtitles(text, "a").unwrap()),
        ["1-1.916 Is it?", "2-2.916 [door slams]", "3-5 It is in the barn."]
    );
    let chinese = read_subtitles("0:01 --> 0:02\n船几点开\n\n0:02 --> 0:03\n九点", "a").unwrap();
    assert_eq!(create_default_cues(&chinese), ["1-1.916 船几点开", "2-3 九点"]);
    let russian = read_subtitles("0:01 --> 0:02\nПаром уходит в\n\n0:02 --> 0:03\nдевять.", "a");
    assert_eq!(create_default_cues(&russian.unwrap()), ["1-3 Паром уходит в девять."]);
    let title = read_subtitles("0:01 --> 0:31\nChapter One", "a").unwrap();
    assert_eq!(create_default_cues(&title), ["1-8 Chapter One"]);
}

#[test]
fn overlapping_cues_keep_their_order() {
    assert_eq!(
        read_words("0:01 --> 0:05\nOwls hunt\n\n0:03 --> 0:06\nmice"),
        "Owls 1-2, hunt 2-3, mice 3-6"
    );
    assert_eq!(
        read_words("0:01 --> 0:04\nOwls hunt\n\n0:01 --> 0:02\nmice"),
        "Owls 1-2, hunt 2-3, mice 3-4"
    );
}

#[test]
fn roll_up_captions_give_each_word_once_with_its_timestamp() {
    let text = "WEBVTT\nKind: captions\n\n\
        00:00:01.000 --> 00:00:02.990 align:start position:0%\n \nowls<00:00:01.250><c> hunt</c>\n\n\
        00:00:02.990 --> 00:00:03.000 align:start position:0%\nowls hunt\n \n\n\
        00:00:03.000 --> 00:00:04.000 align:start position:0%\nowls hunt\nowls<00:00:03.500><c> hide</c>\n";
    assert_eq!(read_words(text), "owls 1-1.25, hunt 1.25-2.25, owls 3-3.5, hide 3.5-4");
    assert_eq!(read_words("0:01 --> 0:02\nNo.\n\n0:02 --> 0:03\nNo."), "No. 1-2, No. 2-3");
}
