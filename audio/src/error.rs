//! The crate's error.

use std::collections::TryReserveError;
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// A failure, whose message names the file or the model and the cause.
#[derive(Debug)]
pub struct Error(String);

/// A value or an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(subject: impl AsRef<Path>, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", subject.as_ref().display()))
    }

    /// Creates an error about a value, whose file the caller names.
    pub(crate) fn from_message(message: impl Display) -> Self {
        Self(message.to_string())
    }

    /// Omits the backtrace that candle may add to a message.
    #[cfg(feature = "encoder")]
    pub(crate) fn from_candle(subject: impl AsRef<Path>, cause: candle_core::Error) -> Self {
        match cause {
            candle_core::Error::WithBacktrace { inner, .. }
            | candle_core::Error::WithPath { inner, .. } => Self::from_candle(subject, *inner),
            cause => Self::new(subject, cause),
        }
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::from_message("out of memory")
    }
}

/// Fails with `message` unless `is_valid`.
pub(crate) fn ensure(is_valid: bool, message: impl Display) -> Result<()> {
    if is_valid { Ok(()) } else { Err(Error::from_message(message)) }
}

/// Runs another crate's reader, and converts its panic on a corrupt file into an error.
pub(crate) fn catch_panic<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(Error::new(path, "the file is corrupt")))
}
