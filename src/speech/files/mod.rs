//! Reads timed words from CTM, Praat's TextGrids, Whisper's JSON and subtitle files.

mod ctm;
mod textgrid;
mod whisper;

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::{SubtitleFormat, Transcript, subtitles};
use crate::{Error, Result};

/// A kind of file of timed words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TranscriptFormat {
    /// NIST's time-marked conversations.
    Ctm,
    /// Praat's long, short or chronological text form.
    TextGrid,
    /// The JSON of Whisper, WhisperX, whisper.cpp, OpenAI's API or transformers.
    Whisper,
    /// SubRip or WebVTT.
    Subtitles(SubtitleFormat),
}

impl TranscriptFormat {
    /// The format that a path's extension names, in any case.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "ctm" => Some(Self::Ctm),
            "textgrid" => Some(Self::TextGrid),
            "json" => Some(Self::Whisper),
            "srt" => Some(Self::Subtitles(SubtitleFormat::Srt)),
            "vtt" => Some(Self::Subtitles(SubtitleFormat::Vtt)),
            _ => None,
        }
    }

    /// The format that the start of `text` indicates.
    fn from_text(text: &str) -> Self {
        let text = text.trim_start();
        if ["File type", "\"ooTextFile", "\"Praat "].iter().any(|start| text.starts_with(start)) {
            Self::TextGrid
        } else if text.starts_with(['{', '[']) {
            Self::Whisper
        } else {
            subtitles::detect_format(text).map_or(Self::Ctm, Self::Subtitles)
        }
    }
}

/// Reads a file's bytes: UTF-8, or UTF-16 with a byte-order mark. `name` is its path, whose extension
/// gives the format; without a known extension, the start of the text does.
///
/// `tier` selects a TextGrid's tier, by name or by number from 1. The default is the tier named
/// `words` or `word`, or else each speaker's `SPEAKER - words`, or else the only interval tier.
pub fn read_transcripts(bytes: &[u8], name: &str, tier: Option<&str>) -> Result<Vec<Transcript>> {
    let (encoding, bom_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let bytes = &bytes[bom_length..];
    let (text, is_malformed) = encoding.decode_without_bom_handling(bytes);
    let check_encoding = || match text.find(|c| c == '\0' || is_malformed && c == '\u{fffd}') {
        Some(offset) => Err(Error::input(format!(
            "{name}:{}: the line is not {} text",
            text[..offset].matches('\n').count() + 1,
            encoding.name()
        ))),
        None => Ok(()),
    };
    let path = Path::new(name);
    let format =
        TranscriptFormat::from_path(path).unwrap_or_else(|| TranscriptFormat::from_text(&text));
    let mut transcripts = match format {
        TranscriptFormat::Ctm => {
            return check_encoding().and_then(|()| ctm::read_transcripts(&text, name));
        }
        TranscriptFormat::TextGrid => {
            check_encoding().and_then(|()| textgrid::read_transcripts(&text, name, tier))?
        }
        TranscriptFormat::Subtitles(format) => {
            check_encoding()?;
            // A WebVTT header overrides the extension.
            let detected = subtitles::detect_format(&text);
            let format = detected.filter(|&format| format == SubtitleFormat::Vtt).unwrap_or(format);
            vec![Transcript { channel: "1".into(), ..subtitles::read_cues(&text, name, format)? }]
        }
        TranscriptFormat::Whisper => {
            let json = whisper::parse_json(if encoding == UTF_8 { bytes } else { text.as_bytes() });
            // whisper.cpp's tokens are byte sequences, so its files need not be valid UTF-8.
            if encoding != UTF_8 || !json.as_ref().is_ok_and(whisper::is_whisper_cpp) {
                check_encoding()?;
            }
            let transcript = json.and_then(|json| whisper::read_transcript(&json));
            vec![Transcript { channel: "1".into(), ..transcript.map_err(|error| error.at(name))? }]
        }
    };
    for transcript in &mut transcripts {
        transcript.recording = path.file_stem().unwrap_or_default().to_string_lossy().into();
    }
    Ok(transcripts)
}
