//! Parsing with a span scorer, with a small grammar and with the bundled one.

use std::ops::Range;

use pleach::eval::{self, Scorer};
use pleach::model_file::{list_sections, seal};
use pleach::tree::{NO_NODE, Node, Tree};
use pleach::{
    Backend, ConstraintLabel, Decoder, Error, ErrorKind, Grammar, Input, Options, Parse, Parser,
    Status,
};

use crate::generated::{SCORED, train_with, trees};
use crate::properties::{backends, record};

fn load_grammars() -> Vec<Grammar> {
    vec![
        SCORED.clone(),
        #[cfg(feature = "english")]
        Grammar::english().unwrap(),
    ]
}

fn create_parser(grammar: &Grammar, configure: impl FnOnce(&mut Options)) -> Parser {
    let mut options = Options::default();
    options.posteriors = true;
    configure(&mut options);
    Parser::new(grammar, &options).unwrap()
}

fn create_input<'a>(words: impl Iterator<Item = &'a str>) -> Input {
    let mut input = Input::default();
    input.sentence.set_tokens(words).unwrap();
    input
}

fn extract_inputs(trees: &[Tree]) -> Vec<Input> {
    trees.iter().map(|tree| create_input(tree.sentence().words())).collect()
}

/// Sentences that neither grammar was trained on, and a few that are ungrammatical.
fn create_inputs() -> Vec<Input> {
    let ungrammatical =
        ["owls", "in in the and", "Zorplets 42 blorfed 梟", "the the the the the the the"];
    let mut inputs = extract_inputs(&trees(1, 36));
    inputs.extend(ungrammatical.map(|text| create_input(text.split(' '))));
    inputs
}

fn create_300_word_input() -> Input {
    let words = "the old owl heard that the mice saw that".split(' ').cycle().take(297);
    create_input(words.chain(["voles", "caught", "mice"]))
}

/// Also checks that each tree has one tag over each word.
fn parse_all(parser: &mut Parser, inputs: &[Input]) -> Vec<Parse> {
    let mut parses = vec![Parse::default(); inputs.len()];
    parser.parse_batch(inputs, &mut parses).unwrap();
    for (input, parse) in inputs.iter().zip(&parses) {
        let tags = parse.tree().nodes().iter().filter(|node| node.first_child == NO_NODE);
        let words = (0..input.sentence.len() as u32).map(|word| (word, word + 1));
        assert!(tags.map(|tag| (tag.token_start, tag.token_end)).eq(words), "{}", parse.tree());
    }
    parses
}

fn parse_one(parser: &mut Parser, input: &Input) -> Parse {
    parse_all(parser, std::slice::from_ref(input)).remove(0)
}

fn parse_to_records(parser: &mut Parser, inputs: &[Input]) -> Vec<String> {
    parse_all(parser, inputs).iter().map(record).collect()
}

#[test]
fn training_gives_the_same_file_on_any_number_of_threads() {
    for threads in [2, 3] {
        let grammar = train_with(|options| options.threads = threads.try_into().ok());
        assert!(grammar.as_bytes() == SCORED.as_bytes(), "{threads} threads");
    }
}

#[test]
fn results_do_not_depend_on_the_batch_or_earlier_calls() {
    let inputs = create_inputs();
    for grammar in load_grammars() {
        for (backend, speed) in backends().flat_map(|backend| [1, 2, 5].map(|s| (backend, s))) {
            let create_fresh_parser =
                || create_parser(&grammar, |o| (o.backend, o.speed) = (Some(backend), speed));
            let unbatched: Vec<_> = inputs
                .iter()
                .map(|input| record(&parse_one(&mut create_fresh_parser(), input)))
                .collect();
            let mut reused = create_fresh_parser();
            assert_eq!(
                parse_to_records(&mut reused, &inputs),
                unbatched,
                "{backend:?}, speed {speed}"
            );
            assert_eq!(parse_to_records(&mut reused, &inputs[7..20]), unbatched[7..20]);
            for (input, unbatched) in inputs.iter().zip(&unbatched).rev() {
                assert_eq!(&record(&parse_one(&mut reused, input)), unbatched);
            }
        }
    }
}

#[test]
fn results_do_not_depend_on_cached_tokens() {
    // Each word occurs first and later in a sentence, and some forms exceed the cache's key length.
    let words = ["Owls", "owls", "photojournalist", "photojournalists", "photojournalisms"];
    let pairs = words.iter().flat_map(|&first| words.map(|last| [first, "saw", last]));
    let inputs = Vec::from_iter(pairs.map(|words| create_input(words.into_iter())));
    // More distinct tokens than the caches have slots.
    let format_word = |index: u32| {
        String::from_iter([0, 4, 8, 12].map(|shift| char::from(b'a' + (index >> shift & 15) as u8)))
    };
    let filler_words = Vec::from_iter((0..9000).map(format_word));
    let fillers =
        filler_words.chunks(3).map(|words| create_input(words.iter().map(String::as_str)));
    let fillers = Vec::from_iter(fillers);
    for grammar in load_grammars() {
        let parse_uncached =
            |input| record(&parse_one(&mut create_parser(&grammar, |_| {}), input));
        let expected = Vec::from_iter(inputs.iter().map(parse_uncached));
        let mut parser = create_parser(&grammar, |_| {});
        assert_eq!(parse_to_records(&mut parser, &inputs), expected);
        assert_eq!(parse_to_records(&mut parser, &inputs), expected);
        parse_all(&mut parser, &fillers);
        assert_eq!(parse_to_records(&mut parser, &inputs), expected);
    }
}

#[test]
fn back_ends_agree() {
    for grammar in load_grammars() {
        let parse_on = |backend| {
            parse_all(&mut create_parser(&grammar, |o| o.backend = Some(backend)), &create_inputs())
        };
        let portable = parse_on(Backend::Portable);
        for backend in backends() {
            let mut differing = 0;
            for (actual, expected) in parse_on(backend).iter().zip(&portable) {
                assert_eq!(actual.status(), expected.status());
                let error = actual.log_partition().unwrap() - expected.log_partition().unwrap();
                assert!(actual.status() != Status::Parsed || error.abs() < 0.05, "{error}");
                differing += usize::from(actual.tree().to_string() != expected.tree().to_string());
            }
            // Rounding may break a near tie differently.
            assert!(differing <= 1, "{backend:?}: {differing} trees differ");
        }
    }
}

#[test]
fn exact_parsing_equals_threshold_zero_and_has_the_largest_partition() {
    let mut inputs = create_inputs();
    inputs.retain(|input| input.sentence.len() <= 6);
    assert!(inputs.len() >= 10);
    for grammar in load_grammars() {
        let exact = parse_all(&mut create_parser(&grammar, |o| o.exact = true), &inputs);
        let unpruned =
            parse_to_records(&mut create_parser(&grammar, |o| o.threshold = Some(0.0)), &inputs);
        assert_eq!(Vec::from_iter(exact.iter().map(record)), unpruned);
        for (exact, pruned) in
            exact.iter().zip(parse_all(&mut create_parser(&grammar, |_| {}), &inputs))
        {
            if pruned.status() == Status::Parsed {
                assert_eq!(exact.status(), Status::Parsed);
                let (exact_total, pruned_total) =
                    (exact.log_partition().unwrap(), pruned.log_partition().unwrap());
                assert!(
                    exact_total >= pruned_total - 1e-3,
                    "{exact_total} < {pruned_total}: {}",
                    pruned.tree()
                );
            }
        }
    }
}

#[test]
fn every_speed_and_decoder_gives_complete_and_accurate_trees() {
    let gold = trees(2, 60);
    for (index, grammar) in load_grammars().iter().enumerate() {
        for speed in 1..=Options::FASTEST {
            for decoder in [Decoder::MaxRule, Decoder::Viterbi] {
                let mut parser =
                    create_parser(grammar, |o| (o.speed, o.decoder) = (speed, Some(decoder)));
                let mut scorer = Scorer::new(eval::Options::default());
                for (gold, parse) in gold.iter().zip(parse_all(&mut parser, &extract_inputs(&gold)))
                {
                    assert_eq!(parse.status(), Status::Parsed, "speed {speed}: {gold}");
                    assert!(parse.log_probability().is_finite() && parse.log_probability() < 0.0);
                    scorer.add(gold, parse.tree()).unwrap();
                }
                // The bundled grammar was not trained on this treebank.
                let (f1, min_f1) = (scorer.scores().f1(), [70.0, 40.0][index]);
                assert!(f1 >= min_f1, "grammar {index}, speed {speed}, {decoder:?}: {f1}");
                parse_all(&mut parser, &create_inputs());
            }
        }
    }
}

#[test]
fn given_tags_override_the_scorer() {
    let tags = ["NNS", "VBD", "DT", "NN"];
    for grammar in load_grammars() {
        for speed in 1..=Options::FASTEST {
            let mut parser = create_parser(&grammar, |o| o.speed = speed);
            let mut input = create_input("voles saw that cut".split(' '));
            (0..).zip(tags).for_each(|(word, tag)| input.constraints.tag(word, tag).unwrap());
            let tree = parse_one(&mut parser, &input).tree().to_string();
            let tagged = ["(NNS voles)", "(VBD saw)", "(DT that)", "(NN cut)"];
            assert!(tagged.iter().all(|word| tree.contains(word)), "{tree}");

            input.constraints.clear();
            input.constraints.tag(1, "NN").unwrap();
            input.constraints.tag(2, "IN").unwrap();
            let tree = parse_one(&mut parser, &input).tree().to_string();
            assert!(tree.contains("(NN saw)") && tree.contains("(IN that)"), "{tree}");
        }
    }
}

#[test]
fn forbidden_spans_get_no_phrase_and_no_posterior() {
    for grammar in load_grammars() {
        for speed in [1, 2, Options::FASTEST] {
            let (mut parser, mut still_parsed) = (create_parser(&grammar, |o| o.speed = speed), 0);
            for mut input in extract_inputs(&trees(3, 20)) {
                let unconstrained = parse_one(&mut parser, &input);
                let spans = unconstrained
                    .tree()
                    .nodes()
                    .iter()
                    .map(|node| (node.token_start, node.token_end));
                let inner = 2..input.sentence.len() as u32;
                for span in spans.filter(|(start, end)| inner.contains(&(end - start))).take(2) {
                    input.constraints.clear();
                    input
                        .constraints
                        .forbid(span.0 as usize, span.1 as usize, ConstraintLabel::Any)
                        .unwrap();
                    let parse = parse_one(&mut parser, &input);
                    let mut nodes = parse.tree().nodes().iter();
                    assert!(
                        nodes.all(|n| (n.token_start, n.token_end) != span),
                        "{}",
                        parse.tree()
                    );
                    assert!(parse.spans().iter().all(|s| (s.start, s.end) != span));
                    still_parsed += usize::from(parse.status() == Status::Parsed);
                }
            }
            assert!(still_parsed >= 5, "speed {speed}: {still_parsed}");
        }
    }
}

/// Whether a label of either grammar is a phrase's rather than a tag.
fn is_phrase(label: &str) -> bool {
    const PHRASES: &str = "ROOT S SBAR SBARQ SINV SQ ADJP ADVP CONJP FRAG INTJ LST NAC NML NP NX \
        PP PRN PRT QP RRC UCP VP WHADJP WHADVP WHNP WHPP X EDITED EQUA REF TITLE HEADING \
        CAPTION CIT";
    PHRASES.split(' ').any(|phrase| phrase == label)
}

#[test]
fn the_posteriors_of_each_words_tags_sum_to_one() {
    let mut inputs = extract_inputs(&trees(1, 20));
    inputs.push(create_300_word_input());
    for grammar in load_grammars() {
        for (backend, speed) in backends().flat_map(|backend| [1, 2].map(|s| (backend, s))) {
            let mut parser =
                create_parser(&grammar, |o| (o.backend, o.speed) = (Some(backend), speed));
            for parse in parse_all(&mut parser, &inputs) {
                // Only at speed 1 may a forest use all memory up to `memory_limit`.
                let is_split = speed > 1 && parse.status() == Status::Pieces;
                assert!(parse.status() == Status::Parsed || is_split, "{}", parse.message());
                assert!(parse.log_partition().unwrap().is_finite());
                let mut sums = vec![0.0; parse.tree().sentence().len()];
                for span in parse.spans() {
                    assert!((0.0..=1.001).contains(&span.posterior), "{span:?}");
                    if !is_phrase(grammar.labels().name(span.label)) {
                        assert_eq!(span.end, span.start + 1);
                        sums[span.start as usize] += span.posterior;
                    }
                }
                assert!(sums.iter().all(|sum| (sum - 1.0).abs() < 2e-3), "{backend:?}: {sums:?}");
            }
        }
    }
}

#[test]
fn a_sentence_above_a_limit_is_parsed_in_pieces() {
    let mut inputs = create_inputs();
    inputs.insert(5, create_300_word_input());
    let limits: [fn(&mut Options); 2] = [|o| o.max_length = 30, |o| o.memory_limit = 4 << 20];
    for grammar in load_grammars() {
        for limit in limits {
            let parses = parse_all(&mut create_parser(&grammar, limit), &inputs);
            assert!(matches!(parses[5].status(), Status::Pieces | Status::Fragments));
            assert!(parses[5].tree().children(0).count() > 1);
            for (input, parse) in inputs.iter().zip(&parses).take(8) {
                assert_eq!(
                    record(&parse_one(&mut create_parser(&grammar, limit), input)),
                    record(parse)
                );
            }
        }
    }
}

/// The names and byte ranges of the scorer's sections in `file`.
fn list_scorer_sections(file: &[u8]) -> Vec<(String, Range<usize>)> {
    let mut sections = list_sections(file).unwrap();
    sections.retain(|(name, _)| name.starts_with("scorer."));
    sections
}

/// The error of opening the trained grammar after `bytes` overwrite the start of section `name`.
fn open_with_section(name: &str, bytes: &[u8]) -> Error {
    let mut file = SCORED.as_bytes().to_vec();
    let (_, range) = list_scorer_sections(&file).into_iter().find(|(n, _)| n == name).unwrap();
    file[range][..bytes.len()].copy_from_slice(bytes);
    seal(&mut file);
    Grammar::from_bytes(&file).map(drop).unwrap_err()
}

#[test]
fn a_trained_scorer_stores_one_byte_for_each_weight() {
    let sections = list_scorer_sections(SCORED.as_bytes());
    let get_section = |name: &str| {
        let (_, range) = sections.iter().find(|(other, _)| other == name).expect(name);
        &SCORED.as_bytes()[range.clone()]
    };
    assert_eq!(get_section("scorer.architecture"), b"bilstm");
    let hidden = u32::from_le_bytes(get_section("scorer.hidden_size").try_into().unwrap()) as usize;
    let values = get_section("scorer.lstm.0.backward.recurrent.weight.values");
    assert_eq!(values.len(), 4 * hidden * hidden);
    assert!(values.iter().all(|value| (1..128).contains(value)));
    assert_eq!(get_section("scorer.lstm.0.backward.recurrent.weight.scales").len(), 16 * hidden);
}

#[test]
fn an_unknown_architecture_needs_a_later_release() {
    let error = open_with_section("scorer.architecture", b"biqrnn");
    assert_eq!(error.kind(), ErrorKind::NewerFile);
    assert!(error.to_string().contains("unknown architecture `biqrnn`"), "{error}");
}

#[test]
fn quantized_weights_above_their_limits_are_refused() {
    // One weight above 63, and eight of 63 in one half of an output's block.
    for bytes in [&[128][..], &[127; 4 * 64]] {
        let error = open_with_section("scorer.fenceposts.weight.values", bytes);
        assert_eq!(error.kind(), ErrorKind::CorruptFile);
        assert!(error.to_string().contains("`fenceposts.weight` exceeds the limits"), "{error}");
    }
}

#[test]
fn required_spans_that_the_scorer_expects_add_little_work() {
    let (grammar, mut inputs) = (&*crate::generated::ANNOTATED, extract_inputs(&trees(1, 36)));
    let mut parsers = [(); 2].map(|()| create_parser(grammar, |_| {}));
    let expected = parse_all(&mut parsers[0], &inputs);
    for (input, parse) in inputs.iter_mut().zip(&expected) {
        let tree = parse.tree();
        let is_noun_phrase =
            |node: &&Node| tree.label(node) == "NP" && node.token_end - node.token_start > 1;
        if let Some(node) = tree.nodes().iter().rfind(is_noun_phrase) {
            let (start, end) = (node.token_start as usize, node.token_end as usize);
            input.constraints.require(start, end, ConstraintLabel::Any).unwrap();
        }
    }
    for (parse, expected) in parse_all(&mut parsers[1], &inputs).iter().zip(&expected) {
        assert_eq!(parse.tree().to_string(), expected.tree().to_string());
    }
    let [plain_work, constrained_work] = parsers.map(|parser| parser.total_work());
    assert!(constrained_work < plain_work * 6 / 5, "{constrained_work} against {plain_work}");
}

#[test]
fn invalid_sizes_are_named_in_the_error() {
    for (name, size, expected) in [
        (
            "scorer.hidden_size",
            40_u32,
            "hidden_size must be between 16 and 1024 in steps of 16, got 40",
        ),
        ("scorer.layer_count", 5, "layer_count must be between 1 and 4 in steps of 1, got 5"),
        (
            "scorer.hidden_size",
            1024,
            "`lstm.0.forward.input.weight.values` must have the shape [256, ",
        ),
        ("scorer.embedding_size", 1024, "`embeddings."),
    ] {
        let error = open_with_section(name, &size.to_le_bytes());
        assert_eq!(error.kind(), ErrorKind::CorruptFile);
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_corrupt_network_gives_an_error_or_a_parse() {
    let file = SCORED.as_bytes();
    let sections = list_scorer_sections(file);
    assert!(sections.len() >= 30, "{sections:?}");

    let inputs = &create_inputs()[34..];
    let (mut refused, mut parsed) = (0, 0);
    for (_, range) in sections {
        // Every 32-bit word of a small section, and evenly spaced words of a large one.
        let step = 4 * if range.len() <= 256 { 1 } else { (range.len() / 4 / 12) | 1 };
        for offset in range.step_by(step) {
            let old = u32::from_le_bytes(*file[offset..].first_chunk().unwrap());
            let floats = [f32::INFINITY, -1e30, 1e30].map(f32::to_bits);
            for new in [0, old.wrapping_add(1), old ^ 16, u32::MAX].into_iter().chain(floats) {
                let mut corrupt = file.to_vec();
                corrupt[offset..offset + 4].copy_from_slice(&new.to_le_bytes());
                seal(&mut corrupt);
                match Grammar::from_bytes(&corrupt) {
                    Ok(grammar) => {
                        parsed += parse_all(&mut create_parser(&grammar, |_| {}), inputs).len()
                    }
                    Err(_) => refused += 1,
                }
            }
        }
    }
    assert!(refused > 100 && parsed > 100, "{refused} refused, {parsed} parsed");
}
