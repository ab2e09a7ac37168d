//! The training pipeline: collecting trees, then the grammar, the span scorer and tuning.

use std::io::BufRead;
use std::path::Path;

use super::annotations::{require_tag_examples, train_function_tags};
use super::binarise::Branching;
use super::corpus::Corpus;
use super::options::{MAX_CYCLES, Model, Options, Size};
use super::progress::{Progress, Reporter, create_reporter};
use super::rehearsal::{Rehearsal, inherit_branching, predict_dependencies};
use super::silver::TreeSample;
use super::{augment, latent, markov, tune};
use crate::dependencies::train::{ClassTable, Target, convert_sentences};
use crate::function_tags::train::TagExamples;
use crate::grammar::builder::GrammarBuilder;
use crate::grammar::builder::WordLookup;
use crate::random::Random;
use crate::span_scorer::train::{
    self as scorer, ExampleStore, Hyperparameters, MAX_LENGTH, Origin, PretrainedScorer,
    ScorerTraining, WordVectors,
};
use crate::text::Conventions;
use crate::training::{CallbackOutput, create_thread_pool};
use crate::tree::{ConlluSentence, Tree};
use crate::{Error, Grammar, Result};

/// A Markov grammar is pruned by a span scorer if its treebank has this many tokens.
const MIN_PRUNER_TOKENS: u64 = 100_000;
/// The grammar learns from a sample of the silver trees with this many tokens.
const GRAMMAR_SAMPLE_TOKENS: usize = 1_000_000;
/// With silver trees, the lexicon keeps this many words.
const MAX_LEXICON_WORDS: usize = 20_000;
/// Fine-tuning rehearses this many batches of sampled sentences: about 200,000 tokens.
const REHEARSAL_BATCHES: usize = 64;

/// The gold trees of a training run. Create it with [`TrainingData::new`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TrainingData<'a> {
    /// The trees to learn from.
    pub gold: &'a [Tree],
    /// The trees that choose the number of cycles and the parser's settings. If there are none,
    /// some of `gold` are held out.
    pub dev: &'a [Tree],
    /// A trained model to fine-tune.
    pub init: Option<&'a Grammar>,
    /// The dependency trees that train a dependency head together with the span scorer. Their
    /// sentences need not be those of `gold`.
    pub conllu: &'a [ConlluSentence],
    /// The trees that train the function tag classifier, read with
    /// [`store_function_tags`](crate::tree::ReadOptions::store_function_tags). If there are none,
    /// the classifier is that of `init`, or else is trained on any function tags of `gold`.
    pub function_tags: &'a [Tree],
}

impl<'a> TrainingData<'a> {
    /// Creates data that has only gold trees.
    pub fn new(gold: &'a [Tree]) -> Self {
        Self { gold, dev: &[], init: None, conllu: &[], function_tags: &[] }
    }
}

/// Trains on gold trees and on a stream of silver (model-labelled) trees.
///
/// ```
/// use pleach::train::{Options, Trainer, TrainingData};
/// use pleach::tree::Tree;
///
/// let gold = [Tree::from_penn("(S (NP (N owls)) (VP (V hunt)))")?];
/// let mut trainer = Trainer::new(TrainingData::new(&gold), &Options::default())?;
/// trainer.add_silver_tree(&Tree::from_penn("(S (NP (N mice)) (VP (V hide)) (ADV now))")?)?;
/// let grammar = trainer.train(|_progress| {})?;
/// assert!(grammar.labels().iter().any(|label| label == "ADV"));
/// # Ok::<(), pleach::Error>(())
/// ```
pub struct Trainer {
    options: Options,
    corpus: Corpus,
    /// The span scorer's training trees, gold ones first.
    examples: ExampleStore,
    /// The silver trees and augmented copies from which the grammar learns.
    sample: TreeSample,
    tuning_trees: Vec<Tree>,
    gold_count: usize,
    silver_count: u32,
    random: Random,
    /// The model that is fine-tuned, and its rules.
    initial: Option<(Grammar, GrammarBuilder)>,
    /// The scorer of `initial`, or an imported one.
    pretrained: Option<PretrainedScorer>,
    word_vectors: Option<WordVectors>,
    /// The number of CoNLL-U sentences that were given, and of those in `examples`.
    conllu_counts: [usize; 2],
    /// Whether the dependencies of `initial` are training targets, so that its head keeps working.
    rehearses_dependencies: bool,
    tag_examples: Option<TagExamples>,
}

impl Trainer {
    /// Checks `options`, and binarises the gold trees.
    pub fn new(data: TrainingData, options: &Options) -> Result<Self> {
        options.check()?;
        let mut options = options.clone();
        let (initial, pretrained) =
            data.init.map(|init| inherit_model(init, &mut options)).transpose()?.unzip();
        let convert = |trees: &[Tree]| {
            let convert_all = || trees.iter().map(Tree::spoken).collect::<Result<Vec<_>>>();
            options.spoken.then(convert_all).transpose()
        };
        let (spoken_gold, spoken_dev) = (convert(data.gold)?, convert(data.dev)?);
        let gold = spoken_gold.as_deref().unwrap_or(data.gold);
        let dev = spoken_dev.as_deref().unwrap_or(data.dev);

        let mut branching = match options.model {
            Model::Latent => Branching::from_heads(gold),
            Model::Markov => Branching::default(),
        };
        initial.iter().for_each(|(_, builder)| inherit_branching(&mut branching, builder));
        let mut corpus = Corpus::new(gold, options.max_length, branching)?;
        if options.spoken {
            // Only the written trees show how hyphens are tokenized.
            let words = data.gold.iter().flat_map(|tree| tree.sentence().words());
            corpus.conventions = Conventions { spoken: true, ..Conventions::learn(words) };
        }
        let gold_count = corpus.trees.len();
        let mut tuning_trees = dev.to_vec();
        if !dev.is_empty() {
            options.require_model("dev", Model::Latent)?;
            corpus.hold_out_dev_trees(dev)?;
        } else if options.model == Model::Latent && initial.is_none() {
            corpus.hold_out();
            tuning_trees.extend(corpus.held_out.iter().map(|tree| gold[tree.source].clone()));
        }
        let tag_examples = match data.function_tags {
            [] if data.init.is_some_and(Grammar::has_function_tags) => None,
            [] => TagExamples::new(gold, false)?,
            trees => Some(require_tag_examples(trees, options.spoken)?),
        };

        let sources = corpus.sources.clone();
        let mut trainer = Self {
            corpus,
            examples: ExampleStore::default(),
            sample: TreeSample::new(GRAMMAR_SAMPLE_TOKENS),
            tuning_trees,
            gold_count,
            silver_count: 0,
            random: Random::new(!options.seed),
            options,
            initial,
            pretrained,
            word_vectors: None,
            conllu_counts: [0; 2],
            rehearses_dependencies: false,
            tag_examples,
        };
        trainer.add_gold_examples(gold, data.conllu)?;
        sources
            .into_iter()
            .try_for_each(|index| trainer.augment(&gold[index], &[], Origin::Gold))?;
        Ok(trainer)
    }

    fn add_gold_examples(&mut self, gold: &[Tree], conllu: &[ConlluSentence]) -> Result<()> {
        let Self { corpus, examples, options, .. } = self;
        let head = self.pretrained.as_ref().and_then(|scorer| scorer.dependency_head.as_ref());
        let mut predictions = Vec::new();
        if let Some((head, (grammar, _))) = head.zip(self.initial.as_ref())
            && head.has_scheme_of(conllu)
        {
            (self.rehearses_dependencies, examples.dependency_classes) =
                (true, head.classes.clone());
            let sentences = corpus.sources.iter().map(|&index| gold[index].sentence());
            predictions =
                predict_dependencies(grammar, sentences, &mut examples.dependency_classes)?;
        }
        for (index, nodes) in corpus.trees.iter().enumerate() {
            examples.add(nodes, predictions.get(index).map_or(&[], Vec::as_slice), Origin::Gold)?;
        }
        if conllu.is_empty() {
            return Ok(());
        }
        options.require_model("conllu", Model::Latent)?;
        let max_length = options.max_length.unwrap_or(MAX_LENGTH).min(MAX_LENGTH);
        let converted = convert_sentences(
            conllu,
            options.spoken,
            max_length,
            &mut examples.dependency_classes,
        )?;
        self.conllu_counts = [conllu.len(), converted.len()];
        converted.iter().try_for_each(|example| {
            examples.add_dependencies(&corpus.intern_words(&example.sentence)?, &example.targets)
        })
    }

    fn has_conllu(&self) -> bool {
        self.conllu_counts[0] > 0
    }

    /// Adds a silver tree, which takes about 12 bytes per token. If it has
    /// [dependencies](Tree::dependencies), they train the dependency head.
    pub fn add_silver_tree(&mut self, tree: &Tree) -> Result<()> {
        self.add_silver(tree, |classes| classes.convert_tree(tree, MAX_LENGTH))
    }

    /// As [`Self::add_silver_tree`], with the dependencies of `sentence`, which has the same tokens.
    pub fn add_silver_pair(&mut self, tree: &Tree, sentence: &ConlluSentence) -> Result<()> {
        self.add_silver(tree, |classes| match [tree.sentence().len(), sentence.word_count()] {
            [expected, actual] if expected != actual => Err(Error::input(format!(
                "its CoNLL-U sentence must have {expected} words, got {actual}"
            ))),
            _ => classes.convert_conllu(sentence, MAX_LENGTH),
        })
    }

    fn add_silver(
        &mut self,
        tree: &Tree,
        create_targets: impl FnOnce(&mut ClassTable) -> Result<Vec<Target>>,
    ) -> Result<()> {
        self.options.require_model("silver", Model::Latent)?;
        let (origin, number) = (Origin::Silver(self.silver_count), self.silver_count + 1);
        self.silver_count = number;
        let add = || {
            // An imported scorer is not trained, so its classes are final.
            let targets = match self.pretrained.is_some() && self.initial.is_none() {
                true => Vec::new(),
                false => create_targets(&mut self.examples.dependency_classes)?,
            };
            if self.options.spoken {
                let copy = tree.spoken()?;
                let targets = augment::project_targets(tree, &targets, &copy);
                return self.add_tree(&copy, &targets, Origin::AlteredSilver);
            }
            self.add_tree(tree, &targets, origin)?;
            self.augment(tree, &targets, Origin::AlteredSilver)
        };
        add().map_err(|error| error.at(format_args!("silver tree {number}")))
    }

    fn augment(&mut self, tree: &Tree, dependencies: &[Target], origin: Origin) -> Result<()> {
        if self.options.augment
            && let Some(copy) = augment::sample_copy(tree, &mut self.random)?
        {
            self.add_tree(&copy, &augment::project_targets(tree, dependencies, &copy), origin)?;
        }
        Ok(())
    }

    fn add_tree(&mut self, tree: &Tree, dependencies: &[Target], origin: Origin) -> Result<()> {
        let symbol_count = self.corpus.symbols.len();
        let Some(nodes) = self.corpus.binarise(tree)? else { return Ok(()) };
        self.examples.add(&nodes, dependencies, origin)?;
        // The sample keeps each symbol's first tree, so that every symbol has a rule.
        let has_new_symbol = self.corpus.symbols.len() > symbol_count;
        let priority = if has_new_symbol { 0 } else { self.random.bits() };
        self.sample.offer(nodes, tree.sentence().len(), priority);
        Ok(())
    }

    /// Reads word vectors in the text format of GloVe, word2vec or fastText, as the span scorer's
    /// initial embeddings. The model keeps the first 45,000 words, also those that no tree has.
    /// `name` is for error messages.
    pub fn read_word_vectors(&mut self, input: impl BufRead, name: &str) -> Result<()> {
        self.options.require_model("vectors", Model::Latent)?;
        if self.pretrained.is_some() {
            return Err(Error::argument("vectors excludes init and scorer"));
        }
        self.word_vectors = Some(WordVectors::read(input, name)?);
        Ok(())
    }

    /// Writes the span scorer's training examples as a safetensors file, for
    /// `pleach-teacher fit-scorer`.
    pub fn export_examples(&self, path: impl AsRef<Path>) -> Result<()> {
        self.options.require_model("export_examples", Model::Latent)?;
        if self.has_conllu() || self.word_vectors.is_some() {
            return Err(Error::argument("export_examples excludes conllu and vectors"));
        }
        let hyperparameters = self.select_latent_hyperparameters();
        scorer::export_examples(&self.examples, &self.corpus, &hyperparameters, path.as_ref())
    }

    /// Takes the span scorer that `pleach-teacher fit-scorer` wrote, so that only the grammar is
    /// trained. The trees and options must be those of [`Self::export_examples`].
    pub fn import_scorer(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let options = &self.options;
        options.require_model("scorer", Model::Latent)?;
        let settings =
            [options.epochs.is_some(), options.size.is_some(), options.checkpoint.is_some()];
        let has_inputs = self.initial.is_some() || self.has_conllu() || self.word_vectors.is_some();
        if has_inputs || settings.contains(&true) {
            return Err(Error::argument(
                "scorer excludes init, conllu, vectors, epochs, size and checkpoint",
            ));
        }
        let scorer = scorer::import_scorer(path.as_ref())?;
        self.examples.dependency_classes =
            scorer.dependency_head.as_ref().map(|head| head.classes.clone()).unwrap_or_default();
        self.pretrained = Some(scorer);
        Ok(())
    }

    /// Trains the model. `progress` is as for [`train`](super::train).
    pub fn train<Output: CallbackOutput>(
        self,
        progress: impl FnMut(Progress) -> Output,
    ) -> Result<Grammar> {
        self.run(&mut create_reporter(progress))
    }

    fn run(mut self, progress: Reporter) -> Result<Grammar> {
        progress(Progress::Selected { trees: self.gold_count, too_long: self.corpus.too_long })?;
        if self.has_conllu() {
            let [given, sentences] = self.conllu_counts;
            progress(Progress::Dependencies { sentences, skipped: given - sentences })?;
        }
        let grammar = self.train_parser(progress)?;
        let inherited =
            self.initial.as_ref().and_then(|(initial, _)| initial.function_tag_classifier());
        match (self.tag_examples, inherited) {
            (Some(examples), _) => train_function_tags(&grammar, examples, &self.options, progress),
            (None, Some(classifier)) => grammar.with_function_tag_classifier(classifier.clone()),
            (None, None) => Ok(grammar),
        }
    }

    /// Trains the grammar and the span scorer, and chooses their settings.
    fn train_parser(&mut self, progress: Reporter) -> Result<Grammar> {
        self.add_rehearsal_trees(progress)?;
        let hyperparameters = self.select_hyperparameters()?;
        let mut builder = self.estimate_grammar(progress)?;
        let Some(hyperparameters) = hyperparameters else { return Grammar::from_builder(&builder) };
        if let Some(latent) = &mut builder.latent {
            // The scorer leaves so few items that intermediate levels would only cost time.
            latent.projections.clear();
            quantize_weights(&mut builder);
        }
        let plain = Grammar::from_builder(&builder)?;
        let training = ScorerTraining {
            store: &self.examples,
            corpus: &self.corpus,
            hyperparameters,
            pretrained: self.pretrained.as_ref(),
            word_vectors: self.word_vectors.as_ref(),
            options: &self.options,
        };
        let grammar = plain.with_scorer(training.run(&plain.tables().base, progress)?)?;
        match &self.initial {
            _ if self.options.model == Model::Markov => Ok(grammar),
            Some((initial, _)) if self.tuning_trees.is_empty() => {
                tune::copy_settings(initial, &grammar)
            }
            _ => tune::tune(&grammar, &self.tuning_trees, progress),
        }
    }

    fn add_rehearsal_trees(&mut self, progress: Reporter) -> Result<()> {
        let Some((grammar, builder)) = self.initial.take() else { return Ok(()) };
        let mut rehearsal = Rehearsal::new(&grammar, &builder, self.rehearses_dependencies)?;
        for done in 1..=REHEARSAL_BATCHES {
            for tree in rehearsal.sample_trees(&mut self.random)? {
                let dependencies =
                    self.examples.dependency_classes.convert_tree(&tree, MAX_LENGTH)?;
                self.add_tree(&tree, &dependencies, Origin::AlteredSilver)?;
            }
            progress(Progress::Rehearsing { done, total: REHEARSAL_BATCHES })?;
        }
        self.corpus.conventions =
            Conventions { spoken: self.options.spoken, ..builder.conventions };
        self.initial = Some((grammar, builder));
        Ok(())
    }

    /// The span scorer's configuration, or `None` if the model gets no scorer.
    fn select_hyperparameters(&self) -> Result<Option<Hyperparameters>> {
        let options = &self.options;
        if self.has_conllu() && options.epochs == Some(0) {
            return Err(Error::argument("epochs must be at least 1 with conllu, got 0"));
        }
        let absence = match options.model {
            _ if self.initial.is_some() => {
                let has_silver = self.silver_count > 0;
                return Ok(Some(Hyperparameters::for_fine_tuning(&self.examples, has_silver)));
            }
            _ if self.pretrained.is_some() => return Ok(Some(Hyperparameters::IMPORTED)),
            _ if options.epochs == Some(0) => "epochs is 0".to_owned(),
            Model::Latent
                if !self.tuning_trees.is_empty() || self.silver_count > 0 || self.has_conllu() =>
            {
                return Ok(Some(self.select_latent_hyperparameters()));
            }
            Model::Latent => {
                format!("it needs 250 trees or dev trees, got {} trees", self.corpus.trees.len())
            }
            Model::Markov if !options.is_annotated() => "a plain grammar has none".to_owned(),
            Model::Markov if self.corpus.tokens() < MIN_PRUNER_TOKENS => {
                format!("it needs {MIN_PRUNER_TOKENS} tokens, got {}", self.corpus.tokens())
            }
            Model::Markov => return Ok(Some(Hyperparameters::PRUNER)),
        };
        let settings = [
            ("epochs", options.epochs.is_some_and(|epochs| epochs > 0)),
            ("size", options.size.is_some()),
            ("vectors", self.word_vectors.is_some()),
            ("checkpoint", options.checkpoint.is_some()),
        ];
        match settings.into_iter().find(|&(_, is_set)| is_set) {
            Some((name, _)) => Err(Error::argument(format!(
                "{name} has no effect, because no span scorer is trained: {absence}"
            ))),
            None => Ok(None),
        }
    }

    fn select_latent_hyperparameters(&self) -> Hyperparameters {
        let has_silver = self.silver_count > 0;
        let default_size = if has_silver { Size::Medium } else { Size::Small };
        let hyperparameters = match self.options.size.unwrap_or(default_size) {
            Size::Small => Hyperparameters::SMALL,
            Size::Medium => Hyperparameters::MEDIUM,
            Size::Large => Hyperparameters::LARGE,
        };
        if has_silver { hyperparameters.adapt_to_silver(&self.examples) } else { hyperparameters }
    }

    pub(super) fn estimate_grammar(&mut self, progress: Reporter) -> Result<GrammarBuilder> {
        self.sample.take_trees().for_each(|nodes| self.corpus.add_tree(nodes));
        if self.silver_count > 0 {
            self.corpus.max_lexicon_words = MAX_LEXICON_WORDS;
        }
        let (corpus, options) = (&self.corpus, &self.options);
        let mut builder = match options.model {
            Model::Latent => {
                latent::train(corpus, options, &create_thread_pool(options.threads)?, progress)?
            }
            Model::Markov => markov::train(corpus, options),
        };
        builder.paired_brackets = options.pair_brackets;
        progress(Progress::Estimated {
            states: builder.symbols.iter().map(|symbol| symbol.subsymbols.len()).sum(),
            rules: builder.binary.len() + builder.unary.len(),
        })?;
        Ok(builder)
    }
}

/// Unpacks the model to fine-tune, and makes its properties the defaults of `options`.
fn inherit_model(
    init: &Grammar,
    options: &mut Options,
) -> Result<((Grammar, GrammarBuilder), PretrainedScorer)> {
    options.require_model("init", Model::Latent)?;
    if options.size.is_some() {
        return Err(Error::argument("size has no effect with init, whose size is kept"));
    }
    let (tables, builder) = (init.tables(), init.tables().to_builder());
    let is_trained = tables.is_latent() && builder.spelling == WordLookup::Classes;
    let network = init.scorer_weights().filter(|_| is_trained);
    let network = network
        .ok_or_else(|| Error::argument("init must be a latent grammar with a span scorer"))?;
    let subsymbol_counts = builder.symbols.iter().map(|symbol| symbol.subsymbols.len());
    let cycles = subsymbol_counts.max().unwrap_or(1).next_power_of_two().ilog2() as usize;
    options.cycles.get_or_insert(cycles.min(MAX_CYCLES));
    options.spoken |= builder.conventions.spoken;
    options.pair_brackets |= builder.paired_brackets;
    Ok(((init.clone(), builder), PretrainedScorer::from_network(network, tables)?))
}

/// Rounds the refined weights to four significant bits. That changes no measurable score, and the
/// file compresses by a third more.
fn quantize_weights(builder: &mut GrammarBuilder) {
    let round = |weight: f32| f32::from_bits((weight.to_bits() + (1 << 19)) >> 20 << 20);
    let chains = builder.latent.iter_mut().flat_map(|latent| &mut latent.chains);
    let binary = builder.binary.iter_mut().map(|rule| &mut rule.weight);
    for weight in binary.chain(chains.flat_map(|chain| &mut chain.weights)) {
        *weight = if *weight < 1e-30 { *weight } else { round(*weight as f32).into() };
    }
    let tags = builder.lexicon.iter_mut().flat_map(|entry| &mut entry.tags);
    tags.flat_map(|tag| &mut tag.1).for_each(|weight| *weight = round(*weight));
}
