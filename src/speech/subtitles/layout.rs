//! Chooses the cues and their lines, by dynamic programming over break costs and timing costs.

use std::ops::Range;

use super::CueLimits;
use super::segments::{Boundary, Segment};
use super::timing::{Milliseconds, TimingRules};
use crate::Result;
use crate::memory::{Grow, try_collect};

/// The cost of a line in addition to its break, in constituents. More gives fewer, fuller lines.
const LINE_COST: f32 = 2.0;
/// The cost of a cue in addition to its lines, and the extra weight of its last break.
const CUE_COST: f32 = 0.5;
const CUE_BREAK_WEIGHT: f32 = 0.25;
/// The cost of starting a sentence within a line, and within a cue.
const SENTENCE_IN_LINE_COST: f32 = 0.75;
const SENTENCE_IN_CUE_COST: f32 = 0.5;
/// The cost of two speakers in one cue, and of two that share a cue in the input file.
const DIALOGUE_COST: f32 = 6.0;
const INPUT_DIALOGUE_COST: f32 = -3.0;
/// The costs of a cue that, after its extension, is below the minimum duration or above the reading
/// speed, and of each second that it lacks.
const SHORT_CUE_COST: f32 = 10.0;
const FAST_CUE_COST: f32 = 2.0;
const MISSING_SECOND_COST: f32 = 6.0;

/// The lines of one cue.
pub(super) struct CueLayout {
    /// Ranges of segments.
    pub lines: Vec<Range<usize>>,
    /// Whether it has two speakers, whom the text does not mark.
    pub needs_hyphens: bool,
}

/// The minimum cost of a line that ends after some segment, and the line's first segment in its cue.
#[derive(Clone, Copy)]
struct LineEntry {
    cost: f32,
    start: usize,
}

const UNREACHABLE: LineEntry = LineEntry { cost: f32::INFINITY, start: 0 };

/// The best cues up to a fencepost.
#[derive(Clone, Copy)]
struct CueEntry {
    cost: f64,
    /// The first segment of the last cue, and the time at which that cue ends.
    first: usize,
    end_time: Option<Milliseconds>,
}

/// Returns the columns that `segment` adds to a line.
fn get_advance(segment: &Segment, is_first: bool) -> usize {
    segment.columns + usize::from(segment.follows_space && !is_first)
}

/// Whether a cue that starts with `first`, and whose second line starts with `second`, needs hyphens.
fn needs_hyphens(first: &Segment, second: &Segment) -> bool {
    matches!(second.boundary, Boundary::Turn | Boundary::TurnInInputCue)
        && !first.has_speaker_marker
        && !second.has_speaker_marker
}

/// Finds the best lines of the cues that start with one segment.
struct LineBreaker {
    limits: CueLimits,
    max_duration: Milliseconds,
    /// Indexed by the number of earlier lines, and then by the cue's segment count.
    table: Vec<Vec<LineEntry>>,
}

impl LineBreaker {
    /// Fills the table for the cues that are prefixes of `segments`.
    fn fill_table(&mut self, segments: &[Segment]) -> Result<()> {
        let CueLimits { width, lines, .. } = self.limits;
        let mut total_columns = segments[0].columns.min(width);
        let mut speech_end = segments[0].times.end;
        let fits = |segment: &&Segment| {
            total_columns += segment.columns.min(width);
            speech_end = speech_end.max(segment.times.end);
            total_columns <= lines * width
                && speech_end - segments[0].times.start <= self.max_duration
                && segment.boundary != Boundary::Silence
        };
        let segments = &segments[..1 + segments[1..].iter().take_while(fits).count()];
        for entries in &mut self.table {
            entries.try_fill(segments.len() + 1, UNREACHABLE)?;
        }
        let find_boundary = |after: usize| {
            (after + 1..segments.len())
                .find(|&index| segments[index].boundary != Boundary::None)
                .unwrap_or(segments.len())
        };
        let boundary = find_boundary(0);
        self.add_lines(&segments[..boundary], 0, 0, LINE_COST, width);
        for line in 1..lines {
            for start in 1..boundary {
                let cost = self.table[line - 1][start].cost
                    + LINE_COST
                    + SENTENCE_IN_CUE_COST * f32::from(segments[start - 1].ends_sentence);
                self.add_lines(&segments[..boundary], line, start, cost, width);
            }
        }

        // A cue that spans a boundary has one line on each side of it.
        if let Some(second) = segments.get(boundary).filter(|_| lines > 1) {
            let width = width - usize::from(needs_hyphens(&segments[0], second));
            let advances = (0..boundary).map(|index| get_advance(&segments[index], index == 0));
            if advances.sum::<usize>().max(second.columns) <= width {
                let dialogue_cost = match second.boundary {
                    Boundary::TurnInInputCue => INPUT_DIALOGUE_COST,
                    _ => DIALOGUE_COST,
                };
                // The break is unavoidable, so it costs as much here as at the end of a cue.
                let break_cost = CUE_BREAK_WEIGHT * segments[boundary - 1].break_cost;
                let cost = self.table[0][boundary].cost + LINE_COST + dialogue_cost + break_cost;
                self.add_lines(&segments[..find_boundary(boundary)], 1, boundary, cost, width);
            }
        }
        Ok(())
    }

    /// Updates row `line` with each line that starts at `start`. `cost` is that of the earlier lines.
    fn add_lines(
        &mut self,
        segments: &[Segment],
        line: usize,
        start: usize,
        mut cost: f32,
        width: usize,
    ) {
        let mut columns = 0;
        for (index, segment) in segments.iter().enumerate().skip(start) {
            columns += get_advance(segment, index == start);
            if index > start && columns > width || cost.is_infinite() {
                break;
            }
            // Among equal costs, this prefers lines of equal length.
            let imbalance = 0.1 * ((columns.min(width) + 1) as f32 / width as f32).powi(2);
            let total = cost + segment.break_cost + imbalance;
            let entry = &mut self.table[line][index + 1];
            if total < entry.cost {
                *entry = LineEntry { cost: total, start };
            }
            cost += SENTENCE_IN_LINE_COST * f32::from(segment.ends_sentence);
        }
    }

    /// Returns the index of the last line and the cost of the best cue of `segment_count` segments.
    fn find_best_cue(&self, segment_count: usize) -> (usize, f32) {
        let costs = self.table.iter().map(|entries| entries[segment_count].cost).enumerate();
        costs.fold((0, f32::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
    }

    /// Returns the line ranges of the best cue of `segment_count` segments, from the last to the first.
    fn iterate_lines(&self, segment_count: usize) -> impl Iterator<Item = Range<usize>> {
        let rows = self.table[..=self.find_best_cue(segment_count).0].iter().rev();
        rows.scan(segment_count, |end, entries| {
            let start = entries[*end].start;
            Some(start..std::mem::replace(end, start))
        })
    }
}

/// Returns the cost of showing a cue for `duration` when it needs `required_duration`.
fn compute_timing_cost(
    rules: &TimingRules,
    duration: Milliseconds,
    required_duration: Milliseconds,
) -> f32 {
    let violation_cost = match duration {
        _ if duration >= required_duration => return 0.0,
        _ if duration >= rules.min_duration => FAST_CUE_COST,
        _ => SHORT_CUE_COST,
    };
    violation_cost + MISSING_SECOND_COST * (required_duration - duration) as f32 / 1e3
}

/// Returns the cues of minimum total cost. A cue pays for its timing only what extension into the
/// adjacent silence cannot repair.
pub(super) fn find_best_layout(segments: &[Segment], limits: CueLimits) -> Result<Vec<CueLayout>> {
    let rules = TimingRules::new(limits);
    let table = try_collect((0..limits.lines).map(|_| Ok(Vec::new())))?;
    let mut breaker = LineBreaker { limits, max_duration: rules.max_duration, table };
    let mut entries = Vec::new();
    entries
        .try_fill(segments.len() + 1, CueEntry { cost: f64::INFINITY, first: 0, end_time: None })?;
    entries[0].cost = 0.0;
    for first in 0..segments.len() {
        let (previous, rest) = (entries[first], &segments[first..]);
        breaker.fill_table(rest)?;
        let (mut speech, mut one_line_columns) = (rest[0].times.clone(), 0);
        for count in 1..breaker.table[0].len() {
            let last = &rest[count - 1];
            speech.end = speech.end.max(last.times.end);
            one_line_columns += get_advance(last, count == 1);
            let cost =
                breaker.find_best_cue(count).1 + CUE_COST + CUE_BREAK_WEIGHT * last.break_cost;
            if previous.cost + f64::from(cost) >= entries[first + count].cost {
                continue;
            }
            let later_lines = breaker.iterate_lines(count).filter(|line| line.start > 0);
            let columns = later_lines.fold(one_line_columns, |columns, line| {
                columns + 2 * usize::from(needs_hyphens(&rest[0], &rest[line.start]))
                    - usize::from(rest[line.start].follows_space)
            });
            let required_duration = rules.compute_required_duration(columns);
            let next_start = rest.get(count).map(|next| next.times.start);
            let times = rules.schedule_cue(
                speech.clone(),
                required_duration,
                previous.end_time,
                next_start,
            );
            let timing_cost =
                compute_timing_cost(&rules, times.end - times.start, required_duration);
            let total = previous.cost + f64::from(cost + timing_cost);
            if total < entries[first + count].cost {
                entries[first + count] = CueEntry { cost: total, first, end_time: Some(times.end) };
            }
        }
    }

    let (mut cues, mut end) = (Vec::new(), segments.len());
    while end > 0 {
        let first = entries[end].first;
        breaker.fill_table(&segments[first..end])?;
        let lines = breaker.iterate_lines(end - first);
        let mut lines = try_collect(lines.map(|line| Ok(first + line.start..first + line.end)))?;
        lines.reverse();
        let needs_hyphens =
            lines.get(1).is_some_and(|line| needs_hyphens(&segments[first], &segments[line.start]));
        cues.try_push(CueLayout { lines, needs_hyphens })?;
        end = first;
    }
    cues.reverse();
    Ok(cues)
}
