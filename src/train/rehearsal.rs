//! Pseudo-rehearsal: trees that stand in for a trained model's own training data, so that
//! fine-tuning does not forget it.
//!
//! Sentences are sampled from the model's generative grammar, and labelled by the whole model.

use rustc_hash::FxHashMap;

use super::binarise::Branching;
use crate::dependencies::train::{ClassTable, Target};
use crate::grammar::builder::{GrammarBuilder, Subsymbol};
use crate::random::Random;
use crate::span_scorer::train as scorer;
use crate::text::is_class;
use crate::tree::{Sentence, Tree};
use crate::{Grammar, Input, Options, Parse, Parser, Result, Status};

/// Longer samples are rejected.
const MAX_LENGTH: usize = 40;
/// A sample that needs more rules than this is rejected, which ends unary cycles.
const MAX_EXPANSIONS: usize = 10 * MAX_LENGTH;
const BATCH_SAMPLES: usize = 256;

#[derive(Clone, Copy)]
enum Expansion<'a> {
    Word(&'a str),
    Unary(Subsymbol),
    Binary(Subsymbol, Subsymbol),
}

/// Samples sentences from a grammar and parses them.
pub(super) struct Rehearsal<'a> {
    start: Subsymbol,
    /// The expansions of each subsymbol, and their cumulative weights.
    rules: FxHashMap<Subsymbol, (Vec<Expansion<'a>>, Vec<f64>)>,
    parser: Parser,
}

impl<'a> Rehearsal<'a> {
    /// `builder` has the rules of `grammar`. The trees have `dependencies` if that is set.
    pub fn new(grammar: &Grammar, builder: &'a GrammarBuilder, dependencies: bool) -> Result<Self> {
        let mut rules = FxHashMap::<Subsymbol, (Vec<_>, Vec<f64>)>::default();
        let mut add = |parent, expansion, weight: f64| {
            let (expansions, totals) = rules.entry(parent).or_default();
            expansions.push(expansion);
            totals.push(totals.last().unwrap_or(&0.0) + weight);
        };
        for rule in &builder.binary {
            add(rule.parent, Expansion::Binary(rule.left, rule.right), rule.weight);
        }
        for rule in &builder.unary {
            add(rule.parent, Expansion::Unary(rule.child), rule.weight);
        }
        for entry in builder.lexicon.iter().filter(|entry| !is_class(&entry.key)) {
            let Ok(word) = str::from_utf8(&entry.key) else { continue };
            for &(symbol, ref weights) in &entry.tags {
                for (&weight, index) in weights.iter().zip(0..) {
                    add(Subsymbol { symbol, index }, Expansion::Word(word), weight.into());
                }
            }
        }
        let start = Subsymbol { symbol: builder.start, index: 0 };
        Ok(Self {
            start,
            rules,
            parser: Parser::new(grammar, &Options { dependencies, ..Options::default() })?,
        })
    }

    fn sample_sentence(&self, random: &mut Random) -> Result<Option<Input>> {
        let (mut input, mut stack) = (Input::default(), vec![self.start]);
        for _ in 0..MAX_EXPANSIONS {
            let Some(subsymbol) = stack.pop() else { return Ok(Some(input)) };
            let Some((expansions, totals)) = self.rules.get(&subsymbol) else { break };
            match expansions[random.weighted(totals)] {
                Expansion::Word(_) if input.sentence.len() == MAX_LENGTH => break,
                Expansion::Word(word) => input.sentence.push_word(word)?,
                Expansion::Unary(child) => stack.push(child),
                Expansion::Binary(left, right) => stack.extend([right, left]),
            }
        }
        Ok(None)
    }

    /// Draws a fixed number of samples, and returns the trees of those that are accepted.
    pub fn sample_trees(&mut self, random: &mut Random) -> Result<Vec<Tree>> {
        let samples = (0..BATCH_SAMPLES).filter_map(|_| self.sample_sentence(random).transpose());
        let inputs = samples.collect::<Result<Vec<_>>>()?;
        let mut parses = vec![Parse::default(); inputs.len()];
        self.parser.parse_batch(&inputs, &mut parses)?;
        let parsed = parses.iter().filter(|parse| parse.status() == Status::Parsed);
        Ok(parsed.map(|parse| parse.tree().clone()).collect())
    }
}

/// The dependencies that `grammar` gives each sentence, or none for one that is too long to train on.
pub(super) fn predict_dependencies<'a>(
    grammar: &Grammar,
    sentences: impl Iterator<Item = &'a Sentence>,
    classes: &mut ClassTable,
) -> Result<Vec<Vec<Target>>> {
    let mut parser = Parser::new(grammar, &Options { dependencies: true, ..Options::default() })?;
    let (mut parses, mut targets) = (vec![Parse::default(); BATCH_SAMPLES], Vec::new());
    for sentences in Vec::from_iter(sentences).chunks(BATCH_SAMPLES) {
        let create_input =
            |&sentence: &&Sentence| Input { sentence: sentence.clone(), ..Input::default() };
        let parses = &mut parses[..sentences.len()];
        parser.parse_batch(&Vec::from_iter(sentences.iter().map(create_input)), parses)?;
        for parse in parses {
            targets.push(classes.convert_tree(parse.tree(), scorer::MAX_LENGTH)?);
        }
    }
    Ok(targets)
}

/// Makes each label that `builder` binarises branch in the same direction as it does there.
pub(super) fn inherit_branching(branching: &mut Branching, builder: &GrammarBuilder) {
    for rule in &builder.binary {
        let [parent, left, right] = [rule.parent, rule.left, rule.right]
            .map(|subsymbol| &builder.symbols[subsymbol.symbol as usize]);
        if parent.generated {
            continue;
        }
        if left.generated {
            branching.rightward.remove(&parent.name);
        } else if right.generated && !branching.rightward.contains(&parent.name) {
            branching.rightward.insert(parent.name.clone());
        }
    }
}
