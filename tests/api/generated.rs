//! A made-up treebank that is large enough for a span scorer, and grammars trained on it.

use std::sync::LazyLock;

use pleach::model_file::{list_sections, seal};
use pleach::train::{Trainer, TrainingData};
use pleach::tree::{ConlluSentence, HeadRules, ReadOptions, Tree, read_conllu};
use pleach::{Grammar, train};

/// Each label's expansions. A name that is no label is a word.
const RULES: &[(&str, &[&str])] = &[
    ("S", &["NP VP", "NP VP", "NP VP", "PP NP VP"]),
    ("NP", &["DT NN", "DT NN", "DT JJ NN", "NNS", "NNS", "JJ NNS", "NP PP", "NP CC NP"]),
    ("VP", &["VBD", "VBD NP", "VBD NP", "VBD NP PP", "VBD PP", "VBD SBAR"]),
    ("PP", &["IN NP"]),
    ("SBAR", &["IN S", "S"]),
    ("DT", &["the", "a", "that"]),
    ("NN", &["owl", "mouse", "barn", "saw", "wood", "cut"]),
    ("NNS", &["owls", "mice", "barns", "voles"]),
    ("JJ", &["old", "grey", "cut"]),
    ("VBD", &["saw", "caught", "hid", "cut", "heard"]),
    ("IN", &["in", "near", "that", "after"]),
    ("CC", &["and", "or"]),
];

/// The same numbers on every run.
struct TreeGenerator(u64);

impl TreeGenerator {
    fn expand(&mut self, name: &str) -> String {
        let Some((_, choices)) = RULES.iter().find(|(label, _)| *label == name) else {
            return name.to_owned();
        };
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let children = choices[(self.0 >> 33) as usize % choices.len()].split(' ');
        format!("({name} {})", Vec::from_iter(children.map(|child| self.expand(child))).join(" "))
    }
}

/// Trees of up to 25 words.
pub fn trees(seed: u64, count: usize) -> Vec<Tree> {
    let mut generator = TreeGenerator(seed);
    let tree = || Tree::from_penn(&format!("(ROOT {})", generator.expand("S"))).unwrap();
    std::iter::repeat_with(tree).filter(|tree| tree.sentence().len() <= 25).take(count).collect()
}

/// A briefly trained grammar.
pub fn train_with(change: impl FnOnce(&mut train::Options)) -> Grammar {
    let mut options = train::Options::default();
    (options.cycles, options.epochs) = (Some(2), Some(2));
    change(&mut options);
    train::train(&trees(0, 400), &options, |_| {}).unwrap()
}

/// A latent grammar with a span scorer, trained on one thread.
pub static SCORED: LazyLock<Grammar> =
    LazyLock::new(|| train_with(|options| options.threads = 1.try_into().ok()));

/// Trees in which a clause's NP is `NP-SBJ`, and a PP is `PP-TMP` or `PP-LOC` by its preposition.
pub fn create_tagged_trees(seed: u64, count: usize) -> Vec<Tree> {
    let replacements = [
        ("(S (NP ", "(S (NP-SBJ "),
        ("(PP (IN after)", "(PP-TMP (IN after)"),
        ("(PP (IN near)", "(PP-LOC (IN near)"),
    ];
    let options = ReadOptions { store_function_tags: true, ..ReadOptions::default() };
    let add_tags = |tree: Tree| {
        let replace = |text: String, &(old, new): &(&str, &str)| text.replace(old, new);
        Tree::from_penn_with(&replacements.iter().fold(tree.to_string(), replace), options).unwrap()
    };
    trees(seed, count).into_iter().map(add_tags).collect()
}

/// The dependencies of generated trees by the English head rules. A word's relation is `prefix` and
/// the label of the highest node that it heads, and its UPOS tag is its tag.
pub fn create_conllu(seed: u64, count: usize, prefix: &str) -> Vec<ConlluSentence> {
    let (rules, mut text) = (HeadRules::english().unwrap(), String::new());
    for mut tree in trees(seed, count) {
        tree.find_heads(&rules);
        let nodes = tree.nodes();
        for (tag, token) in nodes.iter().filter(|node| node.is_tag()).zip(0..) {
            let top = nodes.iter().find(|node| node.head_token == token).unwrap();
            let (head, relation) = match nodes.get(top.parent as usize) {
                Some(parent) => (parent.head_token + 1, format!("{prefix}{}", tree.label(top))),
                None => (0, "root".to_owned()),
            };
            let (id, word, upos) = (token + 1, tree.text(tag), tree.label(tag));
            text += &format!("{id}\t{word}\t_\t{upos}\t_\t_\t{head}\t{relation}\t_\t_\n");
        }
        text.push('\n');
    }
    read_conllu(text.as_bytes(), "generated").unwrap()
}

/// A latent grammar with a dependency head and function tags, trained on `thread_count` threads.
pub fn train_annotated(epochs: usize, thread_count: usize) -> Grammar {
    let mut options = train::Options::default();
    (options.cycles, options.epochs) = (Some(1), Some(epochs));
    options.threads = thread_count.try_into().ok();
    let (gold, conllu) = (create_tagged_trees(0, 200), create_conllu(1, 200, ""));
    let mut data = TrainingData::new(&gold);
    data.conllu = &conllu;
    Trainer::new(data, &options).unwrap().train(|_| {}).unwrap()
}

/// A result of [`train_annotated`] whose dependency head is accurate.
pub static ANNOTATED: LazyLock<Grammar> = LazyLock::new(|| train_annotated(50, 1));

/// Loads copies of `grammar` in which one 32-bit word of a section whose name starts with `prefix`
/// is corrupt, and calls `visit` with those that load. Both outcomes must occur.
pub fn for_each_corrupt_copy(grammar: &Grammar, prefix: &str, mut visit: impl FnMut(&Grammar)) {
    let (file, mut refused_count, mut loaded_count) = (grammar.as_bytes(), 0, 0);
    let sections = list_sections(file).unwrap().into_iter();
    for (_, range) in sections.filter(|(name, _)| name.starts_with(prefix)) {
        for offset in range.clone().step_by(4 * ((range.len() / 4 / 6) | 1)) {
            for value in [0, 1 << 10, u32::MAX, f32::INFINITY.to_bits(), (-1e30_f32).to_bits()] {
                let mut corrupt = file.to_vec();
                corrupt[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
                seal(&mut corrupt);
                match Grammar::from_bytes(&corrupt).map(|grammar| visit(&grammar)) {
                    Ok(()) => loaded_count += 1,
                    Err(_) => refused_count += 1,
                }
            }
        }
    }
    assert!(
        refused_count > 10 && loaded_count > 10,
        "{refused_count} refused, {loaded_count} loaded"
    );
}
