//! The kinds of model file, and their detection from a file's first bytes.

use std::fmt;

/// The first bytes of every model file.
pub(super) const MAGIC: [u8; 8] = *b"\x89PLEACH\n";

/// What a model file contains.
///
/// ```
/// use pleach::grammar::FileKind;
///
/// assert_eq!(FileKind::detect(b"\x89PLEACH\n\x01\0\0\0GRAM"), Some(FileKind::Grammar));
/// assert_eq!(FileKind::detect(b"(S (NP owls) (VP hunt))"), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A grammar, with its span scorer if it has one.
    Grammar,
    /// A DIORA model.
    DioraModel,
    /// Cluster centroids that label induced trees.
    Clusters,
    /// The state of a DIORA training run.
    DioraCheckpoint,
    /// The state of a grammar training run.
    TrainingCheckpoint,
    /// A speech recognizer.
    Recognizer,
}

impl FileKind {
    /// The number of leading bytes that [`Self::detect`] needs.
    pub const PREFIX_LEN: usize = 16;

    const ALL: [Self; 6] = [
        Self::Grammar,
        Self::DioraModel,
        Self::Clusters,
        Self::DioraCheckpoint,
        Self::TrainingCheckpoint,
        Self::Recognizer,
    ];

    /// The kind of the file that starts with `first_bytes`, in any format version, or `None` if it
    /// is not a model file of a known kind. The rest of the file is not validated.
    pub fn detect(first_bytes: &[u8]) -> Option<Self> {
        let tag = first_bytes.strip_prefix(&MAGIC)?.get(4..8)?;
        Self::ALL.into_iter().find(|kind| kind.tag() == tag)
    }

    /// The kind's name in messages, such as `grammar`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Grammar => "grammar",
            Self::DioraModel => "DIORA model",
            Self::Clusters => "cluster file",
            Self::DioraCheckpoint => "DIORA checkpoint",
            Self::TrainingCheckpoint => "training checkpoint",
            Self::Recognizer => "speech recognizer",
        }
    }

    /// The four bytes that identify the kind in a header.
    pub(super) fn tag(self) -> [u8; 4] {
        *match self {
            Self::Grammar => b"GRAM",
            Self::DioraModel => b"DIOR",
            Self::Clusters => b"CLUS",
            Self::DioraCheckpoint => b"CKPT",
            Self::TrainingCheckpoint => b"TRCK",
            Self::Recognizer => b"RECO",
        }
    }

    /// Tells the user how to create a file of this kind.
    pub(super) fn creation_hint(self) -> &'static str {
        match self {
            Self::Grammar => "`pleach compile` and `pleach train` make one",
            Self::DioraModel => "`pleach induce train` makes one",
            Self::Clusters => "`pleach induce label -o` makes one",
            Self::Recognizer => "`pleach speech train-recognizer` makes one",
            Self::DioraCheckpoint | Self::TrainingCheckpoint => "name a new file to start one",
        }
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
