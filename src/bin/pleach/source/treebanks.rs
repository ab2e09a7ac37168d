//! Reads treebank files and directories through the command's decoder.

use std::collections::HashSet;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use pleach::Result;
use pleach::tree::{ConlluSentence, ReadOptions, Reader, Tree, for_each_tree_with, read_conllu};

use super::{EncodingArgs, Source, add_encoding_hint};
use crate::{console, file_check};

const BUFFER_BYTES: usize = 1 << 16;

type TreeReader = Reader<BufReader<Box<dyn Read + Send>>>;

impl EncodingArgs {
    /// Opens a file of Penn trees. A file whose name ends in `.gz` or `.xz` is decompressed.
    pub fn open_treebank(self, path: &Path) -> Result<TreeReader> {
        let Source { bytes, name, .. } = self.open_decompressed(path)?;
        Ok(Reader::new(BufReader::with_capacity(BUFFER_BYTES, bytes), name))
    }

    /// Reads a whole CoNLL-U file, which is decompressed as in [`Self::open_treebank`].
    pub fn read_conllu_file(self, path: &Path) -> Result<Vec<ConlluSentence>> {
        let Source { bytes, name, .. } = self.open_decompressed(path)?;
        read_conllu(BufReader::with_capacity(BUFFER_BYTES, bytes), &name).map_err(add_encoding_hint)
    }

    /// Opens a text file, which may end in `.gz` or `.xz`.
    pub fn open_decompressed(self, path: &Path) -> Result<Source> {
        let mut source = Source::open_binary(path)?;
        source.bytes = pleach::train::decompress(path, source.bytes);
        self.decode(source)
    }

    /// Calls `visit` with each tree of the files and directories in `paths`, and reports the trees
    /// and files that are skipped.
    pub fn for_each_tree(
        self,
        paths: &[PathBuf],
        options: ReadOptions,
        visit: impl FnMut(Tree) -> Result<()>,
    ) -> Result<()> {
        let arguments: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let open = |path: &Path| {
            let is_input = arguments.contains(path) || !file_check::is_generated_file(path);
            is_input.then(|| self.open_treebank(path)).transpose()
        };
        let report = |error| console::report_skipped(add_encoding_hint(error));
        for_each_tree_with(paths, options, open, report, visit).map_err(add_encoding_hint)
    }
}
