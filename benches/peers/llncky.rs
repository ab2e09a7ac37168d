//! Mark Johnson's exhaustive CKY parser, against exact and pruned parsing with Markov grammars.

use std::path::Path;
use std::process::Command;

use pleach::Backend;

use crate::ours::{self, DevSet, MAX_LENGTH, Setting, Speed};
use crate::{Result, Session, process};

const TOLERANCE: f64 = 1e-3;

/// The CRAFT dev sentences in the words of one fixed grammar, and their best log probabilities.
struct Oracle {
    sentences: Vec<String>,
    best: Vec<f64>,
}

pub fn compare(session: &Session, program: &Path) -> Result<()> {
    let best = session.shared_lines("peers/oracle/best-log-probabilities.txt")?;
    let oracle = Oracle {
        sentences: session.shared_lines("peers/oracle/sentences.txt")?,
        best: best.iter().map(|line| line.trim().parse()).collect::<Result<_, _>>()?,
    };
    let peer = peer_speed(session, program, &oracle)?;
    compare_exact(session, &oracle, peer)?;
    compare_pruned(session, &oracle, peer)
}

/// The largest difference from the known log probabilities, if that is within the tolerance.
fn check(parser: &str, found: &[f64], known: &[f64]) -> Result<f64> {
    if found.len() != known.len() {
        return Err(format!("{parser} gave {} answers, not {}", found.len(), known.len()).into());
    }
    found.iter().zip(known).enumerate().try_fold(0.0, |worst: f64, (index, (found, known))| {
        match (found - known).abs() {
            error if error <= TOLERANCE => Ok(worst.max(error)),
            _ => Err(format!("{parser}, sentence {}: {found}, not {known}", index + 1).into()),
        }
    })
}

fn peer_speed(session: &Session, program: &Path, oracle: &Oracle) -> Result<f64> {
    let sentences = session.sample(&oracle.sentences);
    eprintln!("Running llncky on {} sentences", sentences.len());
    let mut command = Command::new(program);
    command.arg("-").arg(session.shared.join("peers/oracle/v2h2.llncky"));
    let run = process::parse(session, &mut command, &sentences, 1)?;
    // Each line is a log probability, a tab and a tree.
    let scores = run.output.lines().map(|line| line.split('\t').next().unwrap_or(line).parse());
    check("llncky", &scores.collect::<Result<Vec<_>, _>>()?, &session.sample(&oracle.best))?;

    let speed = sentences.len() as f64 / run.cpu;
    let (sample, all) = (sentences.len(), oracle.sentences.len());
    println!("\nllncky: {speed:.1} sentences/s on a sample of {sample} of the {all} sentences");
    Ok(speed)
}

fn print_heading(more_columns: &[&str]) {
    let columns = ["back end", "sentences/s", "on the sample", "times llncky"];
    crate::print_heading(&[&columns, more_columns].concat());
}

fn speed_cells(backend: Backend, speed: &Speed, peer: f64) -> String {
    let Speed { on_all, on_sample, .. } = speed;
    format!("| {} | {on_all:.0} | {on_sample:.0} | {:.0} |", backend.name(), on_sample / peer)
}

fn compare_exact(session: &Session, oracle: &Oracle, peer: f64) -> Result<()> {
    let grammar = ours::compile(session, "peers/oracle/v2h2.pcfg")?;
    println!("\nExact parsing with llncky's grammar");
    print_heading(&["largest error in a log probability"]);
    for backend in ours::backends() {
        let setting = Setting { grammar: Some(&grammar), backend, flags: &["--exact"] };
        let found = setting.log_probabilities(session, &oracle.sentences)?;
        let error = check(backend.name(), &found, &oracle.best)?;
        let speed = setting.speed(session, &oracle.sentences)?;
        println!("{} {error:.1e} |", speed_cells(backend, &speed, peer));
    }
    Ok(())
}

fn compare_pruned(session: &Session, oracle: &Oracle, peer: f64) -> Result<()> {
    let dev = DevSet::read(session, "craft")?.with_lengths(..=MAX_LENGTH);
    let length = |sentence: &String| sentence.split_whitespace().count();
    if !dev.sentences.iter().map(length).eq(oracle.sentences.iter().map(length)) {
        return Err("CRAFT's dev sentences are not those that llncky parsed".into());
    }
    let (grammar, training) = ours::train(session, "craft", "markov")?;
    let pruned = Setting { grammar: Some(&grammar), backend: Backend::detect()?, flags: &[] };
    let exact_trees = Setting { flags: &["--exact"], ..pruned }.trees(session, &dev.sentences)?;
    let exact_f1 = dev.f1(session, &exact_trees)?;

    println!("\nPruned parsing with a Markov grammar of CRAFT");
    println!("(trained in {:.2} CPU seconds; {exact_f1:.2} F1 with --exact)", training.cpu);
    print_heading(&["F1", "against --exact"]);
    for backend in ours::backends() {
        let speed = Setting { backend, ..pruned }.speed(session, &dev.sentences)?;
        let f1 = dev.f1(session, &speed.trees)?;
        println!("{} {f1:.2} | {:+.2} |", speed_cells(backend, &speed, peer), f1 - exact_f1);
    }
    let gain = pruned.two_thread_gain(session, &dev.sentences)?;
    println!("\nTwo threads are {gain:.2} times as fast as one.");
    Ok(())
}
