//! How often labelled phrases are right, by their posterior.
//!
//! `cargo bench --bench calibration -- DEV.mrg [--grammar FILE] [--plot FILE.svg]`

use std::collections::HashSet;
use std::fmt::Write;
use std::path::PathBuf;

use clap::Parser as _;
use pleach::tree::{NO_NODE, ReadOptions, read_treebanks};
use pleach::{Grammar, Input, Options, Parse, Parser, Result};

const BINS: usize = 10;
/// The many phrases below this would hide the rest in the mean error.
const LEAST: f32 = 0.01;

#[derive(clap::Parser)]
struct Args {
    /// Gold trees
    gold: Option<PathBuf>,
    /// [default: the bundled grammar]
    #[arg(long)]
    grammar: Option<PathBuf>,
    /// Write the reliability plot here
    #[arg(long)]
    plot: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Default)]
struct Bin {
    phrases: f64,
    posteriors: f64,
    right: f64,
}

impl Bin {
    /// The mean posterior, and the share that is right.
    fn point(&self) -> (f64, f64) {
        (self.posteriors / self.phrases, self.right / self.phrases)
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let Some(gold) = args.gold else {
        println!("calibration: give a file of gold trees");
        return Ok(());
    };
    let grammar = args.grammar.map_or_else(Grammar::english, Grammar::open)?;
    let trees = read_treebanks([gold], ReadOptions::default(), |warning| eprintln!("{warning}"))?;
    let is_tag = |node: &&pleach::tree::Node| node.first_child == NO_NODE;
    let tags = trees
        .iter()
        .flat_map(|tree| tree.nodes().iter().filter(is_tag).map(|node| tree.label(node)));
    let skipped: HashSet<&str> = tags.chain(["ROOT"]).collect();

    let mut options = Options::default();
    options.posteriors = true;
    let (mut parser, mut parse) = (Parser::new(&grammar, &options)?, Parse::default());
    let mut bins = [Bin::default(); BINS];
    for tree in &trees {
        parser
            .parse(&Input { sentence: tree.sentence().clone(), ..Input::default() }, &mut parse)?;
        let nodes =
            tree.nodes().iter().map(|node| (node.token_start, node.token_end, tree.label(node)));
        let nodes: HashSet<_> = nodes.collect();
        for span in parse.spans().iter().filter(|span| span.posterior >= LEAST) {
            let label = grammar.labels().name(span.label);
            if !skipped.contains(label) {
                let bin = &mut bins[((span.posterior * BINS as f32) as usize).min(BINS - 1)];
                bin.phrases += 1.0;
                bin.posteriors += f64::from(span.posterior);
                bin.right += f64::from(nodes.contains(&(span.start, span.end, label)));
            }
        }
    }

    let bins: Vec<Bin> = bins.into_iter().filter(|bin| bin.phrases > 0.0).collect();
    println!("| mean posterior | right | phrases |\n|---|---|---|");
    for bin in &bins {
        println!("| {:.3} | {:.3} | {} |", bin.point().0, bin.point().1, bin.phrases);
    }
    let error: f64 = bins.iter().map(|bin| (bin.posteriors - bin.right).abs()).sum();
    println!(
        "\nexpected calibration error: {:.3}",
        error / bins.iter().map(|bin| bin.phrases).sum::<f64>()
    );
    args.plot.map_or(Ok(()), |path| {
        Ok(std::fs::write(path, plot(&bins).expect("a String takes any text"))?)
    })
}

fn plot(bins: &[Bin]) -> Result<String, std::fmt::Error> {
    let (x, y) = (|value: f64| 60.0 + 320.0 * value, |value: f64| 340.0 - 320.0 * value);
    let mut svg = String::from(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="400" height="390" font-family="sans-serif" font-size="12" fill="#333">
<rect width="400" height="390" fill="#fff"/>
<text x="220" y="378" text-anchor="middle">posterior</text>
<text transform="translate(18 180) rotate(-90)" text-anchor="middle">share of phrases that are right</text>
<path d="M60 340L380 20" stroke="#888" stroke-dasharray="4 4"/>
"##,
    );
    for tick in (0..=5).map(|step| f64::from(step) / 5.0) {
        let (x, y) = (x(tick), y(tick));
        writeln!(svg, r##"<path d="M{x:.0} 20V340M60 {y:.0}H380" stroke="#e4e4e4"/>"##)?;
        writeln!(svg, r#"<text x="{x:.0}" y="357" text-anchor="middle">{tick:.1}</text>"#)?;
        writeln!(svg, r#"<text x="52" y="{:.0}" text-anchor="end">{tick:.1}</text>"#, y + 4.0)?;
    }
    let points = || bins.iter().map(Bin::point).map(|(posterior, right)| (x(posterior), y(right)));
    let line: String = points().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
    writeln!(
        svg,
        r##"<polyline points="{line}" fill="none" stroke="#1f6f43" stroke-width="2"/>"##
    )?;
    for (x, y) in points() {
        writeln!(svg, r##"<circle cx="{x:.1}" cy="{y:.1}" r="4" fill="#1f6f43"/>"##)?;
    }
    Ok(svg + "</svg>\n")
}
