//! Dependency trees as training targets.

use crate::dependencies::classes::{Classes, ROOT_RELATION_NAME, is_valid_class_name};
use crate::dependencies::layout::MAX_CLASSES;
use crate::model_file::Strings;
use crate::tree::{ConlluRow, ConlluSentence, Labels, Sentence, Tree};
use crate::{Error, Result};

/// The UPOS tag of the words that a spoken model never sees.
const PUNCTUATION_TAG: &str = "PUNCT";

/// One token's head number, and its classes in a [`ClassTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Target {
    pub head: u16,
    pub relation: u16,
    pub tag: u16,
}

/// A non-empty sentence with a target for each token.
pub(crate) struct DependencyExample {
    pub sentence: Sentence,
    pub targets: Vec<Target>,
}

/// The relations and the UPOS tags of the training data, numbered in order of first use.
#[derive(Clone, Default)]
pub(crate) struct ClassTable {
    pub relations: Labels,
    pub tags: Labels,
}

fn intern_class(classes: &mut Labels, column: &str, name: &str) -> Result<u16> {
    if !is_valid_class_name(name) {
        return Err(Error::input(format!("{column} must have no white space, got {name:?}")));
    }
    match classes.intern(name) as usize {
        class @ ..MAX_CLASSES => Ok(class as u16),
        _ => Err(Error::limit(format!("{column} must have at most {MAX_CLASSES} distinct values"))),
    }
}

impl ClassTable {
    /// A table with these names in this order.
    pub fn from_names<'a>(
        relations: impl Iterator<Item = &'a str>,
        tags: impl Iterator<Item = &'a str>,
    ) -> Result<Self> {
        fn create_labels<'a>(column: &str, names: impl Iterator<Item = &'a str>) -> Result<Labels> {
            let mut labels = Labels::default();
            for (index, name) in names.enumerate() {
                if usize::from(intern_class(&mut labels, column, name)?) != index {
                    return Err(Error::input(format!("the {column} class {name:?} occurs twice")));
                }
            }
            Ok(labels)
        }
        Ok(Self {
            relations: create_labels("DEPREL", relations)?,
            tags: create_labels("UPOS", tags)?,
        })
    }

    /// The table as it is stored.
    pub fn to_classes(&self) -> Classes<'static> {
        let [relations, tags] = [&self.relations, &self.tags].map(|labels| {
            let mut names = Strings::default();
            labels.iter().for_each(|name| names.push(name));
            names
        });
        Classes { relations, tags }
    }

    fn create_target(&mut self, head: usize, relation: &str, tag: &str) -> Result<Target> {
        let relation = if head == 0 { ROOT_RELATION_NAME } else { relation };
        Ok(Target {
            head: head as u16,
            relation: intern_class(&mut self.relations, "DEPREL", relation)?,
            tag: intern_class(&mut self.tags, "UPOS", tag)?,
        })
    }

    /// The targets of a parser's tree, which are none if it has no dependencies or more than
    /// `max_length` tokens.
    pub fn convert_tree(&mut self, tree: &Tree, max_length: usize) -> Result<Vec<Target>> {
        let tokens = tree.iter_dependencies().filter(|_| tree.sentence().len() <= max_length);
        let targets = tokens.map(|token| {
            let head = token.head().map_or(0, |head| head.index() + 1);
            self.create_target(head, token.relation(), token.upos())
        });
        targets.collect()
    }

    /// The targets of a sentence, which are none if it has more than `max_length` words.
    pub fn convert_conllu(
        &mut self,
        sentence: &ConlluSentence,
        max_length: usize,
    ) -> Result<Vec<Target>> {
        validate_conllu(sentence)?;
        let rows = sentence.words().filter(|_| sentence.word_count() <= max_length);
        rows.map(|row| self.create_target(row.head.unwrap_or(0), row.deprel, row.upos)).collect()
    }

    /// Returns `None` if the sentence has no targets.
    fn create_example(
        &mut self,
        source: &ConlluSentence,
        is_spoken: bool,
        max_length: usize,
    ) -> Result<Option<DependencyExample>> {
        let is_kept = |row: &ConlluRow| !is_spoken || row.upos != PUNCTUATION_TAG;
        let mask = Vec::from_iter(source.words().map(|row| is_kept(&row)));
        let targets = retain_targets(&self.convert_conllu(source, max_length)?, &mask);
        let mut sentence = Sentence::default();
        source.words().filter(is_kept).try_for_each(|row| match is_spoken {
            true => sentence.push_spoken(row.form),
            false => sentence.push_word(row.form),
        })?;
        Ok((!targets.is_empty()).then_some(DependencyExample { sentence, targets }))
    }
}

/// The targets of the tokens that `is_kept` marks. The dependents of a removed token attach to its
/// head. There are none if that leaves several roots.
pub(crate) fn retain_targets(targets: &[Target], is_kept: &[bool]) -> Vec<Target> {
    let kept_indices = Vec::from_iter((0..targets.len()).filter(|&index| is_kept[index]));
    let renumber = |&index: &usize| {
        let mut target = targets[index];
        while let Some(head_index) = usize::from(target.head).checked_sub(1) {
            if let Ok(new_index) = kept_indices.binary_search(&head_index) {
                return Target { head: new_index as u16 + 1, ..target };
            }
            let removed = targets[head_index];
            let relation = if removed.head == 0 { removed.relation } else { target.relation };
            target = Target { head: removed.head, relation, ..target };
        }
        target
    };
    let retained = Vec::from_iter(kept_indices.iter().map(renumber));
    let root_count = retained.iter().filter(|target| target.head == 0).count();
    if root_count == 1 { retained } else { Vec::new() }
}

/// Fails unless `sentence` can be trained on: its heads form a tree with one root, and every other
/// word has a relation that is not `root`.
pub fn validate_conllu(sentence: &ConlluSentence) -> Result<()> {
    sentence.validate_tree()?;
    let has_no_relation = |(row, _): &(ConlluRow, usize)| {
        row.head != Some(0) && ["_", ROOT_RELATION_NAME].contains(&row.deprel)
    };
    match sentence.words().zip(1..).find(has_no_relation) {
        Some((ConlluRow { deprel, .. }, id)) => {
            Err(Error::input(format!("word {id} has a head, so its DEPREL must not be {deprel:?}")))
        }
        None => Ok(()),
    }
}

/// Converts the sentences of at most `max_length` words, of which there must be one. With
/// `is_spoken` they lose their case and punctuation.
pub(crate) fn convert_sentences(
    sentences: &[ConlluSentence],
    is_spoken: bool,
    max_length: usize,
    classes: &mut ClassTable,
) -> Result<Vec<DependencyExample>> {
    let mut examples = Vec::new();
    for (sentence, number) in sentences.iter().zip(1..) {
        let line = sentence.line_number();
        let example = classes.create_example(sentence, is_spoken, max_length);
        examples.extend(
            example.map_err(|error| {
                error.at(format_args!("CoNLL-U sentence {number} (line {line})"))
            })?,
        );
    }
    if examples.is_empty() {
        let message = format!("cannot train: no CoNLL-U sentence has 1 to {max_length} words");
        return Err(Error::input(message));
    }
    Ok(examples)
}
