//! Writes cues as SubRip or WebVTT.

use std::fmt::{self, Write};

use super::Cue;
use crate::speech::Style;

/// Interrupts SubRip text that resembles markup. It is invisible.
pub(super) const WORD_JOINER: char = '\u{2060}';

/// A kind of subtitle file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubtitleFormat {
    /// SubRip. It has no escapes, so an invisible U+2060 interrupts text that resembles markup.
    Srt,
    /// WebVTT.
    Vtt,
}

fn format_timestamp(seconds: f64, is_vtt: bool) -> impl fmt::Display {
    let (ms, separator) = ((seconds * 1000.0).round() as u64, if is_vtt { '.' } else { ',' });
    let (hours, minutes, seconds) = (ms / 3_600_000, ms / 60_000 % 60, ms / 1000 % 60);
    fmt::from_fn(move |f| {
        write!(f, "{hours:02}:{minutes:02}:{seconds:02}{separator}{:03}", ms % 1000)
    })
}

/// Writes the character `c`, which follows the text `before`, so that it is not read as markup.
fn write_escaped(c: char, before: &str, is_vtt: bool, out: &mut impl Write) -> fmt::Result {
    match c {
        '&' if is_vtt => out.write_str("&amp;"),
        '<' if is_vtt => out.write_str("&lt;"),
        '>' if is_vtt => out.write_str("&gt;"),
        '<' | '{' | '\\' if !is_vtt => write!(out, "{c}{WORD_JOINER}"),
        '>' if before.ends_with("--") => write!(out, "{WORD_JOINER}>"),
        _ => out.write_char(if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }),
    }
}

/// Writes the tags that change the style from `old` to `new`. Tags always nest in one order.
fn write_style_change(old: Style, new: Style, out: &mut impl Write) -> fmt::Result {
    let tags = [
        ('i', old.italic, new.italic),
        ('b', old.bold, new.bold),
        ('u', old.underline, new.underline),
    ];
    let changed = &tags[tags.iter().take_while(|tag| tag.1 == tag.2).count()..];
    changed.iter().rev().filter(|tag| tag.1).try_for_each(|tag| write!(out, "</{}>", tag.0))?;
    changed.iter().filter(|tag| tag.2).try_for_each(|tag| write!(out, "<{}>", tag.0))
}

fn write_voice_tag(name: &str, out: &mut impl Write) -> fmt::Result {
    out.write_str("<v")?;
    for part in name.split_whitespace() {
        out.write_char(' ')?;
        part.chars().try_for_each(|c| write_escaped(c, "", true, out))?;
    }
    // `-->` would end the cue.
    out.write_str(if name.trim_end().ends_with("--") { " >" } else { ">" })
}

fn write_text(cue: &Cue, is_vtt: bool, out: &mut impl Write) -> fmt::Result {
    let get_voice = |index: usize| {
        let name = cue.speakers.get(index).filter(|_| index < cue.lines.len())?.as_deref();
        name.filter(|name| is_vtt && !name.trim().is_empty())
    };
    let (mut spans, mut open_voice) = (cue.styles.iter().peekable(), None);
    for (index, line) in cue.lines.iter().enumerate() {
        if open_voice.is_none() {
            open_voice = get_voice(index);
            open_voice.map_or(Ok(()), |name| write_voice_tag(name, out))?;
        }
        let mut style = Style::default();
        for (offset, c) in line.char_indices() {
            while spans.next_if(|span| (span.index, span.bytes.end) <= (index, offset)).is_some() {}
            let span =
                spans.peek().filter(|span| span.index == index && span.bytes.start <= offset);
            let old_style = std::mem::replace(&mut style, span.map_or_default(|span| span.style));
            write_style_change(old_style, style, out)?;
            write_escaped(c, &line[..offset], is_vtt, out)?;
        }
        write_style_change(style, Style::default(), out)?;
        if open_voice.take_if(|name| get_voice(index + 1) != Some(name)).is_some() {
            out.write_str("</v>")?;
        }
        out.write_char('\n')?;
    }
    Ok(())
}

/// Writes a whole subtitle file. Only WebVTT can hold the names of speakers.
pub fn write_subtitles(cues: &[Cue], format: SubtitleFormat, out: &mut impl Write) -> fmt::Result {
    let is_vtt = format == SubtitleFormat::Vtt;
    out.write_str(if is_vtt { "WEBVTT\n\n" } else { "" })?;
    for (number, cue) in (1..).zip(cues) {
        if !is_vtt {
            writeln!(out, "{number}")?;
        }
        let [start, end] =
            [cue.times.start, cue.times.end].map(|time| format_timestamp(time, is_vtt));
        writeln!(out, "{start} --> {end}")?;
        write_text(cue, is_vtt, out)?;
        out.write_char('\n')?;
    }
    Ok(())
}
