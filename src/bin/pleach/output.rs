//! Formats trees as text or as a visualization, and writes the records to standard output.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use pleach::tree::{
    FunctionTags, HeadRules, JsonWriter, Labels, Phrase, SvgStack, Tree, matches_label,
};
use pleach::{Error, ErrorKind, Format, Parse, Result};

use crate::console;
use crate::source::EncodingArgs;

/// The maximum number of images in one SVG document, which is buffered until its size is known.
const MAX_STACKED_IMAGES: usize = 1000;

/// The output formats for trees without probabilities.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TreeFormat {
    /// Penn brackets, one tree per line
    Penn,
    /// Penn brackets, indented
    Indented,
    /// Text drawings that fit the terminal
    Pretty,
    /// One JSON object per line, with token and byte ranges
    Json,
    /// An SVG image of the trees
    Svg,
}

impl From<TreeFormat> for Format {
    fn from(format: TreeFormat) -> Self {
        match format {
            TreeFormat::Penn => Self::Penn,
            TreeFormat::Indented => Self::Indented,
            TreeFormat::Pretty => Self::Pretty,
            TreeFormat::Json => Self::Json,
            TreeFormat::Svg => Self::Svg,
        }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct OutputArgs {
    /// The head rules for JSON and SVG output [default: the English rules]
    #[arg(long, value_name = "FILE")]
    pub heads: Option<PathBuf>,
    /// Write the text of the phrases with these labels, such as NP,PP-LOC, instead of each tree; JSON gets both
    #[arg(long, value_name = "LABELS")]
    phrases: Vec<String>,
    /// The maximum width of pretty trees, in columns [default: the terminal's, or 80]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(Tree::MIN_PRETTY_WIDTH as i64..))]
    width: Option<u16>,
    /// Write each SVG image as its own one-line document, instead of stacking them in one
    #[arg(long)]
    separate: bool,
}

fn is_svg(format: Format) -> bool {
    matches!(format, Format::Svg | Format::Chart | Format::Arcs)
}

pub fn create_phrase_format_error() -> Error {
    Error::argument("--phrases cannot be used with an output format other than penn or json")
}

/// The labels of `--phrases` that no tree has had so far.
pub struct UnmatchedLabels(Vec<String>);

impl UnmatchedLabels {
    pub fn new(args: &OutputArgs) -> Self {
        Self(args.get_phrase_labels())
    }

    pub fn remove_matches(&mut self, tree: &Tree) {
        self.0.retain(|label| tree.find_phrases(&[label]).next().is_none());
    }

    pub fn print_warnings(&self) {
        for label in &self.0 {
            console::warn(format_args!("--phrases: no tree has the label {label:?}"));
        }
    }
}

impl OutputArgs {
    /// The labels of `--phrases`. A value such as `,` or `$,` is one part-of-speech tag.
    pub fn get_phrase_labels(&self) -> Vec<String> {
        let labels = self.phrases.iter().flat_map(|value| {
            let is_list = !value.split(',').any(str::is_empty);
            value.split(move |c| is_list && c == ',')
        });
        labels.map(String::from).collect()
    }

    /// Fails unless each label of `--phrases` matches one of a grammar's `labels`.
    /// With `has_function_tags`, any of them may have tags.
    pub fn check_grammar_labels(&self, labels: &Labels, has_function_tags: bool) -> Result<()> {
        for query in self.get_phrase_labels() {
            let query =
                if has_function_tags { FunctionTags::split_label(&query).0 } else { &query };
            if !labels.iter().any(|label| matches_label(label, query)) {
                labels.require_id(query).map_err(|error| error.at("--phrases"))?;
            }
        }
        Ok(())
    }

    /// Whether a label of `--phrases` has a function tag.
    pub fn selects_function_tags(&self) -> bool {
        self.get_phrase_labels().iter().any(|label| !FunctionTags::from_label(label).is_empty())
    }

    /// Reads the file that `--heads` names.
    pub fn read_head_rules(&self, encoding: EncodingArgs) -> Result<Option<HeadRules>> {
        self.heads.as_deref().map(|path| encoding.read_head_rules(path)).transpose()
    }

    /// Creates the formatter for `format`, and warns of the options that do not apply to it.
    pub fn create_formatter(&self, format: Format) -> Result<TreeFormatter> {
        if !self.phrases.is_empty() && !matches!(format, Format::Penn | Format::Json) {
            return Err(create_phrase_format_error());
        }
        if self.heads.is_some() && !matches!(format, Format::Json | Format::Svg) {
            console::warn_no_effect("--heads", "unless the format is json or svg");
        }
        if self.width.is_some() && format != Format::Pretty {
            console::warn_no_effect("--width", "unless the format is pretty");
        }
        if self.separate && !is_svg(format) {
            console::warn_no_effect("--separate", "unless the output is SVG");
        }
        let get_terminal_width =
            || ::console::Term::stdout().size_checked().map(|(_, columns)| columns);
        let width = self.width.or_else(get_terminal_width).map_or(Tree::PRETTY_WIDTH, usize::from);
        Ok(TreeFormatter { format, width, phrase_labels: self.get_phrase_labels() })
    }

    pub fn create_writer<W: Write>(&self, format: Format, output: W) -> RecordWriter<W> {
        let stack = (is_svg(format) && !self.separate).then(SvgStack::default);
        RecordWriter { output, stack, image_count: 0 }
    }

    /// Fails unless each label of `--phrases` is one of `labels`, the labels that trees can have.
    pub fn check_phrase_label(&self, labels: &[&str]) -> Result<()> {
        match self.get_phrase_labels().iter().find(|label| !labels.contains(&label.as_str())) {
            Some(label) => Err(Error::argument(format!(
                "--phrases must be one of {}, got {label:?}",
                labels.join(", ")
            ))),
            None => Ok(()),
        }
    }
}

/// Formats a tree as its output record, without the final line ending.
#[derive(Clone)]
pub struct TreeFormatter {
    pub format: Format,
    width: usize,
    phrase_labels: Vec<String>,
}

impl TreeFormatter {
    pub fn write_parse(&self, parse: &Parse, output: &mut String) -> Result<()> {
        self.write_with(parse.tree(), output, |output| parse.write(self.format, output))
    }

    /// Writes a tree that has no probabilities.
    pub fn write_tree(&self, tree: &Tree, output: &mut String) -> Result<()> {
        self.write_with(tree, output, |output| match self.format {
            Format::Indented => tree.write_indented(output).map(|()| output.push('\n')),
            Format::Svg => tree.write_svg(output),
            Format::Json => {
                JsonWriter::new(output).write_object(|json| tree.write_json_members(json))
            }
            _ => tree.write_penn(output),
        })
    }

    /// Applies `--phrases` and `--width`, and calls `write_default` in every other case.
    pub fn write_with(
        &self,
        tree: &Tree,
        output: &mut String,
        write_default: impl FnOnce(&mut String) -> fmt::Result,
    ) -> Result<()> {
        let phrases = tree.find_phrases(&self.phrase_labels);
        let result = match (!self.phrase_labels.is_empty(), self.format) {
            (true, Format::Json) => {
                write_default(output).and_then(|()| add_phrases_member(tree, phrases, output))
            }
            (true, _) => Phrase::write_line(phrases, output),
            (_, Format::Pretty | Format::Svg | Format::Chart | Format::Arcs)
                if tree.nodes().is_empty() =>
            {
                Ok(())
            }
            (_, Format::Pretty) => {
                tree.write_pretty(self.width, output).map(|()| output.push('\n'))
            }
            _ => write_default(output),
        };
        // Writing to a `String` is infallible, so only an allocation can have failed.
        result.map_err(|_| Error::new(ErrorKind::OutOfMemory, "out of memory"))
    }

    /// The warning for a tree that is too long for `--format chart`.
    pub fn check_chart_length(&self, tree: &Tree) -> Option<String> {
        let (token_count, limit) = (tree.sentence().len(), Tree::MAX_CHART_TOKENS);
        (self.format == Format::Chart && token_count > limit)
            .then(|| format!("no chart: {token_count} tokens are above the limit of {limit}"))
    }
}

/// Adds the member `phrases` to the JSON object that `output` ends with.
fn add_phrases_member<'a>(
    tree: &Tree,
    phrases: impl Iterator<Item = Phrase<'a>>,
    output: &mut String,
) -> fmt::Result {
    output.replace_range(output.len() - "}".len().., ",");
    let mut json = JsonWriter::new(output);
    json.write_key("phrases")?;
    json.write_array(phrases, |json, Phrase { index, node, text }| {
        json.write_object(|json| {
            json.write_member("label", tree.label(node))?;
            if !tree.function_tags().is_empty() {
                json.write_key("function_tags")?;
                let tags = tree.get_function_tags(index);
                json.write_array(tags.iter(), |json, tag| json.write_value(tag))?;
            }
            json.write_member("token_start", node.token_start)?;
            json.write_member("token_end", node.token_end)?;
            json.write_member("byte_start", node.byte_start)?;
            json.write_member("byte_end", node.byte_end)?;
            json.write_member("text", text)
        })
    })?;
    json.end_object()
}

/// Writes records to standard output, or stacks SVG images into one document.
pub struct RecordWriter<W> {
    output: W,
    stack: Option<SvgStack>,
    image_count: usize,
}

fn convert_output_error(error: std::io::Error) -> Error {
    Error::from(error).at("standard output")
}

impl<W: Write> RecordWriter<W> {
    /// Creates a writer of text records.
    pub fn new(output: W) -> Self {
        Self { output, stack: None, image_count: 0 }
    }

    /// Writes complete records.
    pub fn write_records(&mut self, records: &str) -> Result<()> {
        let Some(stack) = &mut self.stack else {
            return self.output.write_all(records.as_bytes()).map_err(convert_output_error);
        };
        records.lines().filter(|line| !line.is_empty()).try_for_each(|image| {
            if self.image_count == MAX_STACKED_IMAGES {
                return Err(Error::limit(format!(
                    "one SVG document holds only the first {MAX_STACKED_IMAGES} images; \
                     --separate writes any number"
                )));
            }
            self.image_count += 1;
            stack.push(image)
        })
    }

    pub fn flush(&mut self) -> Result<()> {
        self.output.flush().map_err(convert_output_error)
    }

    /// Writes the stacked images, even if the run's `result` is an error.
    pub fn finish(mut self, result: Result<()>) -> Result<()> {
        let stack = self.stack.take().filter(|_| result.is_ok() || self.image_count > 0);
        let written = stack.map_or(Ok(()), |stack| writeln!(self.output, "{stack}"));
        result.and(written.and_then(|()| self.output.flush()).map_err(convert_output_error))
    }
}
