//! One sentence of a batch, as the grammar sees it.

use std::cmp::Reverse;
use std::fmt::Arguments;
use std::ops::Range;

use super::config::Config;
use super::limits::Limit;
use super::token_cache::TokenCache;
use super::{Constraints, Input, Parse, Status};
use crate::Result;
use crate::chart::{Bracket, ConstraintKind, ConstraintTable, SpanRule, Stop};
use crate::grammar::binarized::BinarizedGrammar;
use crate::grammar::lexicon::{Tag, Word};
use crate::grammar::tables::{ROOT, Tables, flag};
use crate::memory::Grow;
use crate::span_scorer::features::Features;
use crate::text::Forms;

/// Whether a token is left out of the parse: it is only white space, and not in the lexicon.
#[inline]
pub(super) fn is_omitted(tables: &Tables, token: &str) -> bool {
    token.chars().all(char::is_whitespace) && tables.lexicon.keys.find(token.as_bytes()).is_none()
}

/// A token that takes part in the parse.
#[derive(Clone, Copy)]
struct ParsedToken {
    /// Its index in the input sentence.
    input_index: u32,
    /// The bytes of its normal form, and of the space that must precede it in any text.
    byte_count: u32,
    bracket: Option<Bracket>,
}

/// A sentence's words and given tags, and the piece of it that is being parsed. *Positions* count
/// only the tokens that take part in the parse.
#[derive(Default)]
pub(super) struct BatchEntry {
    tokens: Vec<ParsedToken>,
    words: Vec<Word>,
    /// Empty without a span scorer.
    features: Vec<Features>,
    /// Positions with the labels of their given tags, sorted. None stands for an unknown tag.
    given_tags: Vec<(usize, Option<u32>)>,
    /// Scratch memory for checking the required spans.
    required_spans: Vec<(u32, u32)>,
    /// The positions of the current piece.
    pub piece: Range<usize>,
    pub is_constrained: bool,
    /// Why the sentence was split, and the number of its pieces so far.
    pub split_limit: Option<Limit>,
    pub piece_count: usize,
}

impl BatchEntry {
    pub fn reserve(&mut self, token_count: usize) -> Result<()> {
        self.tokens.try_reserve_total(token_count)?;
        self.words.try_reserve_total(token_count)?;
        self.features.try_reserve_total(token_count)?;
        self.given_tags.try_reserve_total(token_count)
    }

    /// Looks up the words and tags of `input`, and reports those that the grammar lacks and any
    /// invalid constraint.
    pub fn load(
        &mut self,
        config: &Config,
        input: &Input,
        forms: &mut Forms,
        cache: &mut TokenCache,
        stop: &Stop,
        parse: &mut Parse,
    ) -> Result<()> {
        let (tables, network, sentence) = (config.tables(), config.network(), &input.sentence);
        let has_forms = tables.has(flag::CLASSES);
        if has_forms {
            forms.set(sentence)?;
        }
        self.tokens.clear();
        self.words.clear();
        self.features.clear();
        let mut follows_letter = false;
        for (index, token) in sentence.words().enumerate() {
            stop.poll(index)?;
            if is_omitted(tables, token) {
                continue;
            }
            let (form, is_first) =
                (if has_forms { forms.get(index) } else { token }, self.words.is_empty());
            let (word, features) = cache.look_up(config, form, is_first)?;
            if word.keys().is_empty() {
                parse.report(
                    Status::UnknownWord,
                    format_args!("the grammar lacks the word {token:?} (token {index})"),
                )?;
            }
            let is_letter =
                |byte: Option<u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric());
            let needs_space = follows_letter && is_letter(form.bytes().next());
            follows_letter = is_letter(form.bytes().next_back());
            self.tokens.try_push(ParsedToken {
                input_index: index as u32,
                byte_count: (form.len() + usize::from(needs_space)).try_into().unwrap_or(u32::MAX),
                bracket: Bracket::classify(form),
            })?;
            self.words.try_push(word)?;
            if network.is_some() {
                self.features.try_push(features)?;
            }
        }
        (self.piece, self.split_limit, self.piece_count) = (0..self.len(), None, 0);
        self.is_constrained = !input.constraints.is_empty();
        self.load_given_tags(config, input, parse)?;
        self.check_spans(config, input, parse)
    }

    fn load_given_tags(&mut self, config: &Config, input: &Input, parse: &mut Parse) -> Result<()> {
        self.given_tags.clear();
        for (index, name) in input.constraints.tags() {
            let token_count = input.sentence.len();
            if index >= token_count {
                parse.report(
                    Status::InvalidConstraint,
                    format_args!("the token of a tag must be below {token_count}, got {index}"),
                )?;
                continue;
            }
            let positions = self.find_positions(index as u32..index as u32 + 1);
            if positions.is_empty() {
                continue;
            }
            let label = config.grammar.labels().id(name);
            if label.is_none() {
                parse.report(
                    Status::UnknownTag,
                    format_args!("the grammar lacks the tag {name:?} (token {index})"),
                )?;
            }
            self.given_tags.try_push((positions.start as usize, label))?;
        }
        self.given_tags.sort_unstable();
        Ok(())
    }

    /// Reports spans and labels that do not exist, and required spans that cross.
    fn check_spans(&mut self, config: &Config, input: &Input, parse: &mut Parse) -> Result<()> {
        let Constraints { spans, root, .. } = &input.constraints;
        let (token_count, label_count) = (input.sentence.len(), config.grammar.labels().len());
        let mut reject = |message: Arguments| parse.report(Status::InvalidConstraint, message);
        if let Some(SpanRule { start, end, .. }) =
            spans.iter().find(|span| span.start >= span.end || span.end as usize > token_count)
        {
            return reject(format_args!("{start}..{end} is not a span of {token_count} tokens"));
        }
        let mut labels = spans.iter().filter_map(|span| span.label).chain(*root);
        if let Some(label) = labels.find(|&label| label as usize >= label_count) {
            return reject(format_args!("a label id must be below {label_count}, got {label}"));
        }
        self.required_spans.clear();
        for &SpanRule { start, end, kind, .. } in spans {
            let positions = self.find_positions(start..end);
            if kind == ConstraintKind::Required {
                if positions.is_empty() {
                    return reject(format_args!("the required span {start}..{end} is white space"));
                }
                let tokens = self.map_to_input(positions);
                self.required_spans.try_push((tokens.start, tokens.end))?;
            }
        }
        let required = &mut self.required_spans;
        required.sort_unstable_by_key(|&(start, end)| (start, Reverse(end)));
        // The first `depth` spans are those that contain the current one's start, outermost first.
        let mut depth = 0;
        for index in 0..required.len() {
            let (start, end) = required[index];
            depth = required[..depth].partition_point(|outer| outer.1 > start);
            if let Some((first, last)) = required[..depth].last().filter(|outer| outer.1 < end) {
                return reject(format_args!(
                    "the required spans {first}..{last} and {start}..{end} cross"
                ));
            }
            required[depth] = (start, end);
            depth += 1;
        }
        Ok(())
    }

    /// Makes `piece` current, and sets `table` to the constraints within it. A constraint that
    /// requires a node beyond the piece is reported.
    pub fn select_piece(
        &mut self,
        tables: &Tables,
        piece: Range<usize>,
        input: &Input,
        table: &mut ConstraintTable,
        parse: &mut Parse,
    ) -> Result<()> {
        let (is_whole, first, last) =
            (piece.len() == self.len(), piece.start as u32, piece.end as u32);
        self.piece = piece;
        let root = input.constraints.root.filter(|&label| label != ROOT);
        let rules = input.constraints.spans.iter().filter_map(|rule| {
            let Range { start, end } = self.find_positions(rule.start..rule.end);
            (start < end).then_some(SpanRule { start, end, ..*rule })
        });
        let is_split = |rule: SpanRule| {
            rule.kind == ConstraintKind::Required && rule.start < last && last < rule.end
        };
        if !is_whole && (root.is_some() || rules.clone().any(is_split)) {
            parse.report(
                Status::Unsatisfiable,
                format_args!("the sentence is parsed in pieces, and a constraint spans two"),
            )?;
        }
        let root = root.filter(|_| is_whole);
        let top_rule =
            root.map(|_| SpanRule { start: 0, end: last, label: root, kind: ConstraintKind::Top });
        let rules = rules
            .filter(|rule| first <= rule.start && rule.end <= last)
            .map(|rule| SpanRule { start: rule.start - first, end: rule.end - first, ..rule });
        table.set(self.piece.len(), rules.chain(top_rule))?;
        if tables.has(flag::PAIRED_BRACKETS) {
            table
                .set_brackets(self.tokens[self.piece.clone()].iter().map(|token| token.bracket))?;
        }
        if !tables.has(flag::CLASSES) && tables.levels.is_empty() {
            table.root = root.and_then(|label| tables.base.symbol_of(label));
        }
        Ok(())
    }

    /// The number of positions in the whole sentence.
    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// The positions of the input tokens `tokens`.
    pub fn find_positions(&self, tokens: Range<u32>) -> Range<u32> {
        let find = |index| self.tokens.partition_point(|token| token.input_index < index) as u32;
        find(tokens.start)..find(tokens.end)
    }

    /// The input tokens from the first to the last of the non-empty `positions`.
    pub fn map_to_input(&self, positions: Range<u32>) -> Range<u32> {
        let get_index = |position: u32| self.tokens[position as usize].input_index;
        get_index(positions.start)..get_index(positions.end - 1) + 1
    }

    /// The fewest bytes of text that spell the piece, however it was tokenized.
    pub fn count_piece_bytes(&self) -> u64 {
        self.tokens[self.piece.clone()].iter().map(|token| u64::from(token.byte_count)).sum()
    }

    /// The words of the piece.
    pub fn words(&self) -> &[Word] {
        &self.words[self.piece.clone()]
    }

    /// The span scorer's features of the piece's words.
    pub fn features(&self) -> &[Features] {
        &self.features[self.piece.clone()]
    }

    pub fn has_given_tags(&self) -> bool {
        !self.given_tags.is_empty()
    }

    /// If a position of the piece has given tags, whether they include the lower symbol `symbol`.
    #[inline]
    pub fn is_given(&self, position: usize, symbol: u32, base: &BinarizedGrammar) -> Option<bool> {
        if self.given_tags.is_empty() {
            return None;
        }
        let position = self.piece.start + position;
        let tags = &self.given_tags[self.given_tags.partition_point(|tag| tag.0 < position)..];
        let tags = &tags[..tags.partition_point(|tag| tag.0 == position)];
        (!tags.is_empty()).then(|| tags.iter().any(|tag| tag.1 == Some(base.label(symbol))))
    }

    /// The lexicon's entries for a position of the piece that its given tags allow, each with the
    /// factor of its weights.
    #[inline]
    pub fn iterate_tags<'a>(
        &'a self,
        tables: &'a Tables,
        position: usize,
    ) -> impl Iterator<Item = (&'a Tag, f32)> {
        let keys = self.words()[position].keys().iter();
        keys.flat_map(|&(key, factor)| {
            tables.lexicon.tags_of(key).iter().map(move |tag| (tag, factor))
        })
        .filter(move |(tag, _)| self.is_given(position, tag.symbol, &tables.base) != Some(false))
    }
}

/// The current piece of one entry, with all that a stage needs to parse it.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub config: &'a Config,
    pub entry: &'a BatchEntry,
    pub constraints: &'a ConstraintTable,
    /// The entry's index in the batch.
    pub entry_index: usize,
}

impl<'a> Piece<'a> {
    pub fn len(self) -> usize {
        self.entry.piece.len()
    }

    /// The position of the piece's first token in its sentence.
    pub fn offset(self) -> u32 {
        self.entry.piece.start as u32
    }

    pub fn to_batch(self) -> Batch<'a> {
        Batch {
            config: self.config,
            entries: std::slice::from_ref(self.entry),
            constraints: std::slice::from_ref(self.constraints),
            first_index: self.entry_index,
        }
    }
}

/// The current pieces of consecutive entries, the longest first.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub config: &'a Config,
    pub entries: &'a [BatchEntry],
    pub constraints: &'a [ConstraintTable],
    pub first_index: usize,
}

impl<'a> Batch<'a> {
    pub fn entry_indices(self) -> Range<usize> {
        self.first_index..self.first_index + self.entries.len()
    }

    pub fn pieces(self) -> impl Iterator<Item = Piece<'a>> {
        let entries = self.entries.iter().zip(self.constraints).zip(self.entry_indices());
        entries.map(move |((entry, constraints), entry_index)| Piece {
            config: self.config,
            entry,
            constraints,
            entry_index,
        })
    }
}
