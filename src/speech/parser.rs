//! From timed words to timed trees.

use std::ops::Range;

use super::batch::Batch;
#[cfg(feature = "english")]
use super::boundary_classifier;
use super::boundary_scores::add_boundary_scores;
use super::language::{self, Language};
use super::punctuation::{Passage, has_written_style, split_passages};
use super::script::is_unspaced_boundary;
use super::segmentation::{MAX_SENTENCE_WORDS, compute_pause_log_odds, find_best_sentences};
use super::tokens::Tokens;
use super::{Speech, TimedTree, Transcript, Word};
use crate::grammar::tables::{FALLBACK_LABEL, ROOT};
#[cfg(feature = "induce")]
use crate::induce;
use crate::memory::{Grow, try_box, try_collect, try_join};
use crate::text::Conventions;
use crate::tree::{Tree, TreeBuilder};
use crate::{Grammar, Options, Result, Status, breaks};

/// The number of sentences that are parsed together.
const BATCH_SIZE: usize = 256;

enum Engine {
    Grammar(Box<crate::Parser>),
    #[cfg(feature = "induce")]
    Diora(Box<induce::Parser>),
}

impl Engine {
    fn from_grammar(grammar: &Grammar, options: &Options) -> Result<Self> {
        let options = Options { posteriors: true, ..options.clone() };
        try_box(crate::Parser::new(grammar, &options)?).map(Self::Grammar)
    }

    /// Starts the time limit of a call.
    fn start_timer(&mut self) {
        match self {
            Self::Grammar(parser) => parser.start_timer(),
            #[cfg(feature = "induce")]
            Self::Diora(parser) => parser.start_timer(),
        }
    }

    fn get_conventions(&self) -> Conventions {
        match self {
            Self::Grammar(parser) => parser.grammar().conventions(),
            #[cfg(feature = "induce")]
            Self::Diora(parser) => parser.models()[0].conventions(),
        }
    }

    fn get_grammar(&self) -> Option<&Grammar> {
        match self {
            Self::Grammar(parser) => Some(parser.grammar()),
            #[cfg(feature = "induce")]
            Self::Diora(_) => None,
        }
    }

    fn as_grammar_parser(&mut self) -> Option<&mut crate::Parser> {
        match self {
            Self::Grammar(parser) => Some(parser),
            #[cfg(feature = "induce")]
            Self::Diora(_) => None,
        }
    }

    /// Parses the batch, which holds `sentences`, and adds them to `speech`.
    fn parse(
        &mut self,
        batch: &mut Batch,
        sentences: &[Tokens],
        speech: &mut Speech,
    ) -> Result<()> {
        match self {
            Self::Grammar(parser) => {
                sentences.iter().zip(batch.parse(parser)?).try_for_each(|(tokens, parse)| {
                    let (tree, costs) = (parse.tree().try_clone()?, breaks::compute_costs(parse)?);
                    speech.push_sentence(tokens, tree, parse.status(), &costs)
                })
            }
            #[cfg(feature = "induce")]
            Self::Diora(parser) => {
                let mut parsed = sentences.iter().zip(parser.continue_with(batch.sentences())?);
                parsed.try_for_each(|(tokens, tree)| speech.push_induced(tokens, tree))
            }
        }
    }
}

/// Segments timed words into sentences and parses them. It serves one thread at a time.
pub struct Parser {
    default_engine: Engine,
    /// Replaces the default for words with case and punctuation.
    written_engine: Option<Engine>,
    segments_sentences: bool,
    language: Language,
    batch: Batch,
}

impl Parser {
    /// Creates a parser with the bundled grammars: the written one for words with case and
    /// punctuation, and the spoken one for all others. It detects other languages, and does not
    /// parse them.
    #[cfg(feature = "english")]
    pub fn english(options: &Options) -> Result<Self> {
        let parser =
            Self::with_grammars(&Grammar::english()?, &Grammar::spoken_english()?, options)?;
        Ok(Self { language: Language::Auto, ..parser })
    }

    /// Creates a parser that uses `written` for words with case and punctuation, and `spoken` for
    /// all others.
    pub fn with_grammars(written: &Grammar, spoken: &Grammar, options: &Options) -> Result<Self> {
        let written_engine = Some(Engine::from_grammar(written, options)?);
        Ok(Self { written_engine, ..Self::new(spoken, options)? })
    }

    /// Creates a parser with one grammar. For a spoken grammar, words lose case and punctuation.
    pub fn new(grammar: &Grammar, options: &Options) -> Result<Self> {
        Engine::from_grammar(grammar, options).map(Self::from_engine)
    }

    /// Creates a parser with DIORA models. They have no probabilities, so sentences end only at
    /// punctuation or pauses, and break costs count the phrases of the best tree.
    #[cfg(feature = "induce")]
    pub fn with_models(models: &[induce::Model], options: &induce::ParseOptions) -> Result<Self> {
        Ok(Self::from_engine(Engine::Diora(try_box(induce::Parser::new(models, options)?)?)))
    }

    fn from_engine(default_engine: Engine) -> Self {
        let batch = Batch::default();
        Self {
            default_engine,
            written_engine: None,
            segments_sentences: true,
            language: Language::English,
            batch,
        }
    }

    /// Sets whether to segment words into sentences, as by default, or to parse all as one.
    pub fn set_sentence_segmentation(&mut self, is_enabled: bool) {
        self.segments_sentences = is_enabled;
    }

    /// Sets which words the grammars parse. The default is [`Language::Auto`] for the bundled
    /// pair, and otherwise all words. DIORA models always parse all words.
    pub fn set_language(&mut self, language: Language) {
        self.language = language;
    }

    /// Parses one speaker's words, which must be in order of their starts.
    pub fn parse(&mut self, words: &[Word]) -> Result<Speech> {
        self.parse_annotated(words, &Transcript::default())
    }

    /// Parses a transcript's words. A sentence and a subtitle line end where the speaker changes.
    pub fn parse_transcript(&mut self, transcript: &Transcript) -> Result<Speech> {
        self.parse_annotated(&transcript.words, transcript)
    }

    fn parse_annotated(&mut self, words: &[Word], annotations: &Transcript) -> Result<Speech> {
        Word::check_all(words)?;
        let mut speech = Speech::from_words(words)?;
        speech.copy_annotations(annotations)?;
        self.default_engine.start_timer();
        self.written_engine.iter_mut().for_each(Engine::start_timer);
        let mut start = 0;
        for range in self.find_other_languages(&speech)? {
            self.parse_range(words, start..range.start, &mut speech)?;
            start = range.end;
            self.add_flat_trees(words, range, &mut speech)?;
        }
        self.parse_range(words, start..words.len(), &mut speech)?;

        for index in 0..speech.sentences.len() {
            let words = speech.sentences[index].all_words();
            let turn =
                speech.find_turn(words.end - 1).filter(|turn| turn.first_word <= words.start);
            let speaker = turn.and_then(|turn| turn.speaker.as_deref());
            speech.sentences[index].speaker = speaker.map(|name| try_join([name])).transpose()?;
        }
        Ok(speech)
    }

    /// Returns the ranges of words that the grammars do not parse.
    fn find_other_languages(&self, speech: &Speech) -> Result<Vec<Range<usize>>> {
        let (Some(grammar), word_count) = (self.default_engine.get_grammar(), speech.words.len())
        else {
            return Ok(Vec::new());
        };
        let is_other = match self.language {
            Language::Auto => {
                let starts_turn = |index| speech.starts_turn(index);
                let ranges = language::find_other_languages(&speech.words, grammar, starts_turn)?;
                if self.segments_sentences {
                    return Ok(ranges);
                }
                2 * ranges.iter().map(Range::len).sum::<usize>() > word_count
            }
            Language::English => false,
            Language::Other => word_count > 0,
        };
        try_collect(is_other.then_some(Ok(0..word_count)))
    }

    /// Adds the sentences of `words[range]`, which is not empty, without parsing them.
    fn add_flat_trees(
        &self,
        words: &[Word],
        range: Range<usize>,
        speech: &mut Speech,
    ) -> Result<()> {
        let grammar = self.default_engine.get_grammar().expect("DIORA parses every language");
        if !self.segments_sentences {
            return speech.push_flat_tree(&words[range], grammar);
        }
        for turn in speech.split_at_turns(range)? {
            let [first, last] = [turn.start + 1, turn.end]
                .map(|index| speech.cue_starts.partition_point(|&start| start < index));
            let cue_starts = speech.cue_starts[first..last].iter().map(|start| start - turn.start);
            let ends = language::find_sentence_ends(&words[turn.clone()], cue_starts)?;
            let (turn, mut start) = (&words[turn], 0);
            for end in ends {
                speech.push_flat_tree(&turn[std::mem::replace(&mut start, end)..end], grammar)?;
            }
        }
        Ok(())
    }

    /// Segments and parses `words[range]`, and adds the sentences to `speech`.
    fn parse_range(
        &mut self,
        words: &[Word],
        range: Range<usize>,
        speech: &mut Speech,
    ) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        let has_lowercase =
            words[range.clone()].iter().any(|word| word.text.contains(char::is_lowercase));
        let is_written = has_written_style(&words[range.clone()]);
        let sentences = match self.segments_sentences {
            true => {
                self.segment(words, &speech.split_at_turns(range)?, is_written, has_lowercase)?
            }
            false => try_collect([Ok(Passage { words: range, is_written })])?,
        };
        let groups = sentences.chunk_by(|a, b| a.is_written == b.is_written);
        for group in groups.flat_map(|group| group.chunks(BATCH_SIZE)) {
            let is_written = group[0].is_written;
            let (engine, batch) = self.select_engine(is_written, has_lowercase);
            let conventions = engine.get_conventions();
            let tokens = try_collect(group.iter().map(|sentence| {
                let words = &words[sentence.words.clone()];
                Tokens::new(words, conventions, is_written && !conventions.spoken)
            }))?;
            batch.fill(tokens.iter().map(|tokens| (tokens, 0..tokens.word_indices.len())))?;
            engine.parse(batch, &tokens, speech)?;
        }
        Ok(())
    }

    /// Returns the engine for written or unpunctuated words, and the batch configured for it.
    fn select_engine(
        &mut self,
        is_written: bool,
        has_lowercase: bool,
    ) -> (&mut Engine, &mut Batch) {
        let written_engine = self.written_engine.as_mut().filter(|_| is_written);
        let engine = written_engine.unwrap_or(&mut self.default_engine);
        self.batch.lowercases = engine.get_conventions().spoken || !has_lowercase;
        (engine, &mut self.batch)
    }

    /// Returns the sentences: by punctuation where the words have it, and elsewhere by pauses and
    /// the grammar.
    fn segment(
        &mut self,
        words: &[Word],
        turns: &[Range<usize>],
        is_written: bool,
        has_lowercase: bool,
    ) -> Result<Vec<Passage>> {
        let mut sentences = Vec::new();
        for turn in turns {
            let passages = match is_written {
                true => split_passages(&words[turn.clone()])?,
                false => try_collect([Ok(Passage { words: 0..turn.len(), is_written })])?,
            };
            for Passage { words: range, is_written } in passages {
                let range = turn.start + range.start..turn.start + range.end;
                if is_written {
                    sentences.try_push(Passage { words: range, is_written })?;
                    continue;
                }
                let log_odds = self.score_boundaries(&words[range.clone()], has_lowercase)?;
                for sentence in find_best_sentences(&log_odds, MAX_SENTENCE_WORDS)? {
                    let words = range.start + sentence.start..range.start + sentence.end;
                    sentences.try_push(Passage { words, is_written })?;
                }
            }
        }
        Ok(sentences)
    }

    /// Returns, for each of the unpunctuated `words`, the log odds that it ends a sentence.
    fn score_boundaries(&mut self, words: &[Word], has_lowercase: bool) -> Result<Vec<f32>> {
        let mut log_odds = compute_pause_log_odds(words)?;
        let (engine, batch) = self.select_engine(false, has_lowercase);
        let conventions = engine.get_conventions();
        let Some(parser) = engine.as_grammar_parser() else { return Ok(log_odds) };
        #[cfg(feature = "english")]
        if boundary_classifier::is_applicable(words, parser.grammar()) {
            boundary_classifier::add_classifier_scores(words, &mut log_odds)?;
            return Ok(log_odds);
        }
        add_boundary_scores(
            parser,
            batch,
            &Tokens::new(words, conventions, false)?,
            &mut log_odds,
        )?;
        Ok(log_odds)
    }
}

impl Speech {
    /// Copies `words`, without a sentence yet.
    pub(super) fn from_words(words: &[Word]) -> Result<Self> {
        let copy = |word: &Word| Ok(Word { text: try_join([&word.text[..]])?, ..*word });
        let mut speech = Self { words: try_collect(words.iter().map(copy))?, ..Self::default() };
        speech.break_costs.try_reserve_total(words.len()).map(|()| speech)
    }

    /// Splits the non-empty word range `range` where the speaker changes.
    fn split_at_turns(&self, range: Range<usize>) -> Result<Vec<Range<usize>>> {
        let [first, last] = [range.start + 1, range.end]
            .map(|index| self.turns.partition_point(|turn| turn.first_word < index));
        let ends = self.turns[first..last].iter().map(|turn| turn.first_word).chain([range.end]);
        try_collect(
            ends.scan(range.start, |start, end| Some(Ok(std::mem::replace(start, end)..end))),
        )
    }

    /// Adds the next sentence, of another language, as `words` under the root of `grammar`.
    fn push_flat_tree(&mut self, words: &[Word], grammar: &Grammar) -> Result<()> {
        let (tokens, mut tree) = (Tokens::from_whole_words(words)?, Tree::default());
        tree.reset(&tokens.sentence, grammar.shared_labels())?;
        let (mut builder, word_count) = (TreeBuilder::new(&mut tree), words.len() as u32);
        builder.add_node(ROOT, 0..word_count)?;
        for index in 0..word_count {
            builder.add_node(FALLBACK_LABEL, index..index + 1)?;
        }
        let costs = try_collect(words.array_windows().map(|[left, right]| {
            let is_spaced = !is_unspaced_boundary(&left.text, &right.text);
            Ok(language::compute_text_break_cost(&left.text, is_spaced, right.start - left.end))
        }))?;
        self.push_sentence(&tokens, tree, Status::UnknownWord, &costs)?;
        self.sentences.last_mut().expect("a sentence was added").is_other_language = true;
        Ok(())
    }

    /// Adds the next sentence, given the cost of a break after each token.
    fn push_sentence(
        &mut self,
        tokens: &Tokens,
        mut tree: Tree,
        status: Status,
        costs: &[f32],
    ) -> Result<()> {
        let first = self.break_costs.len();
        tree.replace_sentence(&tokens.sentence)?;
        for (pair, &cost) in tokens.word_indices.windows(2).zip(costs) {
            self.break_costs.extend((pair[0] != pair[1]).then_some(cost));
        }
        self.break_costs.push(0.0);
        let timed = |word: &usize| {
            (first + word, self.words[first + word].start..self.words[first + word].end)
        };
        self.sentences.try_push(TimedTree {
            tree,
            status,
            tokens: try_collect(tokens.word_indices.iter().map(timed).map(Ok))?,
            speaker: None,
            is_other_language: false,
        })
    }

    #[cfg(feature = "induce")]
    pub(super) fn push_induced(&mut self, tokens: &Tokens, tree: Tree) -> Result<()> {
        let status = induce::Parser::status(&tree);
        let costs = breaks::compute_tree_costs(&tree)?;
        self.push_sentence(tokens, tree, status, &costs)
    }
}
