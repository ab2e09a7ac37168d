//! Parses a sentence with the bundled grammar, and prints its tree and its noun phrases.
//!
//! ```text
//! cargo run --release --example phrases -- "The owl caught a mouse."
//! ```

use pleach::{Format, Grammar, Options, Parser};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = std::env::args().nth(1).unwrap_or_else(|| "The owl caught a mouse.".into());
    let mut parser = Parser::new(&Grammar::english()?, &Options::default())?;
    let parse = parser.parse_text(&text)?;

    let mut brackets = String::new();
    parse.write(Format::Penn, &mut brackets)?;
    println!("{brackets}");
    let tree = parse.tree();
    for node in tree.nodes().iter().filter(|node| tree.label(node) == "NP") {
        println!("  bytes {}..{}: {}", node.byte_start, node.byte_end, tree.text(node));
    }
    Ok(())
}
