//! The last stage: it turns derivations into trees, and completes each result.

use std::ops::Range;

use super::batch_entry::{BatchEntry, Piece, is_omitted};
use super::batcher::BYTES_PER_TOKEN;
use super::config::Config;
use super::probability::TreeProbability;
use super::result::{TreeList, find_posterior, get_node_capacity};
use super::{Parse, Status};
use crate::chart::{Step, Stop};
use crate::function_tags::FunctionTagger;
use crate::grammar::binarized::{BinarizedGrammar, NONE};
use crate::grammar::calibration::Calibration;
use crate::grammar::tables::{FALLBACK_LABEL, ROOT, flag};
use crate::tree::{HeadFinder, Labels, NO_NODE, Sentence, Token, Tree, TreeBuilder};
use crate::{Count, Result};

/// Under constraints a phrase with this posterior may be required, so it is not calibrated.
const FORCED_POSTERIOR: f32 = 0.9999;

/// The scores of one tree or piece.
#[derive(Clone, Copy)]
pub(super) struct TreeScores {
    /// What the decoder maximized.
    pub score: f64,
    pub log_probability: f64,
}

/// Builds the results of one grammar and set of options.
pub(super) struct ResultBuilder {
    head_finder: HeadFinder,
    function_tagger: FunctionTagger,
    /// The English rules, if the function tagger needs them beside those of the options.
    tagger_head_finder: Option<HeadFinder>,
    /// If intermediate symbols get nodes, the id of the first of their labels.
    first_intermediate_label: Option<u32>,
    /// Whether a decoder's log probability omits derivations of the tree. A Markov grammar derives
    /// one tree through several annotations and binarizations.
    needs_tree_probability: bool,
    tree_probability: TreeProbability,
    /// The grammar's calibration, and for each label whether it applies.
    calibration: Option<(Calibration, Vec<bool>)>,
}

impl ResultBuilder {
    pub fn new(config: &Config) -> Result<Self> {
        let Config { grammar, options, .. } = config;
        let (labels, tables) = (grammar.labels(), config.tables());
        if options.binarised {
            Labels::probe_table_allocation(labels.len(), labels.iter().map(str::len).sum())?;
            grammar.binarised_labels();
        }
        let is_trained = tables.has(flag::CLASSES) || !tables.levels.is_empty();
        let calibration =
            Calibration::from_section(&tables.calibration).filter(|_| options.posteriors);
        let calibration = calibration.zip(config.network()).map(|(calibration, network)| {
            network.mark_phrase_labels(&tables.base, labels.len()).map(|marks| (calibration, marks))
        });
        Ok(Self {
            calibration: calibration.transpose()?,
            head_finder: HeadFinder::new(options.heads.as_deref(), labels)?,
            function_tagger: FunctionTagger::default(),
            tagger_head_finder: (options.function_tags && options.heads.is_some())
                .then(|| HeadFinder::new(None, labels))
                .transpose()?,
            first_intermediate_label: options.binarised.then_some(labels.len() as u32),
            needs_tree_probability: is_trained && !tables.is_latent(),
            tree_probability: TreeProbability::default(),
        })
    }

    pub fn set_stop(&mut self, stop: &Stop) {
        self.tree_probability.stop.clone_from(stop);
    }

    /// Allocates for sentences of `token_count` tokens, in pieces of at most `length`.
    pub fn reserve(&mut self, config: &Config, token_count: usize, length: usize) -> Result<()> {
        if config.options.function_tags {
            let byte_count = token_count.saturating_mul(BYTES_PER_TOKEN);
            self.function_tagger.reserve(
                get_node_capacity(token_count),
                token_count,
                byte_count,
            )?;
        }
        match self.needs_tree_probability {
            true => self.tree_probability.reserve(config.tables(), length),
            false => Ok(()),
        }
    }

    /// Appends the tree of a derivation of `piece` under the root, and adds its scores.
    pub fn append_piece(
        &mut self,
        piece: Piece,
        grammar: &BinarizedGrammar,
        steps: &[Step],
        scores: TreeScores,
        parse: &mut Parse,
    ) -> Result<()> {
        parse.score += scores.score;
        parse.log_probability +=
            self.sum_derivations(piece, grammar, steps, scores.log_probability)?;
        self.append_nodes(&mut parse.tree, grammar, steps, piece.offset())
    }

    /// Appends the tree of an X-bar derivation within `piece` under the root.
    pub fn append_fragment(&self, piece: Piece, steps: &[Step], parse: &mut Parse) -> Result<()> {
        self.append_nodes(&mut parse.tree, &piece.config.tables().base, steps, piece.offset())
    }

    /// Adds the next best tree of a sentence that is one piece.
    pub fn add_runner_up(
        &mut self,
        piece: Piece,
        grammar: &BinarizedGrammar,
        steps: &[Step],
        TreeScores { score, log_probability }: TreeScores,
        parse: &mut Parse,
    ) -> Result<()> {
        let log_probability = self.sum_derivations(piece, grammar, steps, log_probability)?;
        let tree = parse.runners_up.push_root(&parse.tree, score, log_probability)?;
        self.append_nodes(tree, grammar, steps, 0)
    }

    /// Adds a sample of a sentence that is one piece.
    pub fn add_sample(
        &mut self,
        piece: Piece,
        grammar: &BinarizedGrammar,
        steps: &[Step],
        log_probability: f64,
        parse: &mut Parse,
    ) -> Result<()> {
        let log_probability = self.sum_derivations(piece, grammar, steps, log_probability)?;
        let tree = parse.samples.push_root(&parse.tree, log_probability, log_probability)?;
        self.append_nodes(tree, grammar, steps, 0)
    }

    /// Completes a result: its message, heads, function tags, posteriors, and the token indices of
    /// `sentence`.
    pub fn finish(&mut self, piece: Piece, sentence: &Sentence, parse: &mut Parse) -> Result<()> {
        let (entry, options) = (piece.entry, &piece.config.options);
        if let Some(limit) = entry.split_limit.filter(|_| parse.status == Status::Pieces) {
            let (cause, piece_count) = (limit.describe(entry.len(), options), entry.piece_count);
            parse.set_message(format_args!("{cause}; parsed in {piece_count} pieces"))?;
        }
        if let Some((calibration, is_phrase_label)) = &self.calibration {
            for span in parse.spans.iter_mut().filter(|span| is_phrase_label[span.label as usize]) {
                let is_forced = entry.is_constrained && span.posterior >= FORCED_POSTERIOR;
                span.posterior =
                    if is_forced { span.posterior } else { calibration.apply(span.posterior) };
            }
        }
        let has_omitted_tokens = entry.len() < sentence.len();
        let Parse { tree, spans, runners_up, samples, .. } = parse;
        let other_trees = [runners_up, samples].into_iter().flat_map(TreeList::trees_mut);
        for tree in [tree].into_iter().chain(other_trees) {
            self.assign_heads_and_tags(piece.config, tree)?;
            for node in tree.nodes.iter_mut().filter(|_| options.posteriors) {
                let span = (node.token_start as usize, node.token_end as usize, node.label);
                let is_root = node.parent == NO_NODE;
                node.posterior = if is_root { 1.0 } else { find_posterior(spans, span) };
            }
            if has_omitted_tokens {
                restore_omitted_tokens(entry, sentence, tree)?;
            }
        }
        for span in spans.iter_mut().filter(|_| has_omitted_tokens) {
            Range { start: span.start, end: span.end } = entry.map_to_input(span.start..span.end);
        }
        Ok(())
    }

    fn assign_heads_and_tags(&mut self, config: &Config, tree: &mut Tree) -> Result<()> {
        self.tagger_head_finder.as_ref().unwrap_or(&self.head_finder).assign_heads(tree);
        let classifier = config.grammar.function_tag_classifier();
        if let Some(classifier) = classifier.filter(|_| config.options.function_tags) {
            self.function_tagger.assign_tags(classifier, tree)?;
        }
        if self.tagger_head_finder.is_some() {
            self.head_finder.assign_heads(tree);
        }
        Ok(())
    }

    /// The log probability of the tree of `steps`, given the decoder's value for that derivation.
    fn sum_derivations(
        &mut self,
        piece: Piece,
        grammar: &BinarizedGrammar,
        steps: &[Step],
        decoder_value: f64,
    ) -> Result<f64> {
        match self.needs_tree_probability {
            true if !piece.config.options.log_probabilities => Ok(f64::NAN),
            true => self.tree_probability.score_derivation(piece, grammar, steps),
            false => Ok(decoder_value),
        }
    }

    /// Appends a derivation's labels under the root. Its positions count from `offset`.
    fn append_nodes(
        &self,
        tree: &mut Tree,
        grammar: &BinarizedGrammar,
        steps: &[Step],
        offset: u32,
    ) -> Result<()> {
        let mut builder = TreeBuilder::new(tree);
        // The tree has its root already, so the derivation's first label is dropped if it is
        // `ROOT`.
        let mut is_first = true;
        for step in steps {
            let span = step.start + offset..step.end + offset;
            let is_intermediate =
                !grammar.is_upper(step.symbol) && grammar.label(step.symbol) == NONE;
            if let Some(first) = self.first_intermediate_label
                && is_intermediate
                && span.len() > 1
            {
                let parent_label = builder.find_parent(span.start).map_or(ROOT, |node| node.label);
                builder.add_node(first + parent_label % first, span.clone())?;
                is_first = false;
            }
            for label in step.iterate_labels(grammar) {
                if !(std::mem::take(&mut is_first) && label == ROOT) {
                    builder.add_node(label, span.clone())?;
                }
            }
        }
        Ok(())
    }
}

/// Resets `parse` to the root alone, over the tokens of `sentence` that take part in the parse.
pub(super) fn begin_result(config: &Config, sentence: &Sentence, parse: &mut Parse) -> Result<()> {
    let Config { grammar, options, .. } = config;
    parse.spans.clear();
    parse.message.clear();
    (parse.status, parse.log_partition) = (Status::Empty, None);
    (parse.log_probability, parse.score) = (0.0, 0.0);
    parse.runners_up.reset(options.k_best > 1);
    parse.samples.reset(options.samples > 0);
    parse.count = options.count.then_some(Count::ZERO);
    let labels = match options.binarised {
        true => grammar.shared_binarised_labels(),
        false => grammar.shared_labels(),
    };
    parse.tree.reset(sentence, labels)?;
    if sentence.words().any(|word| is_omitted(config.tables(), word)) {
        let (parsed_sentence, origin) = (&mut parse.tree.sentence, sentence.origin());
        parsed_sentence.set_text(sentence.text(), origin)?;
        for (&Token { byte_start, byte_end }, word) in
            sentence.tokens().iter().zip(sentence.words())
        {
            if !is_omitted(config.tables(), word) {
                parsed_sentence.push_token(byte_start - origin, byte_end - origin)?;
                if word != sentence.slice(byte_start, byte_end) {
                    parsed_sentence.set_joined_word(&[word])?;
                }
            }
        }
    }
    if let length @ 1.. = parse.tree.sentence.len() as u32 {
        TreeBuilder::new(&mut parse.tree).add_node(ROOT, 0..length)?;
        parse.status = Status::Parsed;
    }
    Ok(())
}

/// Gives `tree` all tokens of `sentence`. Only the root starts or ends at an omitted token.
fn restore_omitted_tokens(entry: &BatchEntry, sentence: &Sentence, tree: &mut Tree) -> Result<()> {
    for node in &mut tree.nodes {
        Range { start: node.token_start, end: node.token_end } = match node.parent {
            NO_NODE => 0..sentence.len() as u32,
            _ => entry.map_to_input(node.token_start..node.token_end),
        };
        if node.head_token != NO_NODE {
            node.head_token = entry.map_to_input(node.head_token..node.head_token + 1).start;
        }
    }
    tree.replace_sentence(sentence)
}

/// Appends the words at `positions`, which no rule covers, under the root with the tag `X`.
pub(super) fn append_unknown_words(mut positions: Range<u32>, parse: &mut Parse) -> Result<()> {
    let mut builder = TreeBuilder::new(&mut parse.tree);
    positions
        .try_for_each(|position| builder.add_node(FALLBACK_LABEL, position..position + 1).map(drop))
}

/// Appends each word of `piece` under the root, with the tag of its highest lexical weight.
pub(super) fn append_preterminals(piece: Piece, parse: &mut Parse) -> Result<()> {
    let (tables, mut builder) = (piece.config.tables(), TreeBuilder::new(&mut parse.tree));
    for (index, position) in (0..piece.len()).zip(piece.offset()..) {
        let tags = piece.entry.iterate_tags(tables, index);
        let best = tags
            .map(|(tag, factor)| (tables.base.label(tag.symbol), factor * tag.weight))
            .filter(|&(label, _)| label != NONE)
            .max_by(|a, b| a.1.total_cmp(&b.1));
        builder
            .add_node(best.map_or(FALLBACK_LABEL, |(label, _)| label), position..position + 1)?;
    }
    Ok(())
}

/// Reports why `piece` has no tree.
pub(super) fn report_no_tree(piece: Piece, parse: &mut Parse) -> Result<()> {
    match piece.entry.is_constrained {
        true => parse.report(Status::Unsatisfiable, format_args!("no tree meets the constraints")),
        false => parse.report(Status::Fragments, format_args!("the grammar allows no tree")),
    }
}
