//! Creates grammars, and copies of grammars with one part replaced.

use super::contents::Contents;
use super::handle::Grammar;
use crate::Result;
use crate::function_tags::weights::Classifier;
use crate::grammar::builder::GrammarBuilder;
use crate::grammar::layout;
use crate::grammar::thresholds::PruningThresholds;
use crate::model_file::UnknownSections;
use crate::span_scorer::weights::Network;

impl Grammar {
    /// Compiles `builder` into a grammar without a span scorer.
    pub(crate) fn from_builder(builder: &GrammarBuilder) -> Result<Self> {
        let (tables, unknown_sections) =
            (layout::build_tables(builder)?, UnknownSections::default());
        Self::from_contents(&Contents {
            tables,
            scorer: None,
            function_tags: None,
            unknown_sections,
        })
    }

    /// Compiles `builder`, and keeps the function tag classifier and the unknown sections of this
    /// grammar.
    pub(crate) fn with_rules(&self, builder: &GrammarBuilder) -> Result<Self> {
        let tables = layout::build_tables(builder)?;
        self.edit(|contents| (contents.tables, contents.scorer) = (tables, None))
    }

    pub(crate) fn with_thresholds(&self, thresholds: PruningThresholds) -> Result<Self> {
        self.edit(|contents| contents.tables.thresholds = thresholds)
    }

    pub(crate) fn with_scorer<'a>(&'a self, scorer: Network<'a>) -> Result<Self> {
        self.edit(|contents| contents.scorer = Some(scorer))
    }

    pub(crate) fn with_calibration<'a>(&'a self, calibration: &'a [f32]) -> Result<Self> {
        self.edit(|contents| contents.tables.calibration = calibration.into())
    }

    pub(crate) fn with_function_tag_classifier<'a>(
        &'a self,
        classifier: Classifier<'a>,
    ) -> Result<Self> {
        self.edit(|contents| contents.function_tags = Some(classifier))
    }

    fn edit<'a>(&'a self, change: impl FnOnce(&mut Contents<'a>)) -> Result<Self> {
        let mut contents = self.contents().clone();
        change(&mut contents);
        Self::from_contents(&contents)
    }

    fn from_contents(contents: &Contents) -> Result<Self> {
        Self::from_bytes(&contents.serialize()?)
    }
}
