//! One sentence of a CoNLL-U file, with its comments and all its columns.

use crate::memory::Grow;
use crate::tree::Sentence;
use crate::tree::dependencies::validate_arcs;
use crate::{Error, Result};

/// The maximum size of a sentence, comments included.
pub(super) const MAX_SENTENCE_BYTES: usize = 1 << 20;

const COLUMN_NAMES: [&str; 10] =
    ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"];

/// The ID column. Words are counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConlluId {
    /// A syntactic word, such as `3`.
    Word(usize),
    /// A multiword token with its first and last word, such as `3-4`.
    Range(usize, usize),
    /// An empty node of the enhanced graph, such as `3.1`.
    Empty(usize, usize),
}

impl ConlluId {
    /// The number of syntactic words that the row covers.
    pub fn word_count(self) -> usize {
        match self {
            Self::Word(_) => 1,
            Self::Range(first, last) => (last + 1).saturating_sub(first),
            Self::Empty(..) => 0,
        }
    }
}

/// A line of ten columns. A column without a value is `_`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConlluRow<'a> {
    /// The ID column.
    pub id: ConlluId,
    /// The word form.
    pub form: &'a str,
    /// The lemma.
    pub lemma: &'a str,
    /// The universal part-of-speech tag.
    pub upos: &'a str,
    /// The language-specific part-of-speech tag.
    pub xpos: &'a str,
    /// The morphological features.
    pub feats: &'a str,
    /// The ID of the head word, 0 for the root, or `None` for `_`.
    pub head: Option<usize>,
    /// The relation to the head, with its subtype if it has one.
    pub deprel: &'a str,
    /// The enhanced dependencies.
    pub deps: &'a str,
    /// Other annotations.
    pub misc: &'a str,
}

impl<'a> ConlluRow<'a> {
    fn parse(line: &'a str) -> Result<Self> {
        let (mut columns, mut column_count) = ([""; COLUMN_NAMES.len()], 0);
        for value in line.split('\t') {
            if let Some(column) = columns.get_mut(column_count) {
                *column = value;
            }
            column_count += 1;
        }
        if column_count != columns.len() {
            return Err(Error::input(format!(
                "a CoNLL-U line must have 10 tab-separated columns, got {column_count}"
            )));
        }
        if let Some(index) = columns.iter().position(|value| value.is_empty()) {
            let name = COLUMN_NAMES[index];
            return Err(Error::input(format!(
                "{name} must be a value or `_`, got an empty column"
            )));
        }
        let [id, form, lemma, upos, xpos, feats, head, deprel, deps, misc] = columns;
        let id = parse_id(id).ok_or_else(|| {
            Error::input(format!("ID must be of the form 3, 3-4 or 3.1, got {id:?}"))
        })?;
        let head = match parse_number(head) {
            None if head != "_" => {
                let message = format!("HEAD must be a word's ID, 0 or `_`, got {head:?}");
                return Err(Error::input(message));
            }
            head => head,
        };
        Ok(Self { id, form, lemma, upos, xpos, feats, head, deprel, deps, misc })
    }

    /// The relation without its subtype: `nsubj` for `nsubj:pass`.
    pub fn universal_relation(&self) -> &'a str {
        self.deprel.split_once(':').map_or(self.deprel, |(relation, _)| relation)
    }

    /// Whether MISC lacks `SpaceAfter=No`.
    pub fn has_space_after(&self) -> bool {
        !self.misc.split('|').any(|item| item == "SpaceAfter=No")
    }
}

fn parse_number(text: &str) -> Option<usize> {
    let number: u32 = text.parse().ok().filter(|_| !text.starts_with('+'))?;
    Some(number as usize)
}

fn parse_id(text: &str) -> Option<ConlluId> {
    if let Some((first, last)) = text.split_once('-') {
        Some(ConlluId::Range(parse_number(first)?, parse_number(last)?))
    } else if let Some((word, index)) = text.split_once('.') {
        Some(ConlluId::Empty(parse_number(word)?, parse_number(index)?))
    } else {
        parse_number(text).map(ConlluId::Word)
    }
}

/// The lines of one CoNLL-U sentence. Refilling it reuses its memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConlluSentence {
    /// The lines, each followed by a line feed.
    lines: String,
    line_number: u64,
    word_count: usize,
    /// The ID of the last word of the latest multiword token.
    range_end: usize,
}

impl ConlluSentence {
    /// Removes all lines.
    pub fn clear(&mut self) {
        self.lines.clear();
        (self.line_number, self.word_count, self.range_end) = (0, 0, 0);
    }

    /// Validates and appends a comment or a row, without its line end. Call
    /// [`Self::validate_ids`] after the last one.
    pub fn push_line(&mut self, line: &str, line_number: u64) -> Result<()> {
        if self.lines.len() + line.len() > MAX_SENTENCE_BYTES {
            let message = format!("the sentence is above the limit of {MAX_SENTENCE_BYTES} bytes");
            return Err(Error::limit(message));
        }
        if line.contains(['\n', '\r']) {
            return Err(Error::input("a CoNLL-U line must not contain a line break"));
        }
        self.lines.try_reserve(line.len() + 1)?;
        if !line.starts_with('#') {
            self.record_id(ConlluRow::parse(line)?.id)?;
        }
        if self.lines.is_empty() {
            self.line_number = line_number;
        }
        self.lines.push_str(line);
        self.lines.push('\n');
        Ok(())
    }

    fn record_id(&mut self, id: ConlluId) -> Result<()> {
        let expected = self.word_count + 1;
        match id {
            ConlluId::Word(id) if id == expected => self.word_count = id,
            ConlluId::Word(id) => {
                let hint = if id == 1 { "; a blank line must separate sentences" } else { "" };
                return Err(Error::input(format!("ID must be {expected}, got {id}{hint}")));
            }
            ConlluId::Range(first, last) => {
                if first != expected || first <= self.range_end || last < first {
                    return Err(Error::input(format!(
                        "a multiword token must start at the next word, {expected}, and overlap \
                         no other, got {first}-{last}"
                    )));
                }
                self.range_end = last;
            }
            ConlluId::Empty(..) => {}
        }
        Ok(())
    }

    /// Fails if the sentence has no word, or ends inside a multiword token.
    pub fn validate_ids(&self) -> Result<()> {
        let (word_count, range_end) = (self.word_count, self.range_end);
        if range_end > word_count {
            return Err(Error::input(format!(
                "a multiword token must end at or before the last word, {word_count}, got {range_end}"
            )));
        }
        if word_count == 0 { Err(Error::input("the sentence has no word")) } else { Ok(()) }
    }

    /// Fails unless every word has a head, and the heads form a tree with one root.
    pub fn validate_tree(&self) -> Result<()> {
        let mut heads = Vec::new();
        for (index, word) in self.words().enumerate() {
            let head = word.head.ok_or_else(|| {
                Error::input(format!("HEAD of word {} must be a number, got `_`", index + 1))
            })?;
            heads.try_push(head.checked_sub(1))?;
        }
        validate_arcs(heads.len(), |index| heads[index])
    }

    /// The number of the first line in its file, counted from 1.
    pub fn line_number(&self) -> u64 {
        self.line_number
    }

    /// The number of syntactic words.
    pub fn word_count(&self) -> usize {
        self.word_count
    }

    /// The comment lines, with their `#`.
    pub fn comments(&self) -> impl Iterator<Item = &str> + Clone {
        self.lines.lines().filter(|line| line.starts_with('#'))
    }

    /// The value of the comment `# key = value`, if there is one.
    pub fn get_metadata(&self, key: &str) -> Option<&str> {
        let mut entries = self.comments().filter_map(|comment| comment[1..].split_once('='));
        entries.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
    }

    /// All rows: words, multiword tokens and empty nodes.
    pub fn rows(&self) -> impl Iterator<Item = ConlluRow<'_>> + Clone {
        self.row_lines()
            .map(|line| ConlluRow::parse(line).expect("push_line has validated the row"))
    }

    pub(super) fn row_lines(&self) -> impl Iterator<Item = &str> + Clone {
        self.lines.lines().filter(|line| !line.starts_with('#'))
    }

    /// The rows of the multiword tokens, and of the words outside them.
    pub fn surface_tokens(&self) -> impl Iterator<Item = ConlluRow<'_>> + Clone {
        let mut range_end = 0;
        self.rows().filter(move |row| match row.id {
            ConlluId::Word(id) => id > range_end,
            ConlluId::Range(_, last) => {
                range_end = last;
                true
            }
            ConlluId::Empty(..) => false,
        })
    }

    /// The rows of the syntactic words.
    pub fn words(&self) -> impl Iterator<Item = ConlluRow<'_>> + Clone {
        self.rows().filter(|row| matches!(row.id, ConlluId::Word(_)))
    }

    /// Replaces `sentence` with the syntactic words. Its text has a space between two of them
    /// unless `SpaceAfter=No` or a multiword token joins them.
    pub fn copy_words_to(&self, sentence: &mut Sentence) -> Result<()> {
        sentence.clear();
        let (mut words, mut has_space_before) = (self.words(), false);
        for token in self.surface_tokens() {
            for word in words.by_ref().take(token.id.word_count()) {
                sentence.push_word_with_space(word.form, std::mem::take(&mut has_space_before))?;
            }
            has_space_before = token.has_space_after();
        }
        Ok(())
    }
}
