//! A CoNLL-U file as ranges of its concatenated tokens.

use std::ops::Range;

use crate::memory::Grow;
use crate::tree::{ConlluId, ConlluRow, ConlluSentence};
use crate::{Error, Result};

/// The number of characters of each file that the message about different texts shows.
const EXCERPT_CHARS: usize = 20;

/// The relations of function words.
const FUNCTIONAL_RELATIONS: [&str; 7] = ["aux", "cop", "mark", "det", "clf", "case", "cc"];

/// A syntactic word.
pub(super) struct Word<'a> {
    pub row: ConlluRow<'a>,
    /// The range of its surface token in the text.
    pub span: Range<usize>,
    pub is_in_multiword_token: bool,
    /// The index of the head among the file's words.
    pub head: Option<usize>,
    /// The indices of the dependents that are function words.
    pub functional_dependents: Vec<usize>,
}

pub(super) struct Corpus<'a> {
    name: &'a str,
    sentences: &'a [ConlluSentence],
    /// The surface tokens, concatenated without spaces.
    text: String,
    pub token_spans: Vec<Range<usize>>,
    pub sentence_spans: Vec<Range<usize>>,
    pub words: Vec<Word<'a>>,
}

/// Whether `c` is in the Unicode category Zs.
pub(super) fn is_space_separator(c: char) -> bool {
    c.is_whitespace() && !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}')
}

impl<'a> Corpus<'a> {
    pub fn new(sentences: &'a [ConlluSentence], name: &'a str) -> Result<Self> {
        let (text, token_spans, sentence_spans, words) = Default::default();
        let mut corpus = Self { name, sentences, text, token_spans, sentence_spans, words };
        for sentence in sentences {
            (corpus.add_sentence(sentence))
                .map_err(|error| error.at(format_args!("{name}:{}", sentence.line_number())))?;
        }
        Ok(corpus)
    }

    fn add_sentence(&mut self, sentence: &'a ConlluSentence) -> Result<()> {
        sentence.validate_tree()?;
        let (sentence_start, first_word) = (self.text.len(), self.words.len());
        let mut words = sentence.words();
        for token in sentence.surface_tokens() {
            let start = self.text.len();
            self.text.try_reserve(token.form.len())?;
            self.text.extend(token.form.split(is_space_separator));
            let span = start..self.text.len();
            if span.is_empty() {
                let form = token.form;
                return Err(Error::input(format!("FORM must not be only spaces, got {form:?}")));
            }
            self.token_spans.try_push(span.clone())?;
            let is_in_multiword_token = matches!(token.id, ConlluId::Range(..));
            for row in words.by_ref().take(token.id.word_count()) {
                self.words.try_push(Word {
                    row,
                    span: span.clone(),
                    is_in_multiword_token,
                    head: row.head.and_then(|id| id.checked_sub(1)).map(|index| first_word + index),
                    functional_dependents: Vec::new(),
                })?;
            }
        }
        for index in first_word..self.words.len() {
            let Word { row, head, .. } = self.words[index];
            if let Some(head) = head
                && FUNCTIONAL_RELATIONS.contains(&row.universal_relation())
            {
                self.words[head].functional_dependents.try_push(index)?;
            }
        }
        self.sentence_spans.try_push(sentence_start..self.text.len())
    }

    /// Fails unless `test` has the same text, apart from spaces.
    pub fn require_same_text(&self, test: &Self) -> Result<()> {
        if self.text == test.text {
            return Ok(());
        }
        let pairs = self.text.chars().zip(test.text.chars());
        let offset = pairs.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum();
        Err(Error::input(format!(
            "the files must have the same text apart from spaces, but {} and {}",
            self.describe_text_at(offset),
            test.describe_text_at(offset)
        )))
    }

    fn describe_text_at(&self, offset: usize) -> String {
        let index = self.sentence_spans.partition_point(|span| span.end <= offset);
        let Some(sentence) = self.sentences.get(index) else {
            return format!("{} has ended", self.name);
        };
        let excerpt: String = self.text[offset..].chars().take(EXCERPT_CHARS).collect();
        format!("the sentence at {}:{} has {excerpt:?}", self.name, sentence.line_number())
    }
}
