//! The names of the dependency head's outputs.

use super::layout::HeadShape;
use crate::Result;
use crate::model_file::{Strings, damaged, stored};
use crate::tree::Labels;

/// The labels that every table of dependency labels starts with, and their ids: the root's
/// relation, the unspecified relation, and the UPOS tag of an unclassified word.
const FIXED_LABELS: [&str; 3] = [ROOT_RELATION_NAME, "dep", "X"];
pub(crate) const ROOT_RELATION_NAME: &str = "root";
pub(crate) const ROOT_RELATION: u32 = 0;
pub(crate) const FALLBACK_RELATION: u32 = 1;
pub(crate) const FALLBACK_TAG: u32 = 2;

stored! {
    /// The name of each output of the two classifiers.
    struct Classes {
        relations: Strings<'a>,
        tags: Strings<'a> as "upos_tags",
    }
}

/// Whether `name` can be written in a column of CoNLL-U.
pub(crate) fn is_valid_class_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c.is_control())
}

/// The names of a validated table.
pub(crate) fn iterate_names<'a>(names: &'a Strings) -> impl Iterator<Item = &'a str> {
    (0..names.len()).map(|index| str::from_utf8(names.get(index)).unwrap_or_default())
}

impl Classes<'_> {
    pub fn create_shape(&self, hidden: usize) -> Result<HeadShape> {
        let (relation_count, tag_count) = (self.relations.len(), self.tags.len());
        HeadShape { hidden, relation_count, tag_count }.validate()
    }

    /// Validates the names, and returns one table of the relations and the UPOS tags.
    pub fn create_labels(&self) -> Result<Labels> {
        let tables = [&self.relations, &self.tags];
        tables.into_iter().try_for_each(Strings::validate)?;
        Labels::probe_table_allocation(
            FIXED_LABELS.len() + self.relations.len() + self.tags.len(),
            self.relations.bytes.len() + self.tags.bytes.len(),
        )?;
        let mut labels = Labels::default();
        for name in FIXED_LABELS.into_iter().chain(tables.into_iter().flat_map(iterate_names)) {
            if !is_valid_class_name(name) {
                return Err(damaged(
                    "a relation or UPOS tag is empty, not UTF-8, or contains white space",
                ));
            }
            labels.intern(name);
        }
        Ok(labels)
    }
}
