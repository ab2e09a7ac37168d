//! `pleach speech train-recognizer`: trains a speech recognizer without transcripts.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::encoder::EncoderArgs;
use crate::source::EncodingArgs;

/// Train a speech recognizer on untranscribed recordings, unpaired text and a lexicon
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pleach speech train-recognizer recordings/ --text book.txt --lexicon cmudict.dict -o mine.recognizer
  pleach speech train-recognizer recordings/ --mfcc --text book.txt --lexicon cmudict.dict -o mine.recognizer")]
#[cfg_attr(not(feature = "recognizer"), expect(dead_code))]
pub struct Args {
    /// WAV or FLAC files, or frames in .npy or safetensors files, or directories of either
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Text in the language of the recordings, which need not be what they say; may be repeated
    #[arg(long, value_name = "FILE", required = true)]
    text: Vec<PathBuf>,
    /// The layout of the text
    #[arg(long, value_enum, default_value_t = TextLayout::Text)]
    input: TextLayout,
    /// A pronunciation lexicon: a word and its phones on each line, as in CMUdict
    #[arg(long, value_name = "FILE")]
    lexicon: PathBuf,
    #[command(flatten)]
    encoding: EncodingArgs,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Use MFCCs as features, and no encoder
    #[arg(long, conflicts_with_all = ["encoder", "layers"])]
    mfcc: bool,
    #[command(flatten)]
    encoder: EncoderArgs,
    /// The encoder's layers, separated by commas [default: those at 1/4 and 7/12 of the depth]
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    layers: Vec<usize>,
    /// The number of independent trials of matching, of which the best is kept [default: 12]
    #[arg(long, value_name = "N")]
    trials: Option<usize>,
    /// The number of random starts of each trial [default: 16]
    #[arg(long, value_name = "N")]
    starts: Option<usize>,
    /// The number of rounds of segmentation and matching [default: 24]
    #[arg(long, value_name = "N")]
    matching_rounds: Option<usize>,
    /// The number of rounds of self-training; 0 gives the model of matching alone [default: 8]
    #[arg(long, value_name = "N")]
    self_training_rounds: Option<usize>,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The maximum number of threads; the model does not depend on it [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum TextLayout {
    /// Running text
    Text,
    /// One sentence per line
    Lines,
}

#[cfg(not(feature = "recognizer"))]
pub fn run(_: Args) -> pleach::Result<()> {
    Err(super::recognizer::create_unsupported_error())
}

#[cfg(feature = "recognizer")]
pub use self::training::run;

#[cfg(feature = "recognizer")]
mod training {
    use std::sync::OnceLock;

    use pleach::grammar::FileKind;
    use pleach::speech::recognizer::{self, Corpus, Lexicon, Model, Options, Progress, Text};
    use pleach::{Error, Result};

    use super::super::features::FeatureExtractor;
    use super::super::inputs::{is_audio, is_recording, list_files};
    use super::{Args, PathBuf, TextLayout};
    use crate::console;
    use crate::file_check::{FileCheck, format_input_name};
    use crate::stream::RecordReader;

    const MAX_LEXICON_LINE_BYTES: usize = 1 << 16;

    fn create_options(args: &Args) -> Result<Options> {
        let mut options = Options::default();
        options.seed = args.seed;
        options.trials = args.trials.unwrap_or(options.trials);
        options.starts = args.starts.unwrap_or(options.starts);
        options.matching_rounds = args.matching_rounds.unwrap_or(options.matching_rounds);
        options.self_training_rounds =
            args.self_training_rounds.unwrap_or(options.self_training_rounds);
        options.validate().map_err(|error| Error::argument(error.to_string()))?;
        Ok(options)
    }

    fn create_extractor(args: &Args, files: &[PathBuf]) -> Result<FeatureExtractor> {
        if let Some(path) = files.iter().find(|path| is_audio(path) != is_audio(&files[0])) {
            let message = "the recordings must be all WAV or FLAC files, or all files of frames";
            return Err(Error::argument(message).at(path.display()));
        }
        if args.mfcc {
            return Ok(FeatureExtractor::Mfcc);
        }
        if is_audio(&files[0]) {
            return Ok(FeatureExtractor::from_encoder(&args.encoder, args.layers.clone()));
        }
        for (option, is_given) in
            [("--encoder", args.encoder.encoder.is_some()), ("--layers", !args.layers.is_empty())]
        {
            if is_given {
                console::warn_no_effect(option, "without a WAV or FLAC file");
            }
        }
        Ok(FeatureExtractor::FrameFiles)
    }

    fn read_text(args: &Args) -> Result<Text> {
        let mut lexicon = Lexicon::default();
        let source = args.encoding.open(&args.lexicon)?;
        source.for_each_line(MAX_LEXICON_LINE_BYTES, |line, _| Ok(lexicon.add_line(line)?))?;
        if lexicon.word_count() == 0 {
            return Err(
                Error::input("the lexicon has no words").at(format_input_name(&args.lexicon))
            );
        }
        let (mut text, mut batch) = (Text::new(lexicon), Vec::new());
        for path in &args.text {
            let (source, name) = (args.encoding.open(path)?, format_input_name(path));
            let mut records = RecordReader::new(source, args.input == TextLayout::Text, 1, 1)?
                .without_idle_timeout();
            while records.read_batch(&mut batch).map(|()| !batch.is_empty())? {
                for record in &batch {
                    let location = format_args!("{name}:{}", record.line_number);
                    match record.text() {
                        Ok(sentence) => text
                            .add_sentence(sentence)
                            .map_err(|error| Error::from(error).at(location))?,
                        Err(error) => {
                            console::report_skipped(format_args!("{location}: skipped: {error}"))
                        }
                    }
                }
            }
        }
        let (known_count, unknown_count) = (text.known_word_count(), text.unknown_word_count());
        console::log(format_args!(
            "words of text: {known_count} ({unknown_count} more are not in the lexicon)"
        ));
        text.validate()?;
        Ok(text)
    }

    fn read_corpus(files: &[PathBuf], extractor: &mut FeatureExtractor) -> Result<Corpus> {
        let (mut corpus, bar) =
            (Corpus::default(), console::create_progress_bar("reading", Some(files.len() as u64)));
        for path in files {
            let frames = extractor.extract_frames(path)?;
            corpus.add_recording(&frames).map_err(|error| Error::from(error).at(path.display()))?;
            bar.inc(1);
        }
        Ok(corpus)
    }

    pub fn run(args: Args) -> Result<()> {
        let (options, files) = (create_options(&args)?, list_files(&args.files, &[is_recording])?);
        FileCheck::new()
            .inputs(files.iter().chain(&args.text).chain([&args.lexicon]))
            .outputs("--output", [&args.output], FileKind::Recognizer)
            .run()?;
        console::init_thread_pool(args.threads)?;
        let (mut extractor, text) = (create_extractor(&args, &files)?, read_text(&args)?);
        let corpus = read_corpus(&files, &mut extractor)?;
        let minutes = corpus.duration() / 60.0;
        console::log(format_args!("recordings: {}, of {minutes:.1} minutes", files.len()));

        let (bar, matching_loss) =
            (console::create_progress_bar("training", Some(1)), OnceLock::new());
        let parameters = recognizer::train(corpus, &text, &options, |progress| match progress {
            Progress::Step { done, total } => {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            }
            Progress::Matched { loss } => {
                console::log(format_args!(
                    "matching loss: {:.3}",
                    matching_loss.get_or_init(|| loss)
                ));
            }
            _ => {}
        })?;
        let description = format!(
            "a speech recognizer, trained without transcripts on {minutes:.1} minutes of speech and {} words of text\n\
             seed: {}\nmatching loss: {:.3}\nself-training rounds: {}",
            text.known_word_count(),
            options.seed,
            matching_loss.get().expect("training reports the loss"),
            options.self_training_rounds,
        );
        Model { description, features: extractor.describe(), parameters }.save(&args.output)
    }
}
