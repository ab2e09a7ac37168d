//! Criterion benchmarks of each step from text to tree, with the bundled grammar.
#![allow(missing_docs, reason = "Criterion's macro makes a public function")]

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use pleach::tree::Sentence;
use pleach::{Backend, Format, Grammar, Input, Options, Parse, Parser, Status, text};

const TEXT: &str = include_str!("sample.txt");
const BATCH: usize = 256;

/// The sample's sentences, over and over.
fn batch(grammar: &Grammar) -> Vec<Input> {
    let ranges: Vec<_> = text::sentences(TEXT).collect();
    let tokenize = |range| {
        let mut input = Input::default();
        text::tokenize(&TEXT[range], 0, grammar.conventions(), &mut input.sentence).unwrap();
        input
    };
    ranges.into_iter().cycle().take(BATCH).map(tokenize).collect()
}

/// Parses once, and checks that what is to be timed is not a fallback.
fn parse_checked(parser: &mut Parser, inputs: &[Input]) -> Vec<Parse> {
    let mut parses: Vec<_> = inputs.iter().map(|_| Parse::default()).collect();
    parser.parse_batch(inputs, &mut parses).unwrap();
    assert!(parses.iter().all(|parse| parse.status() == Status::Parsed));
    parses
}

fn load(c: &mut Criterion) {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/models/english.pleach");
    let grammar = Grammar::open(path).unwrap();
    c.bench_function("load/grammar", |b| b.iter(|| Grammar::open(path).unwrap()));
    c.bench_function("load/parser", |b| b.iter(|| Parser::new(&grammar, &Options::default())));
}

fn split_and_tokenize(c: &mut Criterion) {
    let conventions = Grammar::english().unwrap().conventions();
    let mut sentence = Sentence::default();
    let mut group = c.benchmark_group("text");
    group.throughput(Throughput::Bytes(TEXT.len() as u64));
    group.bench_function("split", |b| b.iter(|| text::sentences(black_box(TEXT)).count()));
    group.bench_function("tokenize", |b| {
        b.iter(|| text::tokenize(black_box(TEXT), 0, conventions, &mut sentence).unwrap());
    });
}

fn parse_batches(c: &mut Criterion) {
    let grammar = Grammar::english().unwrap();
    let inputs = batch(&grammar);
    let mut group = c.benchmark_group("batch");
    group.throughput(Throughput::Elements(BATCH as u64)).sample_size(10);
    for backend in Backend::ALL.into_iter().filter(|backend| backend.is_available()) {
        for (name, exact) in [("pruned", false), ("exact", true)] {
            let mut options = Options::default();
            (options.backend, options.exact) = (Some(backend), exact);
            let mut parser = Parser::new(&grammar, &options).unwrap();
            let mut parses = parse_checked(&mut parser, &inputs);
            group.bench_function(BenchmarkId::new(name, backend.name()), |b| {
                b.iter(|| parser.parse_batch(&inputs, &mut parses).unwrap());
            });
        }
    }
}

fn parse_one(c: &mut Criterion) {
    let grammar = Grammar::english().unwrap();
    let mut parser = Parser::new(&grammar, &Options::default()).unwrap();
    let sentences = batch(&grammar);
    let mut group = c.benchmark_group("one sentence");
    group.sample_size(20);
    for length in [5, 20, 40, 100] {
        let mut input = Input::default();
        let words = sentences.iter().flat_map(|input| input.sentence.words());
        input.sentence.set_tokens(words.take(length)).unwrap();
        let mut parse = Parse::default();
        group.bench_function(BenchmarkId::from_parameter(length), |b| {
            b.iter(|| parser.parse(&input, &mut parse).unwrap());
        });
    }
}

fn write(c: &mut Criterion) {
    let grammar = Grammar::english().unwrap();
    let mut parser = Parser::new(&grammar, &Options::default()).unwrap();
    let parses = parse_checked(&mut parser, &batch(&grammar));
    let mut out = String::new();
    let mut group = c.benchmark_group("write");
    group.throughput(Throughput::Elements(BATCH as u64));
    for (name, format) in [
        ("penn", Format::Penn),
        ("indented", Format::Indented),
        ("json", Format::Json),
        ("pretty", Format::Pretty),
        ("svg", Format::Svg),
    ] {
        group.bench_function(name, |b| {
            b.iter(|| {
                out.clear();
                parses.iter().try_for_each(|parse| parse.write(format, &mut out)).unwrap();
            });
        });
    }
}

criterion_group!(benches, load, split_and_tokenize, parse_batches, parse_one, write);
criterion_main!(benches);
