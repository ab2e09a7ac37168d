//! F1 against speed on CRAFT, as SVG.

use std::fmt::{Error, Write};

use pleach::Options;

/// A parser's F1 and its sentences per CPU second.
#[derive(Clone, Copy)]
pub struct Point {
    pub f1: f64,
    pub speed: f64,
}

/// What a run measured.
pub struct Points {
    /// Pleach at each speed, from 1.
    pub speeds: Vec<Point>,
    pub berkeley: Point,
    /// Whether Berkeley's F1 is that of an earlier run.
    pub is_f1_recorded: bool,
}

/// Peers that the benchmark does not run here, from earlier runs with grammars of the same corpus.
const RECORDED: [(&str, Point); 4] = [
    ("BUBS", Point { f1: 82.6, speed: 180.0 }),
    ("Stanford shift-reduce", Point { f1: 79.4, speed: 197.0 }),
    ("Stanford PCFG", Point { f1: 80.0, speed: 16.0 }),
    ("llncky", Point { f1: 76.3, speed: 12.0 }),
];

const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 400.0;
/// The edges of the plotting area.
const LEFT: f64 = 52.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 58.0;
const BOTTOM: f64 = HEIGHT - 72.0;

const OURS: &str = "#1a7f4b";
const INK: &str = "#24292f";
const FAINT: &str = "#6e7781";
const GRID: &str = "#e4e7eb";

/// A picture, and the ranges of its axes: the logarithm of the speed, and F1.
struct Canvas {
    svg: String,
    decades: [f64; 2],
    scores: [f64; 2],
}

impl Canvas {
    fn place(&self, point: Point) -> (f64, f64) {
        let share = |value: f64, [low, high]: [f64; 2]| (value - low) / (high - low);
        let x = LEFT + (RIGHT - LEFT) * share(point.speed.log10(), self.decades);
        (x, BOTTOM - (BOTTOM - TOP) * share(point.f1, self.scores))
    }

    fn text(
        &mut self,
        (x, y): (f64, f64),
        colour: &str,
        more: &str,
        text: &str,
    ) -> Result<(), Error> {
        writeln!(self.svg, r#"<text x="{x:.1}" y="{y:.1}" fill="{colour}" {more}>{text}</text>"#)
    }

    fn line(
        &mut self,
        (x1, y1): (f64, f64),
        (x2, y2): (f64, f64),
        colour: &str,
        width: f64,
    ) -> Result<(), Error> {
        let ends = format!("M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}");
        writeln!(self.svg, r#"<path d="{ends}" stroke="{colour}" stroke-width="{width}"/>"#)
    }

    fn dot(&mut self, (x, y): (f64, f64), stroke: &str, fill: &str) -> Result<(), Error> {
        let paint = format!(r#"stroke="{stroke}" stroke-width="1.5" fill="{fill}""#);
        writeln!(self.svg, r#"<circle cx="{x:.1}" cy="{y:.1}" r="4" {paint}/>"#)
    }

    fn axes(&mut self) -> Result<(), Error> {
        let ([slowest, fastest], [worst, best]) = (self.decades, self.scores);
        for f1 in (worst as i32..=best as i32).step_by(2) {
            let (_, y) = self.place(Point { f1: f1.into(), speed: 1.0 });
            self.line((LEFT, y), (RIGHT, y), GRID, 1.0)?;
            self.text((LEFT - 8.0, y + 4.0), FAINT, END, &f1.to_string())?;
        }
        for decade in slowest.ceil() as i32..=fastest.floor() as i32 {
            let speed = 10_f64.powi(decade);
            let (x, _) = self.place(Point { f1: worst, speed });
            self.line((x, TOP), (x, BOTTOM), GRID, 1.0)?;
            self.text((x, BOTTOM + 17.0), FAINT, MIDDLE, &speed.to_string())?;
        }
        self.line((LEFT, BOTTOM), (RIGHT, BOTTOM), FAINT, 1.0)?;
        let name = "sentences per CPU second (logarithmic)";
        self.text(((LEFT + RIGHT) / 2.0, BOTTOM + 36.0), INK, MIDDLE, name)?;
        self.text((LEFT - 8.0, TOP - 14.0), INK, END, "F1")
    }

    fn peer(&mut self, name: &str, point: Point, colour: &str, fill: &str) -> Result<(), Error> {
        let (x, y) = self.place(point);
        self.dot((x, y), colour, fill)?;
        self.text((x + 9.0, y + 4.0), colour, "", name)
    }

    fn curve(&mut self, speeds: &[Point]) -> Result<(), Error> {
        let places: Vec<_> = speeds.iter().map(|&point| self.place(point)).collect();
        places.windows(2).try_for_each(|pair| self.line(pair[0], pair[1], OURS, 2.0))?;
        let mut numbered = (0.0, 0.0);
        for (speed, &(x, y)) in (1..).zip(&places) {
            self.dot((x, y), "white", OURS)?;
            // A number that would run into the one before it is left out.
            if (x - numbered.0).abs() >= 7.0 || (y - numbered.1).abs() >= 10.0 {
                self.text((x + 3.0, y - 6.0), OURS, SMALL, &format!("{speed}"))?;
                numbered = (x, y);
            }
        }
        let (x, y) = places[0];
        self.text((x - 12.0, y + 4.0), OURS, &format!(r#"{END} font-weight="bold""#), "Pleach")?;
        let note =
            format!("speeds 1 to {}; {} is the default", speeds.len(), Options::default().speed);
        self.text((x - 12.0, y + 19.0), OURS, &format!("{END} {SMALL}"), &note)
    }
}

const END: &str = r#"text-anchor="end""#;
const MIDDLE: &str = r#"text-anchor="middle""#;
const SMALL: &str = r#"font-size="11""#;

pub fn draw(points: &Points) -> Result<String, Error> {
    let all = [&points.speeds[..], &[points.berkeley], &RECORDED.map(|(_, point)| point)].concat();
    let range = |value: fn(&Point) -> f64| {
        let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
        all.iter().map(value).fold([f64::MAX, f64::MIN], widen)
    };
    let ([slowest, fastest], [worst, best]) = (range(|p| p.speed.log10()), range(|p| p.f1));
    let scores = [((worst - 0.8) / 2.0).floor() * 2.0, ((best + 0.5) / 2.0).ceil() * 2.0];
    let title = "Accuracy and speed on CRAFT: dev sentences of up to 40 words, one thread";
    let svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="Helvetica, Arial, sans-serif" font-size="13" role="img">
<title>{title}</title>
<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>
"#
    );
    let mut canvas = Canvas { svg, decades: [slowest - 0.25, fastest + 0.2], scores };
    canvas.text((WIDTH / 2.0, 24.0), INK, &format!(r#"{MIDDLE} font-weight="bold""#), title)?;
    canvas.axes()?;
    RECORDED.iter().try_for_each(|&(name, point)| canvas.peer(name, point, FAINT, "white"))?;
    canvas.peer("Berkeley", points.berkeley, INK, INK)?;
    canvas.curve(&points.speeds)?;

    let but = if points.is_f1_recorded { " (but for Berkeley's F1)" } else { "" };
    let measured = format!("measured side by side{but}");
    let keys = [(LEFT, INK, INK, &*measured), (400.0, FAINT, "white", "not measured in this run")];
    for (x, colour, fill, meaning) in keys {
        canvas.dot((x, HEIGHT - 16.0), colour, fill)?;
        canvas.text((x + 9.0, HEIGHT - 12.0), colour, SMALL, meaning)?;
    }
    Ok(canvas.svg + "</svg>\n")
}
