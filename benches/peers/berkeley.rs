//! The Berkeley Parser, against latent grammars: accuracy, speed, latency, start-up and memory.

use std::path::{Path, PathBuf};
use std::process::Command;

use pleach::{Backend, Options};

use crate::live::Live;
use crate::ours::{self, DevSet, MAX_LENGTH, Setting};
use crate::plot::{Point, Points};
use crate::process::{median, percentile};
use crate::{Result, Session, latency, print_heading};

/// The length of the sentences that are parsed one at a time.
const SINGLE_LENGTH: usize = 20;
/// The sentences of the usual lengths that Java gets, untimed, to compile the parser's hot code.
const WARM_UP: usize = 100;
/// How often Pleach is started.
const STARTS: usize = 11;

/// A treebank that both parsers have a grammar of.
#[derive(Clone, Copy, PartialEq)]
pub struct Corpus {
    name: &'static str,
    /// Berkeley's F1 on all dev sentences of up to 40 words, from a run with `--every 1`.
    recorded_f1: f64,
}

impl Corpus {
    pub const CRAFT: Self = Self { name: "craft", recorded_f1: 84.42 };
    pub const MASC: Self = Self { name: "masc", recorded_f1: 83.77 };
}

/// Dev sentences, the sample of them that Berkeley parsed, and its F1 and speed on that.
struct Trial {
    whole: DevSet,
    sample: DevSet,
    peer: Point,
}

/// All that is measured of Berkeley on a corpus.
struct Peer {
    short: Trial,
    all_lengths: Trial,
    /// The sentences of [`SINGLE_LENGTH`] words, and its mean CPU seconds for one.
    singles: DevSet,
    single_time: f64,
    first_tree: f64,
    /// After the short sentences, and after the long ones too.
    peak_memory: [f64; 2],
}

/// The words as the treebank spells them, such as `-LRB-`, which is how Berkeley knows them.
fn leaves(set: &DevSet) -> Vec<String> {
    let of_tree = |tree: &String| {
        let words = tree.split(' ').filter(|piece| piece.ends_with(')'));
        words.map(|word| word.trim_end_matches(')')).collect::<Vec<_>>().join(" ")
    };
    set.gold.iter().map(of_tree).collect()
}

fn run_peer(session: &Session, jar: &Path, corpus: Corpus) -> Result<Peer> {
    let all = DevSet::read(session, corpus.name)?;
    let (short, singles) =
        (all.with_lengths(..=MAX_LENGTH), all.with_lengths(SINGLE_LENGTH..=SINGLE_LENGTH));
    let (sample, long) =
        (short.sample(session), all.with_lengths(MAX_LENGTH + 1..).sample(session));
    let both = DevSet {
        sentences: [&sample.sentences[..], &long.sentences].concat(),
        gold: [&sample.gold[..], &long.gold].concat(),
    };
    eprintln!("Running Berkeley on {} sentences of {}", both.gold.len(), corpus.name);

    let mut command = Command::new("java");
    command.args(["-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-jar"]).arg(jar);
    // It skips a sentence past its limit, and then holds back its answer.
    command.args(["-maxLength", "1000", "-gr"]);
    command.arg(session.shared.join(format!("peers/berkeley-{}.gr", corpus.name)));
    let (mut live, first_tree) = Live::start(&mut command, &leaves(&singles)[..1])?;
    let warm_up = leaves(&short).into_iter().skip(1).step_by(short.gold.len().div_ceil(WARM_UP));
    live.parse(&warm_up.collect::<Vec<_>>())?;
    let single_time = live.parse(&leaves(&singles))?.cpu / singles.gold.len() as f64;
    let (on_short, short_peak) = (live.parse(&leaves(&sample))?, live.peak_memory()?);
    let (on_long, long_peak) = (live.parse(&leaves(&long))?, live.peak_memory()?);

    let trial = |whole, sample: DevSet, trees: &str, cpu: f64| -> Result<Trial> {
        let peer = Point { f1: sample.f1(session, trees)?, speed: sample.gold.len() as f64 / cpu };
        Ok(Trial { whole, sample, peer })
    };
    let both_trees = on_short.output.clone() + &on_long.output;
    Ok(Peer {
        short: trial(short, sample, &on_short.output, on_short.cpu)?,
        all_lengths: trial(all, both, &both_trees, on_short.cpu + on_long.cpu)?,
        singles,
        single_time,
        first_tree,
        peak_memory: [short_peak, long_peak],
    })
}

impl Trial {
    /// Starts a table with Berkeley's row.
    fn print_peer(&self, title: &str) {
        let (all, sample) = (self.whole.gold.len(), self.sample.gold.len());
        println!("\n{title}: {all} sentences, and a sample of {sample}");
        print_heading(&[
            "parser",
            "F1",
            "sentences/s",
            "F1 on the sample",
            "sentences/s on the sample",
            "times Berkeley",
        ]);
        println!("| Berkeley | | | {:.2} | {:.1} | 1 |", self.peer.f1, self.peer.speed);
    }

    /// Prints a row for Pleach, and returns its F1 on the whole with its speed on the sample.
    fn print_ours(&self, session: &Session, name: &str, setting: Setting) -> Result<Point> {
        let Self { whole, sample, peer } = self;
        let timed = setting.speed_with_sample(session, &whole.sentences, &sample.sentences)?;
        let f1 = whole.f1(session, &timed.trees)?;
        let sample_f1 = sample.f1(session, &timed.sample_trees)?;
        let (on_all, speed, ratio) = (timed.on_all, timed.on_sample, timed.on_sample / peer.speed);
        println!("| {name} | {f1:.2} | {on_all:.0} | {sample_f1:.2} | {speed:.0} | {ratio:.0} |");
        Ok(Point { f1, speed })
    }
}

/// Prints a corpus's tables. Without a grammar it trains one.
pub fn compare(
    session: &Session,
    jar: &Path,
    corpus: Corpus,
    grammar: Option<PathBuf>,
) -> Result<Points> {
    println!("\n## {}", corpus.name.to_uppercase());
    let grammar = match grammar {
        Some(grammar) => grammar,
        None => {
            eprintln!("Training on {}", corpus.name);
            let (grammar, training) = ours::train(session, corpus.name, "latent")?;
            println!("\nTraining took {:.0} CPU seconds.", training.cpu);
            grammar
        }
    };
    // A wrong path is reported before the peer's long run.
    pleach::Grammar::open(&grammar)?;
    let usual = Setting { grammar: Some(&grammar), backend: Backend::detect()?, flags: &[] };
    let bundled = (corpus == Corpus::MASC).then_some(Setting { grammar: None, ..usual });
    let peer = run_peer(session, jar, corpus)?;

    peer.short.print_peer(&format!("Up to {MAX_LENGTH} words"));
    let mut speeds = Vec::new();
    for speed in 1..=Options::FASTEST {
        let default = if speed == Options::default().speed { " (default)" } else { "" };
        let name = format!("Pleach, speed {speed}{default}, {}", usual.backend.name());
        let setting = Setting { flags: &["--speed", &speed.to_string()], ..usual };
        speeds.push(peer.short.print_ours(session, &name, setting)?);
    }
    for backend in ours::backends().filter(|&backend| backend != usual.backend) {
        let name = format!("Pleach, {}", backend.name());
        peer.short.print_ours(session, &name, Setting { backend, ..usual })?;
    }
    if let Some(bundled) = bundled {
        peer.short.print_ours(session, "Pleach, bundled grammar", bundled)?;
    }

    peer.all_lengths.print_peer("All lengths");
    peer.all_lengths.print_ours(session, "Pleach", usual)?;
    if let Some(bundled) = bundled {
        peer.all_lengths.print_ours(session, "Pleach, bundled grammar", bundled)?;
    }

    print_heading(&["", "Pleach", "Berkeley", "Berkeley's over Pleach's"]);
    compare_latency(session, &peer, usual, &grammar)?;
    compare_footprint(&peer, usual)?;
    let gain = usual.two_thread_gain(session, &peer.short.whole.sentences)?;
    println!("\nTwo threads are {gain:.2} times as fast as one.");

    // A sample's F1 cannot stand beside that of the whole.
    let is_f1_recorded = session.every > 1;
    let f1 = if is_f1_recorded { corpus.recorded_f1 } else { peer.short.peer.f1 };
    Ok(Points { speeds, berkeley: Point { f1, ..peer.short.peer }, is_f1_recorded })
}

fn print_costs(what: &str, ours: f64, theirs: f64, decimals: usize) {
    println!("| {what} | {ours:.decimals$} | {theirs:.decimals$} | {:.1} |", theirs / ours);
}

fn compare_latency(session: &Session, peer: &Peer, usual: Setting, grammar: &Path) -> Result<()> {
    let sentences = &peer.singles.sentences;
    let mut times = latency::times(grammar, sentences, &usual.trees(session, sentences)?)?;
    let [median, worst] = [50, 99].map(|percent| 1e3 * percentile(&mut times, percent));
    let (mean, same) = (1e3 / peer.short.peer.speed, 1e3 * peer.single_time);
    let what = format!("one {SINGLE_LENGTH}-word sentence through C, ms: median");
    print_costs(&format!("{what}, against Berkeley's mean on the sample"), median, mean, 3);
    print_costs("the same, 99th percentile", worst, mean, 3);
    print_costs("the median, against Berkeley's mean on the same sentences", median, same, 3);
    Ok(())
}

fn compare_footprint(peer: &Peer, usual: Setting) -> Result<()> {
    let start = || Live::start(&mut usual.command(1), &peer.singles.sentences[..1]);
    let starts = (0..STARTS).map(|_| Ok(start()?.1)).collect::<Result<_>>()?;
    print_costs("process start to first tree, ms", 1e3 * median(starts), 1e3 * peer.first_tree, 1);
    let trials = [
        (format!("up to {MAX_LENGTH} words"), &peer.short),
        ("all lengths".into(), &peer.all_lengths),
    ];
    for ((lengths, trial), theirs) in trials.into_iter().zip(peer.peak_memory) {
        let (live, _) = Live::start(&mut usual.command(1), &trial.whole.sentences)?;
        let what = format!("peak memory, MB, {lengths} (Berkeley: on the sample)");
        print_costs(&what, live.peak_memory()?, theirs, 1);
    }
    Ok(())
}
