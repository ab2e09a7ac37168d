//! Everything in a grammar file, as typed views.

use crate::Result;
use crate::function_tags::weights::Classifier;
use crate::grammar::tables::Tables;
use crate::model_file::{FileKind, Reader, Stored, UnknownSections};
use crate::span_scorer::weights::Network;

#[derive(Clone)]
pub(super) struct Contents<'a> {
    pub tables: Tables<'a>,
    pub scorer: Option<Network<'a>>,
    pub function_tags: Option<Classifier<'a>>,
    #[cfg_attr(
        not(feature = "train"),
        expect(dead_code, reason = "only a trainer rewrites a file")
    )]
    pub unknown_sections: UnknownSections<'a>,
}

impl<'a> Contents<'a> {
    /// Views `file` after validating every index in it, and returns its format version too.
    pub fn load(file: &'a [u8]) -> Result<(Self, u32)> {
        let mut reader = Reader::new(file, FileKind::Grammar)?;
        let (version, tables) = (reader.version(), Tables::read(&mut reader)?);
        let scorer: Option<Network> = reader.get("scorer")?;
        let function_tags: Option<Classifier> = reader.get("function_tags")?;
        let unknown_sections = reader.finish()?;
        tables.validate()?;
        scorer.iter().try_for_each(|scorer| scorer.validate(&tables.base))?;
        function_tags.iter().try_for_each(Classifier::validate)?;
        Ok((Self { tables, scorer, function_tags, unknown_sections }, version))
    }

    /// The bytes of a file in the current format version.
    #[cfg(feature = "train")]
    pub fn serialize(&self) -> Result<Vec<u8>> {
        let mut writer = crate::model_file::Writer::new(FileKind::Grammar)?;
        self.tables.write(&mut writer)?;
        writer.put("scorer", &self.scorer)?;
        writer.put_optional("function_tags", &self.function_tags)?;
        writer.put_unknown(&self.unknown_sections)?;
        writer.finish()
    }
}
