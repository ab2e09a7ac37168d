//! Generates `include/pleach.h` from `src/ffi`. It is a crate of its own, so that building Pleach
//! does not compile cbindgen.
//!
//! ```sh
//! cargo run --manifest-path tests/header/Cargo.toml    # rewrites the header
//! cargo test --manifest-path tests/header/Cargo.toml   # compares it
//! ```

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const HEADER_PATH: &str = "include/pleach.h";

/// Each section's title, its module in `src/ffi`, and the macro that enables it. A section may use
/// only the types of earlier ones.
const SECTIONS: [(&str, &str, Option<&str>); 15] = [
    ("Status codes and versions", "status", None),
    ("Value types", "views", None),
    ("pleach_grammar", "grammar", None),
    ("pleach_cancel", "cancel", None),
    ("pleach_options", "options", None),
    ("pleach_input", "input", None),
    ("pleach_result", "result", None),
    ("pleach_result: k-best lists, samples and counts", "alternatives", None),
    ("Dependencies and function tags", "dependencies", None),
    ("pleach_parser", "parser", None),
    ("pleach_span_decoder", "spans", None),
    ("pleach_speech", "speech", None),
    ("pleach_pattern and pleach_matcher", "search", Some("PLEACH_HAS_QUERY")),
    ("pleach_grammar: re-estimation", "reestimate", Some("PLEACH_HAS_TRAIN")),
    ("pleach_diora and pleach_diora_parser", "induce", Some("PLEACH_HAS_INDUCE")),
];

fn resolve_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(relative_path)
}

fn write_version_macros(header: &mut String) -> Result<()> {
    let manifest = fs::read_to_string(resolve_path("Cargo.toml"))?;
    let version = manifest.lines().find_map(|line| line.strip_prefix("version = "));
    let version = version.ok_or("Cargo.toml has no version")?.trim_matches('"');
    writeln!(
        header,
        "\n/* The release that this header belongs to. See also pleach_version(). */"
    )?;
    for (name, number) in ["MAJOR", "MINOR", "PATCH"].into_iter().zip(version.split(['.', '-'])) {
        writeln!(header, "#define PLEACH_VERSION_{name} {number}")?;
    }
    Ok(writeln!(header, "#define PLEACH_VERSION \"{version}\"")?)
}

fn generate_declarations(module: &str) -> Result<String> {
    let mut declarations = Vec::new();
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(resolve_path("tests/header/cbindgen.toml"))?)
        .with_src(resolve_path(&format!("src/ffi/{module}.rs")))
        .generate()?
        .write(&mut declarations);
    Ok(String::from_utf8(declarations)?)
}

fn generate_header() -> Result<String> {
    let mut header = include_str!("../preamble.h").to_owned();
    write_version_macros(&mut header)?;
    header.push_str("\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    for (title, module, feature_macro) in SECTIONS {
        writeln!(header, "\n/* {:=<94} */\n", format!("==== {title} "))?;
        let declarations = generate_declarations(module)?;
        match feature_macro {
            Some(name) => {
                writeln!(header, "#if defined({name})\n\n{}\n\n#endif", declarations.trim())?
            }
            None => writeln!(header, "{}", declarations.trim())?,
        }
    }
    Ok(header + "\n#ifdef __cplusplus\n}\n#endif\n\n#endif /* PLEACH_H */\n")
}

fn main() -> Result<()> {
    Ok(fs::write(resolve_path(HEADER_PATH), generate_header()?)?)
}

#[test]
fn committed_header_is_current() -> Result<()> {
    let committed = fs::read_to_string(resolve_path(HEADER_PATH))?;
    assert!(
        generate_header()?.lines().eq(committed.lines()),
        "{HEADER_PATH} is out of date; run: cargo run --manifest-path tests/header/Cargo.toml"
    );
    Ok(())
}
