//! Writing trees as CoNLL-U.

use std::fmt::{self, Display, Write};
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{ConlluId, ConlluRow, ConlluSentence};
use crate::text::is_clitic_pair;
use crate::tree::{Tree, to_printable_chars};

const SUBSTITUTE_SYMBOL: char = '␚';

/// Displays text as the value of a column: in NFC, without control characters, and with
/// `separator` for each inner run of white space. Text without other characters displays as `_`.
struct Column<'a> {
    text: &'a str,
    separator: char,
}

impl<'a> Column<'a> {
    fn from_word(text: &'a str) -> Self {
        Self { text, separator: ' ' }
    }

    /// Only FORM, LEMMA and MISC may contain spaces.
    fn from_label(text: Option<&'a str>) -> Self {
        Self { text: text.unwrap_or_default(), separator: '_' }
    }
}

impl Display for Column<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.text.trim().is_empty() {
            return f.write_char('_');
        }
        if self.text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return f.write_str(self.text);
        }
        for (index, part) in self.text.split_whitespace().enumerate() {
            if index > 0 {
                f.write_char(self.separator)?;
            }
            part.nfc().try_for_each(|c| match c {
                '\0'..' ' => to_printable_chars(c.encode_utf8(&mut [0; 4]))
                    .try_for_each(|symbol| f.write_char(symbol)),
                // UD's validator reports the replacement character as invalid UTF-8.
                '\x7f'..='\u{9f}' | char::REPLACEMENT_CHARACTER => f.write_char(SUBSTITUTE_SYMBOL),
                _ => f.write_char(c),
            })?;
        }
        Ok(())
    }
}

/// The columns of a row that a parser does not predict, other than ID and FORM.
struct GivenColumns<'a> {
    lemma: &'a str,
    feats: &'a str,
    deps: &'a str,
    misc: &'a str,
}

impl Tree {
    /// Writes the sentence as CoNLL-U, with the blank line that ends it. The empty tree writes
    /// nothing. `sent_id` must not contain white space.
    ///
    /// A word and its clitics form a multiword token. LEMMA, FEATS and DEPS are `_`, and so are
    /// UPOS, HEAD and DEPREL in a tree without [dependencies](Self::dependencies).
    pub fn write_conllu(&self, sent_id: impl Display, out: &mut impl Write) -> fmt::Result {
        if self.sentence.is_empty() {
            return Ok(());
        }
        write!(out, "# sent_id = {sent_id}\n# text = ")?;
        for words in self.iter_surface_tokens() {
            if words.start > 0 && self.has_space_after(words.start - 1) {
                out.write_char(' ')?;
            }
            self.write_form(words, out)?;
        }
        out.write_char('\n')?;
        let mut tags = self.iter_tags();
        for words in self.iter_surface_tokens() {
            let mut misc = if self.has_space_after(words.end - 1) { "_" } else { "SpaceAfter=No" };
            if words.len() > 1 {
                write!(out, "{}-{}\t", words.start + 1, words.end)?;
                self.write_form(words.clone(), out)?;
                writeln!(out, "\t_\t_\t_\t_\t_\t_\t_\t{}", std::mem::replace(&mut misc, "_"))?;
            }
            for (index, tag) in words.zip(&mut tags) {
                let given = GivenColumns { lemma: "_", feats: "_", deps: "_", misc };
                let form = Column::from_word(self.sentence.word(index));
                self.write_word_row(index, form, tag, given, out)?;
            }
        }
        out.write_char('\n')
    }

    fn write_form(&self, mut words: Range<usize>, out: &mut impl Write) -> fmt::Result {
        words.try_for_each(|index| write!(out, "{}", Column::from_word(self.sentence.word(index))))
    }

    fn write_word_row(
        &self,
        index: usize,
        form: impl Display,
        tag: Option<&str>,
        GivenColumns { lemma, feats, deps, misc }: GivenColumns,
        out: &mut impl Write,
    ) -> fmt::Result {
        let token = self.get_dependency(index);
        let upos = Column::from_label(token.map(|token| token.upos()));
        let relation = Column::from_label(token.map(|token| token.relation()));
        let (id, xpos) = (index + 1, Column::from_label(tag));
        write!(out, "{id}\t{form}\t{lemma}\t{upos}\t{xpos}\t{feats}\t")?;
        match token {
            Some(token) => write!(out, "{}", token.head().map_or(0, |head| head.index() + 1))?,
            None => out.write_char('_')?,
        }
        writeln!(out, "\t{relation}\t{deps}\t{misc}")
    }

    /// The part-of-speech tag of each token. A bare word has none.
    fn iter_tags(&self) -> impl Iterator<Item = Option<&str>> {
        let mut preterminals = self.nodes.iter().filter(|node| node.is_tag()).peekable();
        (0..self.sentence.len()).map(move |index| {
            let preterminal = preterminals.next_if(|node| node.token_start as usize == index);
            preterminal.map(|node| self.label(node))
        })
    }

    /// The range of words of each surface token.
    fn iter_surface_tokens(&self) -> impl Iterator<Item = Range<usize>> {
        let (mut tags, mut end) = (self.iter_tags().peekable(), 0);
        std::iter::from_fn(move || {
            let start = end;
            tags.next()?;
            end += 1;
            while tags.next_if(|&tag| self.is_clitic(end, tag)).is_some() {
                end += 1;
            }
            Some(start..end)
        })
    }

    /// Whether word `index`, which has the tag `tag`, is a clitic of the previous word.
    fn is_clitic(&self, index: usize, tag: Option<&str>) -> bool {
        let (host, word) = (self.sentence.word(index - 1), self.sentence.word(index));
        !self.has_space_after(index - 1)
            && (tag == Some("POS") || is_clitic_pair(host, word))
            && !host.contains(char::is_whitespace)
            && !word.contains(char::is_whitespace)
    }

    /// Whether a space separates word `index` from the next one. The last word has one.
    fn has_space_after(&self, index: usize) -> bool {
        let sentence = &self.sentence;
        let Some(next) = sentence.tokens().get(index + 1) else { return true };
        // A leading combining mark could compose with the previous word, which is not NFC.
        if sentence.word(index + 1).starts_with(|c: char| !c.is_ascii() && is_combining_mark(c)) {
            return true;
        }
        if sentence.is_attached(index + 1) {
            return false;
        }
        let gap = sentence.slice(sentence.tokens()[index].byte_end, next.byte_start);
        // A gap without white space is an invisible character.
        gap.contains(char::is_whitespace)
            || !gap.is_empty()
                && sentence.word(index).ends_with(char::is_alphanumeric)
                && sentence.word(index + 1).starts_with(char::is_alphanumeric)
    }
}

impl ConlluSentence {
    /// Writes the sentence, and the blank line that ends it, with the UPOS, XPOS, HEAD and DEPREL
    /// of `tree`, which is a parse of [its words](Self::copy_words_to). It adds the comments
    /// `sent_id` and `text` if the sentence lacks them, and keeps everything else.
    ///
    /// # Panics
    /// If `tree` has another number of words.
    pub fn write_with_tree(
        &self,
        tree: &Tree,
        sent_id: impl Display,
        out: &mut impl Write,
    ) -> fmt::Result {
        assert_eq!(tree.sentence.len(), self.word_count(), "tree must have the sentence's words");
        self.comments().try_for_each(|comment| writeln!(out, "{comment}"))?;
        if self.get_metadata("sent_id").is_none() {
            writeln!(out, "# sent_id = {sent_id}")?;
        }
        if self.get_metadata("text").is_none() {
            let mut separator = "# text = ";
            for token in self.surface_tokens() {
                write!(out, "{separator}{}", token.form)?;
                separator = if token.has_space_after() { " " } else { "" };
            }
            out.write_char('\n')?;
        }
        let mut tags = tree.iter_tags();
        for (line, row) in self.row_lines().zip(self.rows()) {
            let ConlluRow { id: ConlluId::Word(id), form, lemma, feats, deps, misc, .. } = row
            else {
                writeln!(out, "{line}")?;
                continue;
            };
            let given = GivenColumns { lemma, feats, deps, misc };
            tree.write_word_row(id - 1, form, tags.next().flatten(), given, out)?;
        }
        out.write_char('\n')
    }
}
