//! The output formats of `pleach speech parse`.

use std::fmt::Write as _;
use std::io::{BufWriter, StdoutLock, Write};

use pleach::speech::{self, Cue, CueLimits, Speech, SubtitleFormat, TimedTree};
use pleach::{Error, Result, Status};

use crate::console;

const STRING_WRITE: &str = "writing to a String cannot fail";

#[derive(Clone, Copy, clap::Args)]
#[group(skip)]
pub struct OutputArgs {
    /// The output format
    #[arg(long, value_enum, default_value_t = OutputFormat::Penn)]
    format: OutputFormat,
    /// The maximum columns of a subtitle line [default: 42]
    #[arg(long, value_name = "N")]
    width: Option<usize>,
    /// The maximum lines of a subtitle [default: 2]
    #[arg(long, value_name = "N")]
    lines: Option<usize>,
    /// The maximum seconds of a subtitle [default: 7]
    #[arg(long, value_name = "S")]
    duration: Option<f64>,
    /// The minimum seconds of a subtitle, where silence allows [default: 5/6]
    #[arg(long, value_name = "S")]
    min_duration: Option<f64>,
    /// The maximum characters per second of a subtitle, where silence allows; `inf` is no limit [default: 20]
    #[arg(long, value_name = "N")]
    reading_speed: Option<f64>,
    /// The minimum seconds between subtitles [default: 2 frames at 24 per second]
    #[arg(long, value_name = "S")]
    min_gap: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum OutputFormat {
    /// Penn brackets, one sentence per line
    Penn,
    /// One object per line, with the times of words and nodes
    Json,
    /// Praat tiers of one recording
    Textgrid,
    /// SubRip subtitles of one recording
    Srt,
    /// WebVTT subtitles of one recording
    Vtt,
}

impl OutputArgs {
    pub fn create_writer(&self) -> Result<Writer> {
        let Self { format, width, lines, duration, min_duration, reading_speed, min_gap } = *self;
        let default = CueLimits::default();
        let limits = CueLimits {
            width: width.unwrap_or(default.width),
            lines: lines.unwrap_or(default.lines),
            duration: duration.unwrap_or(default.duration),
            min_duration: min_duration.unwrap_or(default.min_duration),
            reading_speed: reading_speed.unwrap_or(default.reading_speed),
            min_gap: min_gap.unwrap_or(default.min_gap),
        };
        limits.check()?;
        let subtitle_options = [
            ("--width", width.is_some()),
            ("--lines", lines.is_some()),
            ("--duration", duration.is_some()),
            ("--min-duration", min_duration.is_some()),
            ("--reading-speed", reading_speed.is_some()),
            ("--min-gap", min_gap.is_some()),
        ];
        for (option, is_given) in subtitle_options {
            if is_given && !matches!(format, OutputFormat::Srt | OutputFormat::Vtt) {
                console::warn_no_effect(option, "without --format srt or vtt");
            }
        }
        let (output, channels) = (console::stdout(), Vec::new());
        Ok(Writer { output, format, limits, first_recording: None, channels })
    }
}

/// Writes parsed channels as they arrive, or collects those of one recording into a document.
pub struct Writer {
    output: BufWriter<StdoutLock<'static>>,
    format: OutputFormat,
    limits: CueLimits,
    first_recording: Option<String>,
    channels: Vec<(String, Speech)>,
}

impl Writer {
    fn is_document(&self) -> bool {
        !matches!(self.format, OutputFormat::Penn | OutputFormat::Json)
    }

    pub fn has_recording(&self) -> bool {
        self.first_recording.is_some()
    }

    /// Registers a recording before it is parsed. Fails if the format holds only one.
    pub fn register_recording(&mut self, recording: &str) -> Result<()> {
        let is_document = self.is_document();
        match self.first_recording.get_or_insert_with(|| recording.into()) {
            first if is_document && first != recording => Err(Error::argument(format!(
                "this format holds one recording, but there are {first:?} and {recording:?}; \
                 choose one with --recording"
            ))),
            _ => Ok(()),
        }
    }

    pub fn write_channel(&mut self, recording: &str, channel: &str, speech: Speech) -> Result<()> {
        let mut text = String::new();
        let get_start = |sentence: &TimedTree| speech.words()[sentence.all_words().start].start;
        let has_trees = !matches!(self.format, OutputFormat::Srt | OutputFormat::Vtt);
        let mut unparsed =
            speech.sentences().iter().filter(|sentence| sentence.is_other_language());
        if let Some(first) = unparsed.next().filter(|_| has_trees) {
            console::warn(format_args!(
                "{}, from {} s: {} of {} sentences are not English and have flat trees; \
                 specify a grammar with -g, or --language en",
                recording.escape_debug(),
                get_start(first),
                1 + unparsed.count(),
                speech.sentences().len()
            ));
        }
        for sentence in speech.sentences() {
            if sentence.status() != Status::Parsed && !sentence.is_other_language() {
                console::warn(format_args!(
                    "{}, at {} s: the sentence's status is {}",
                    recording.escape_debug(),
                    get_start(sentence),
                    sentence.status().name()
                ));
            }
            if self.format == OutputFormat::Penn {
                writeln!(text, "{}", sentence.tree()).expect(STRING_WRITE);
            }
        }
        if self.format == OutputFormat::Json {
            speech.write_json(recording, channel, &mut text).expect(STRING_WRITE);
        } else if self.is_document() {
            self.channels.push((channel.into(), speech));
        }
        Ok(self.output.write_all(text.as_bytes())?)
    }

    /// Returns the cues of all channels, and warns if some cannot be shown long enough.
    fn create_cues(&self) -> Result<Vec<Cue>> {
        let cues = speech::merge_cues(self.channels.iter().map(|pair| &pair.1), self.limits)?;
        let mut unreadable = cues.iter().filter(|cue| !cue.is_readable(self.limits));
        if let Some(first) = unreadable.next() {
            console::warn(format_args!(
                "{} of {} cues, the first at {} s, are below --min-duration or above \
                 --reading-speed, because there is too little silence around them",
                1 + unreadable.count(),
                cues.len(),
                first.times.start
            ));
        }
        Ok(cues)
    }

    /// Writes the document, if the format is one, and flushes the output.
    pub fn finish(mut self) -> Result<()> {
        if self.channels.is_empty() {
            self.channels.push(Default::default());
        }
        let channels: Vec<_> =
            self.channels.iter().map(|(name, speech)| (&name[..], speech)).collect();
        let mut text = String::new();
        match self.format {
            OutputFormat::Penn | OutputFormat::Json => Ok(()),
            OutputFormat::Textgrid => speech::write_textgrid(&channels, &mut text),
            OutputFormat::Srt => {
                speech::write_subtitles(&self.create_cues()?, SubtitleFormat::Srt, &mut text)
            }
            OutputFormat::Vtt => {
                speech::write_subtitles(&self.create_cues()?, SubtitleFormat::Vtt, &mut text)
            }
        }
        .expect(STRING_WRITE);
        self.output.write_all(text.as_bytes())?;
        Ok(self.output.flush()?)
    }
}
