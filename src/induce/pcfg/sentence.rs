//! A sentence as the PCFG reads it: its words, and the span weights that its punctuation implies.

use std::ops::Range;

use crate::Result;
use crate::induce::prior::is_separator;
use crate::memory::Grow;

/// The logarithm of the factor of a span that starts and ends beside punctuation.
const ALIGNED_BONUS: f32 = 1.0;
/// The same for a span that contains punctuation, and is aligned with it only in the branching
/// direction. Other unaligned spans that contain punctuation have the factor 0.
const CROSSING_PENALTY: f32 = -4.0;
/// The weight of the edge score of a span's outermost word in the branching direction.
const EDGE_WEIGHT: f32 = 0.4;

/// The opening and closing forms of paired punctuation.
const BRACKETS: [(&str, &str); 8] = [
    ("(", ")"),
    ("[", "]"),
    ("{", "}"),
    ("\"", "\""),
    ("«", "»"),
    ("（", "）"),
    ("「", "」"),
    ("『", "』"),
];

/// A token, classified by its normal form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// A word, with the index of its terminal.
    Word(u32),
    Hyphen,
    /// Punctuation that separates phrases, with the indices in [`BRACKETS`] of the pairs that it
    /// may open and close.
    Separator {
        opens: Option<u8>,
        closes: Option<u8>,
    },
}

impl Token {
    /// The token of a form that is punctuation.
    pub fn classify_punctuation(form: &str) -> Option<Self> {
        let find_pair = |select: fn((&'static str, &'static str)) -> &'static str| {
            BRACKETS.iter().position(|&pair| select(pair) == form).map(|index| index as u8)
        };
        match form {
            "-" => Some(Self::Hyphen),
            _ => is_separator(form).then(|| Self::Separator {
                opens: find_pair(|pair| pair.0),
                closes: find_pair(|pair| pair.1),
            }),
        }
    }

    pub fn is_word(self) -> bool {
        matches!(self, Self::Word(_))
    }
}

/// What the span weights know of the training text.
#[derive(Clone, Copy)]
pub(super) struct Prior<'a> {
    pub branches_left: bool,
    /// The logarithm of the factor of a span that reaches the end of its segment in the branching
    /// direction. A segment is a run of words between punctuation marks.
    pub branching_bonus: f32,
    /// As [`PcfgTables::edge_scores`](super::PcfgTables).
    pub edge_scores: &'a [f32],
}

/// A set of spans, as a test of whether another span crosses one of them.
#[derive(Default)]
pub(super) struct CrossingTest {
    /// For each fencepost, the intersection of the spans that it lies strictly inside.
    bounds: Vec<Range<usize>>,
}

impl CrossingTest {
    pub fn reset(&mut self, word_count: usize) -> Result<()> {
        self.bounds.try_fill(word_count + 1, 0..word_count)
    }

    pub fn add_span(&mut self, span: Range<usize>) {
        for bounds in self.bounds[span.clone()].iter_mut().skip(1) {
            *bounds = bounds.start.max(span.start)..bounds.end.min(span.end);
        }
    }

    pub fn crosses(&self, span: &Range<usize>) -> bool {
        span.end > self.bounds[span.start].end || span.start < self.bounds[span.end].start
    }
}

/// The words of a sentence. Its memory is reused between sentences.
#[derive(Default)]
pub(super) struct WordSequence {
    pub terminals: Vec<u32>,
    /// The index of each word's token.
    token_indices: Vec<usize>,
    /// The number of words before each token fencepost.
    word_counts: Vec<usize>,
    /// For each word fencepost, the number of segment boundaries up to and including it.
    boundary_counts: Vec<usize>,
    groups: CrossingTest,
    /// The unclosed brackets: their indices in [`BRACKETS`], and their token indices.
    open_brackets: Vec<(u8, usize)>,
    /// The tokens from each opening bracket to its closing one, in order of their ends.
    pub bracket_spans: Vec<Range<usize>>,
}

impl WordSequence {
    pub fn set_tokens(&mut self, tokens: &[Token]) -> Result<()> {
        self.terminals.clear();
        self.token_indices.clear();
        self.open_brackets.clear();
        self.bracket_spans.clear();
        self.word_counts.try_fill(1, 0)?;
        let word_count = tokens.iter().filter(|token| token.is_word()).count();
        self.groups.reset(word_count)?;
        self.boundary_counts.try_fill(word_count + 1, 0)?;
        let mut compound_start = 0;
        for (index, &token) in tokens.iter().enumerate() {
            let fencepost = self.terminals.len();
            match token {
                Token::Word(terminal) => {
                    match tokens[..index] {
                        [.., Token::Word(_), Token::Hyphen] => {
                            if !matches!(tokens[index + 1..], [Token::Hyphen, Token::Word(_), ..]) {
                                self.groups.add_span(compound_start..fencepost + 1);
                            }
                        }
                        _ => compound_start = fencepost,
                    }
                    self.terminals.try_push(terminal)?;
                    self.token_indices.try_push(index)?;
                }
                Token::Hyphen => {}
                Token::Separator { opens, closes } => {
                    self.boundary_counts[fencepost] = 1;
                    match (self.open_brackets.pop_if(|open| Some(open.0) == closes), opens) {
                        (Some((_, start)), _) => {
                            self.groups.add_span(self.word_counts[start]..fencepost);
                            self.bracket_spans.try_push(start..index + 1)?;
                        }
                        (None, Some(pair)) => self.open_brackets.try_push((pair, index))?,
                        (None, None) => {}
                    }
                }
            }
            self.word_counts.try_push(self.terminals.len())?;
        }
        self.boundary_counts[0] = 1;
        self.boundary_counts[word_count] = 1;
        (0..word_count).for_each(|index| {
            self.boundary_counts[index + 1] += self.boundary_counts[index];
        });
        Ok(())
    }

    /// The words in a span of tokens.
    pub fn get_word_span(&self, tokens: &Range<usize>) -> Range<usize> {
        self.word_counts[tokens.start]..self.word_counts[tokens.end]
    }

    /// The shortest span of tokens that contains a non-empty span of words, and the partners of
    /// the brackets between them.
    pub fn get_token_span(&self, words: &Range<usize>) -> Range<usize> {
        let tokens = self.token_indices[words.start]..self.token_indices[words.end - 1] + 1;
        self.bracket_spans.iter().fold(tokens, |tokens, pair| {
            match tokens.contains(&pair.start) || tokens.contains(&(pair.end - 1)) {
                true => tokens.start.min(pair.start)..tokens.end.max(pair.end),
                false => tokens,
            }
        })
    }

    /// The prior's factor for a span of words. Some tree has no span whose factor is 0.
    pub fn compute_weight(&self, span: &Range<usize>, prior: Prior) -> f32 {
        let counts = &self.boundary_counts;
        let starts_segment = span.start == 0 || counts[span.start] > counts[span.start - 1];
        let ends_segment = counts[span.end] > counts[span.end - 1];
        let is_branching = if prior.branches_left { starts_segment } else { ends_segment };
        let contains_boundary = counts[span.end - 1] > counts[span.start];
        let alignment = match (starts_segment && ends_segment, contains_boundary, is_branching) {
            _ if self.groups.crosses(span) => return 0.0,
            (true, ..) => ALIGNED_BONUS,
            (false, false, _) => 0.0,
            (false, true, true) => CROSSING_PENALTY,
            (false, true, false) => return 0.0,
        };
        let get_edge_score =
            |word: usize, side: usize| prior.edge_scores[2 * self.terminals[word] as usize + side];
        let edge_score = match prior.branches_left {
            true => get_edge_score(span.start, 0),
            false => get_edge_score(span.end - 1, 1),
        };
        (alignment + prior.branching_bonus * f32::from(is_branching) + EDGE_WEIGHT * edge_score)
            .exp()
    }
}
