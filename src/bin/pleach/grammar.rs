//! Resolves the grammar that an option names: a bundled grammar or a file.

use std::path::{Path, PathBuf};

use pleach::induce::Model;
use pleach::{Error, ErrorKind, Grammar, Result};

use crate::console;

const DEFAULT_NAME: &str = "english";

#[derive(clap::Args)]
#[group(skip)]
pub struct GrammarArgs {
    /// A grammar file, or the name of a bundled grammar such as spoken-english [default: english]
    #[arg(short, long, value_name = "NAME|FILE")]
    pub grammar: Option<PathBuf>,
    /// Map the grammar file and share its pages between processes; it must not be overwritten in place
    #[arg(long)]
    mmap: bool,
}

impl GrammarArgs {
    pub fn load(&self) -> Result<Grammar> {
        match resolve_location(self.grammar.as_deref())? {
            Location::File(path) if self.mmap => Grammar::map(path),
            Location::File(path) => Grammar::open(path),
            Location::Bundled(name) => {
                if self.mmap {
                    console::warn_no_effect("--mmap", "with a bundled grammar");
                }
                Grammar::bundled(name)
            }
        }
    }
}

/// Loads a bundled grammar or a private copy of a grammar file. `None` is the default grammar.
pub fn load(name_or_path: Option<&Path>) -> Result<Grammar> {
    GrammarArgs { grammar: name_or_path.map(Path::to_owned), mmap: false }.load()
}

enum Location<'a> {
    Bundled(&'a str),
    File(&'a Path),
}

/// A file takes precedence over the bundled grammar of the same name, so that bundling another
/// grammar never changes the output of an existing command line.
fn resolve_location(name_or_path: Option<&Path>) -> Result<Location<'_>> {
    let Some(path) = name_or_path else { return Ok(Location::Bundled(DEFAULT_NAME)) };
    match Grammar::BUNDLED_NAMES.iter().find(|&&name| path.as_os_str() == name) {
        Some(name) if path.is_file() => {
            console::warn(format_args!(
                "using the file {name}, and not the bundled grammar of that name; \
                 write ./{name} for the file, or rename it to use the bundled grammar"
            ));
            Ok(Location::File(path))
        }
        Some(name) => Ok(Location::Bundled(name)),
        None if !Grammar::BUNDLED_NAMES.is_empty() && matches!(path.try_exists(), Ok(false)) => {
            let names = Grammar::BUNDLED_NAMES.join(", ");
            let message = format!("no such file or bundled grammar ({names})");
            Err(Error::new(ErrorKind::Io, message).at(path.display()))
        }
        None => Ok(Location::File(path)),
    }
}

/// Describes a grammar, as [`load`] finds it, a DIORA model, or a speech recognizer.
pub fn load_summary(name_or_path: Option<&Path>) -> Result<String> {
    let is_foreign = |error: &Error| error.kind() == ErrorKind::ForeignFile;
    match (load(name_or_path), name_or_path) {
        (Err(grammar_error), Some(path)) if is_foreign(&grammar_error) && path.is_file() => {
            #[cfg(feature = "recognizer")]
            match pleach::speech::recognizer::Model::open(path) {
                Err(error) if is_foreign(&error) => {}
                model => return Ok(model?.summary().to_string()),
            }
            Model::open(path)
                .map(|model| model.summary().to_string())
                .map_err(|error| if is_foreign(&error) { grammar_error } else { error })
        }
        (grammar, _) => Ok(grammar?.summary().to_string()),
    }
}
