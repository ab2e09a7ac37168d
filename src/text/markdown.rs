//! Segmentation and tokenization of Markdown, with byte offsets into its source.
//!
//! The prose is extracted as plain text, which is segmented and tokenized like any other. A list
//! of segments maps its offsets back to the source.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{Conventions, sentences, tokenize};
use crate::Result;
use crate::memory::Grow;
use crate::tree::Sentence;

/// The extensions of GitHub Flavored Markdown.
const EXTENSIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_GFM);

/// Replaces inline code in the plain text. It is capitalized so that it can start a sentence, and
/// long enough not to be read as an abbreviation.
const CODE_PLACEHOLDER: &str = "Identifier";

/// A blank line always ends a sentence.
const BLOCK_SEPARATOR: &str = "\n\n";

enum SegmentKind {
    /// The plain text equals the source.
    Verbatim,
    /// The plain text is decoded from the source, as for `&amp;`.
    Decoded,
    /// The plain text is [`CODE_PLACEHOLDER`], and this is the token's word.
    Code(String),
}

/// A range of the plain text, and the range of the source that it comes from.
struct Segment {
    plain_range: Range<usize>,
    source_range: Range<usize>,
    kind: SegmentKind,
}

impl Segment {
    /// The source range of the part of `plain_range` that is in this segment.
    fn map_range(&self, plain_range: &Range<usize>) -> Range<usize> {
        let SegmentKind::Verbatim = self.kind else { return self.source_range.clone() };
        let map_offset = |offset: usize| {
            let offset = offset.clamp(self.plain_range.start, self.plain_range.end);
            self.source_range.start + offset - self.plain_range.start
        };
        map_offset(plain_range.start)..map_offset(plain_range.end)
    }
}

/// The sentences of a Markdown document.
///
/// Headings, paragraphs, list items and table cells end sentences. Markup, link targets, images,
/// front matter, code blocks and HTML blocks are not words, and inline code is one token.
///
/// ```
/// use pleach::text::{Conventions, MarkdownDocument};
///
/// let document = MarkdownDocument::new("# Usage\nRun `make all` **twice**.")?;
/// assert_eq!(document.sentence_count(), 2);
/// let mut sentence = pleach::tree::Sentence::default();
/// document.tokenize_sentence(1, Conventions::default(), &mut sentence)?;
/// assert!(sentence.words().eq(["Run", "make all", "twice", "."]));
/// assert_eq!(sentence.tokens()[0].byte_start, 8);
/// # Ok::<(), pleach::Error>(())
/// ```
#[derive(Default)]
pub struct MarkdownDocument {
    /// The source up to the last segment, with a space for each byte of markup. Line feeds stay.
    masked_source: String,
    plain_text: String,
    /// In ascending order of both ranges. Only white space of `plain_text` is in no segment.
    segments: Vec<Segment>,
    /// Ranges of `plain_text`.
    sentence_ranges: Vec<Range<usize>>,
}

impl MarkdownDocument {
    /// Parses `source` as CommonMark with GitHub's extensions, and segments its prose.
    pub fn new(source: &str) -> Result<Self> {
        let mut document = Self::default();
        document.masked_source.try_reserve(source.len())?;
        let body_start = find_body_start(source);
        // The number of open images and code blocks, whose text is not prose.
        let mut excluded_depth = 0usize;
        for (event, range) in Parser::new_ext(&source[body_start..], EXTENSIONS).into_offset_iter()
        {
            let range = body_start + range.start..body_start + range.end;
            match event {
                Event::Start(Tag::Image { .. } | Tag::CodeBlock(_)) => excluded_depth += 1,
                Event::End(TagEnd::Image | TagEnd::CodeBlock) => excluded_depth -= 1,
                _ if excluded_depth > 0 => continue,
                Event::Text(ref text) => {
                    let is_verbatim = source[range.clone()] == **text;
                    let kind =
                        if is_verbatim { SegmentKind::Verbatim } else { SegmentKind::Decoded };
                    document.push_segment(source, range, text, kind)?;
                }
                Event::Code(ref code) if !code.trim().is_empty() => {
                    let is_delimiter = |c| c == '`';
                    let span = &source[range.clone()];
                    let start =
                        range.end - span.trim_start_matches(is_delimiter).trim_start().len();
                    let end = range.start + span.trim_end_matches(is_delimiter).trim_end().len();
                    let kind = SegmentKind::Code(code.trim().into());
                    document.push_segment(source, start..end, CODE_PLACEHOLDER, kind)?;
                }
                _ => {}
            }
            document.push_plain_text(get_separator(&event))?;
        }
        for range in sentences(&document.plain_text) {
            document.sentence_ranges.try_push(range)?;
        }
        Ok(document)
    }

    fn push_plain_text(&mut self, text: &str) -> Result<()> {
        self.plain_text.try_reserve(text.len())?;
        self.plain_text.push_str(text);
        Ok(())
    }

    fn push_segment(
        &mut self,
        source: &str,
        source_range: Range<usize>,
        text: &str,
        kind: SegmentKind,
    ) -> Result<()> {
        let markup = source[self.masked_source.len()..source_range.start].bytes();
        self.masked_source.extend(markup.map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        self.masked_source.push_str(&source[source_range.clone()]);
        let plain_range = self.plain_text.len()..self.plain_text.len() + text.len();
        self.push_plain_text(text)?;
        self.segments.try_push(Segment { plain_range, source_range, kind })
    }

    /// The number of sentences.
    pub fn sentence_count(&self) -> usize {
        self.sentence_ranges.len()
    }

    /// The byte range of sentence `index` in the source, from its first token to its last.
    ///
    /// # Panics
    /// If `index` is not below [`Self::sentence_count`].
    pub fn get_source_range(&self, index: usize) -> Range<usize> {
        self.map_range(&self.sentence_ranges[index])
    }

    /// Replaces `sentence` with the tokens of sentence `index`. Their byte ranges index the source.
    /// The sentence's text is the source with a space for each byte of markup.
    ///
    /// # Panics
    /// If `index` is not below [`Self::sentence_count`].
    pub fn tokenize_sentence(
        &self,
        index: usize,
        conventions: Conventions,
        sentence: &mut Sentence,
    ) -> Result<()> {
        let (range, mut plain_sentence) = (&self.sentence_ranges[index], Sentence::default());
        tokenize(&self.plain_text[range.clone()], range.start, conventions, &mut plain_sentence)?;
        let source_range = self.map_range(range);
        sentence.set_text(&self.masked_source[source_range.clone()], source_range.start)?;
        let mut previous_end = None;
        for token in plain_sentence.tokens() {
            let first_index = sentence.len();
            // Inline code is split from adjacent word characters.
            let mut start = token.byte_start;
            for segment in self.find_segments(&(start..token.byte_end)) {
                if let SegmentKind::Code(word) = &segment.kind {
                    self.push_plain_token(start..segment.plain_range.start, sentence)?;
                    push_source_token(segment.source_range.clone(), word, sentence)?;
                    start = segment.plain_range.end;
                }
            }
            self.push_plain_token(start..token.byte_end, sentence)?;
            let is_after_space = previous_end.replace(token.byte_end) != Some(token.byte_start);
            for index in (first_index + usize::from(is_after_space)).max(1)..sentence.len() {
                let [previous, next] = [index - 1, index].map(|index| sentence.tokens()[index]);
                if previous.byte_end < next.byte_start {
                    sentence.attach_token(index)?;
                }
            }
        }
        Ok(())
    }

    fn push_plain_token(&self, plain_range: Range<usize>, sentence: &mut Sentence) -> Result<()> {
        if plain_range.is_empty() {
            return Ok(());
        }
        push_source_token(self.map_range(&plain_range), &self.plain_text[plain_range], sentence)
    }

    /// The segments that overlap `plain_range`.
    fn find_segments(&self, plain_range: &Range<usize>) -> &[Segment] {
        let segments = &self.segments;
        let start = segments.partition_point(|other| other.plain_range.end <= plain_range.start);
        let end = segments.partition_point(|other| other.plain_range.start < plain_range.end);
        &segments[start..end]
    }

    /// The source range of `plain_range`, which is not empty or all white space.
    fn map_range(&self, plain_range: &Range<usize>) -> Range<usize> {
        let segments = self.find_segments(plain_range);
        let (first, last) = (&segments[0], &segments[segments.len() - 1]);
        first.map_range(plain_range).start..last.map_range(plain_range).end
    }
}

fn push_source_token(range: Range<usize>, word: &str, sentence: &mut Sentence) -> Result<()> {
    // Tokens must not overlap, but one entity can decode to two characters.
    let start = range.start.max(sentence.tokens().last().map_or(0, |token| token.byte_end));
    if start >= range.end {
        return Ok(());
    }
    sentence.push_token(start - sentence.origin(), range.end - sentence.origin())?;
    if sentence.slice(start, range.end) == word {
        Ok(())
    } else {
        sentence.set_joined_word(&[word])
    }
}

/// The offset after any byte-order marks and front matter.
///
/// The metadata options are not among [`EXTENSIONS`], because with them pulldown-cmark also drops
/// prose between two `---` lines later in the document.
fn find_body_start(source: &str) -> usize {
    let text = source.trim_start_matches('\u{feff}');
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
        | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
    let mut body_start = source.len() - text.len();
    if text.starts_with(['-', '+'])
        && let Some((Event::Start(Tag::MetadataBlock(_)), range)) =
            Parser::new_ext(text, options).into_offset_iter().next()
    {
        body_start += range.end;
    }
    body_start
}

/// The white space that an event adds to the plain text.
fn get_separator(event: &Event) -> &'static str {
    let tag = match event {
        Event::Start(tag) => tag.to_end(),
        Event::End(tag) => *tag,
        Event::Rule => return BLOCK_SEPARATOR,
        Event::SoftBreak | Event::HardBreak => return " ",
        Event::Code(code) if code.trim().is_empty() => return " ",
        Event::InlineHtml(html) => {
            let name = html[1..].split(|c: char| !c.is_ascii_alphanumeric()).next();
            let is_spacing = |name: &str| {
                ["br", "img", "li", "p"].iter().any(|tag| name.eq_ignore_ascii_case(tag))
            };
            return if name.is_some_and(is_spacing) { " " } else { "" };
        }
        _ => return "",
    };
    match tag {
        TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link => "",
        TagEnd::Image => " ",
        _ => BLOCK_SEPARATOR,
    }
}
