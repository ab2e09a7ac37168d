//! A parser that keeps running, so that it can be measured between sentences. Needs Linux.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use crate::Result;
use crate::process::Run;

/// The unit of the times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

/// A child process that answers each line with a line.
pub struct Live {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Live {
    /// Also returns the seconds on the wall from the start to the tree of `first`.
    pub fn start(command: &mut Command, first: &[String]) -> Result<(Self, f64)> {
        let start = Instant::now();
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| format!("{command:?}: {error}"))?;
        let answers = BufReader::new(child.stdout.take().ok_or("no pipe")?);
        let mut live = Self { child, answers };
        live.exchange(first).map_err(|error| format!("{command:?}: {error}"))?;
        Ok((live, start.elapsed().as_secs_f64()))
    }

    /// Parses more sentences.
    pub fn parse(&mut self, sentences: &[String]) -> Result<Run> {
        let (cpu, start) = (self.cpu()?, Instant::now());
        let output = self.exchange(sentences)?;
        Ok(Run { output, wall: start.elapsed().as_secs_f64(), cpu: self.cpu()? - cpu })
    }

    fn exchange(&mut self, sentences: &[String]) -> Result<String> {
        let text: String = sentences.iter().flat_map(|line| [line, "\n"]).collect();
        let input = self.child.stdin.as_mut().ok_or("no pipe")?;
        std::thread::scope(|scope| {
            // If writing fails, so does reading.
            scope.spawn(|| drop(input.write_all(text.as_bytes())));
            let mut trees = String::new();
            for _ in sentences {
                if self.answers.read_line(&mut trees)? == 0 {
                    return Err("the parser stopped before its last tree".into());
                }
            }
            Ok(trees)
        })
    }

    fn about(&self, topic: &str) -> Result<String> {
        let path = format!("/proc/{}/{topic}", self.child.id());
        Ok(fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?)
    }

    /// The CPU seconds of all its threads so far.
    fn cpu(&self) -> Result<f64> {
        let stat = self.about("stat")?;
        // User and system time are the 12th and 13th fields after the program's name.
        let fields = stat.rsplit_once(')').ok_or("no CPU time")?.1.split_whitespace();
        let ticks = fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
        Ok(ticks / TICKS_PER_SECOND)
    }

    /// The most megabytes that have been resident so far.
    pub fn peak_memory(&self) -> Result<f64> {
        let status = self.about("status")?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no peak")?;
        Ok(peak.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        // Either fails only if the child has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
