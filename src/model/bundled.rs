//! The grammars that are compiled into the library.

use super::handle::Grammar;
use crate::{Error, ErrorKind, Result};

/// The bytes of a file in the `models` directory, aligned so that they can be read in place.
#[cfg(feature = "english")]
macro_rules! include_model {
    ($name:literal) => {{
        #[repr(C, align(64))]
        struct Aligned<Bytes: ?Sized>(Bytes);
        static FILE: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!("../../models/", $name)));
        &FILE.0
    }};
}

impl Grammar {
    /// The names that [`Self::bundled`] accepts in this build.
    pub const BUNDLED_NAMES: &[&str] = &[
        #[cfg(feature = "english")]
        "english",
        #[cfg(feature = "english")]
        "spoken-english",
    ];

    /// The bundled grammar called `name`, one of [`Self::BUNDLED_NAMES`].
    pub fn bundled(name: &str) -> Result<Self> {
        match name {
            #[cfg(feature = "english")]
            "english" => Self::english(),
            #[cfg(feature = "english")]
            "spoken-english" => Self::spoken_english(),
            _ if Self::BUNDLED_NAMES.is_empty() => Err(Error::new(
                ErrorKind::Unsupported,
                format!("this build has no bundled grammars (feature `english`), got {name:?}"),
            )),
            _ => Err(Error::argument(format!(
                "the bundled grammar name must be one of {}, got {name:?}",
                Self::BUNDLED_NAMES.join(", ")
            ))),
        }
    }

    /// The bundled English grammar.
    #[cfg(feature = "english")]
    pub fn english() -> Result<Self> {
        Self::from_static(include_model!("english.pleach"))
    }

    /// The bundled English grammar, set to drop case and punctuation from its input.
    #[cfg(feature = "english")]
    pub fn spoken_english() -> Result<Self> {
        let english = Self::english()?;
        english.with_conventions(crate::text::Conventions { spoken: true, ..english.conventions() })
    }
}
