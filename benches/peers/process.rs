//! Timing child processes.

use std::fs::{self, File};
use std::process::Command;
use std::time::Instant;

use crate::{Result, Session};

/// A finished command's output and times, in seconds.
pub struct Run {
    pub output: String,
    pub cpu: f64,
    pub wall: f64,
}

/// The CPU seconds that finished children have used.
#[cfg(unix)]
fn children_cpu() -> Result<f64> {
    let mut usage = std::mem::MaybeUninit::<libc::rusage>::uninit();
    // SAFETY: the pointer is valid for the one `rusage` that the call writes.
    if unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, usage.as_mut_ptr()) } != 0 {
        return Err(std::io::Error::last_os_error().into());
    }
    // SAFETY: the call succeeded, so it filled the struct.
    let usage = unsafe { usage.assume_init() };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(seconds(usage.ru_utime) + seconds(usage.ru_stime))
}

#[cfg(not(unix))]
fn children_cpu() -> Result<f64> {
    Err("measuring the CPU time of other programs needs Unix".into())
}

/// Runs a command to its end, with `lines` as its standard input. Both streams are files.
pub fn run(session: &Session, command: &mut Command, lines: &[String]) -> Result<Run> {
    let (input, output) = (session.path("input"), session.path("output"));
    fs::write(&input, lines.iter().flat_map(|line| [line, "\n"]).collect::<String>())?;
    command.stdin(File::open(&input)?).stdout(File::create(&output)?);

    let (cpu, start) = (children_cpu()?, Instant::now());
    let finished = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    let (wall, cpu) = (start.elapsed().as_secs_f64(), children_cpu()? - cpu);
    if !finished.status.success() {
        let complaint = String::from_utf8_lossy(&finished.stderr);
        return Err(format!("{command:?}: {}\n{complaint}", finished.status).into());
    }
    Ok(Run { output: fs::read_to_string(output)?, cpu, wall })
}

/// Runs a parser `runs` times, and returns its median times without start-up.
pub fn parse(
    session: &Session,
    command: &mut Command,
    sentences: &[String],
    runs: usize,
) -> Result<Run> {
    let (mut output, mut cpu, mut wall) = (String::new(), Vec::new(), Vec::new());
    for _ in 0..runs {
        let (idle, busy) = (run(session, command, &[])?, run(session, command, sentences)?);
        cpu.push(busy.cpu - idle.cpu);
        wall.push(busy.wall - idle.wall);
        output = busy.output;
    }
    let answers = output.lines().count();
    if answers != sentences.len() {
        return Err(
            format!("{command:?}: {answers} lines for {} sentences", sentences.len()).into()
        );
    }
    Ok(Run { output, cpu: median(cpu), wall: median(wall) })
}

pub fn median(mut values: Vec<f64>) -> f64 {
    percentile(&mut values, 50)
}

/// The value that `percent` in a hundred of the values lie below.
pub fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}
