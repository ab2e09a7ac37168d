//! What the C interface asks of the allocator: nothing once reserved, and nothing that it cannot
//! do without.
#![cfg(feature = "english")]

use std::mem::MaybeUninit;

use pleach::Options;
use pleach::ffi::{grammar::*, input::*, options::*, parser::*, result::*, status::*};

use crate::allocator::with_budget;

fn make<T>(new: impl FnOnce(Option<&mut MaybeUninit<Box<T>>>) -> pleach_status) -> Box<T> {
    let mut handle = MaybeUninit::uninit();
    assert_eq!(new(Some(&mut handle)), PLEACH_OK);
    // SAFETY: a constructor that succeeds writes its handle.
    unsafe { handle.assume_init() }
}

struct Handles {
    parser: Box<pleach_parser>,
    input: Box<pleach_input>,
    result: Box<pleach_result>,
}

impl Handles {
    fn new(grammar: &pleach_grammar, backend: pleach_backend, speed: u32) -> Self {
        let mut options = make(|out| pleach_options_new(out));
        assert_eq!(pleach_options_set_backend(Some(&mut options), backend), PLEACH_OK);
        assert_eq!(pleach_options_set_speed(Some(&mut options), speed), PLEACH_OK);
        Self {
            parser: make(|out| pleach_parser_new(Some(grammar), Some(&options), out)),
            input: make(|out| pleach_input_new(Some(grammar), out)),
            result: make(|out| pleach_result_new(out)),
        }
    }

    fn reserve(&mut self, sentences: usize, tokens: usize, bytes: usize) {
        let statuses = [
            pleach_parser_reserve(Some(&mut self.parser), sentences, tokens, bytes),
            pleach_input_reserve(Some(&mut self.input), sentences, tokens, bytes),
            pleach_result_reserve(Some(&mut self.result), sentences, tokens, bytes),
        ];
        assert_eq!(statuses, [PLEACH_OK; 3]);
    }

    fn parse_text(&mut self, text: &str) -> pleach_status {
        let (parser, result) = (Some(&mut *self.parser), Some(&mut *self.result));
        // SAFETY: the pointer and length are those of a string.
        unsafe { pleach_parse_text(parser, text.as_ptr().cast(), text.len(), result) }
    }

    fn parse_batch(&mut self, text: &str) -> [pleach_status; 2] {
        pleach_input_clear(Some(&mut self.input));
        let input = Some(&mut *self.input);
        // SAFETY: the pointer and length are those of a string.
        let added = unsafe { pleach_input_add_text(input, text.as_ptr().cast(), text.len()) };
        [added, pleach_parse(Some(&mut self.parser), Some(&self.input), Some(&mut self.result))]
    }

    /// Writes every tree in every format that is not a drawing, and returns the number of bytes.
    fn write_all(&self) -> usize {
        let (result, mut buffer, mut total) = (Some(&*self.result), [0; 1 << 15], 0);
        for sentence in 0..pleach_result_count(result) {
            for format in [PLEACH_FORMAT_PENN, PLEACH_FORMAT_INDENTED, PLEACH_FORMAT_JSON] {
                let (start, size) = (buffer.as_mut_ptr(), buffer.len());
                // SAFETY: the pointer and size are those of the buffer.
                let status =
                    unsafe { pleach_result_write(result, sentence, format, start, size, None) };
                assert_eq!(status, PLEACH_OK);
                total += buffer.iter().position(|&byte| byte == 0).unwrap();
            }
        }
        total
    }
}

const TEXT: &str = include_str!("../../benches/sample.txt");
const ODD_TEXT: &str = "“İstanbul’s ZORPLETS (42½ of them) can’t blorf-gleep 梟 :-)”\n\n\
    of of the the , , and\n\n)\n\nsee www.example.org/owls?id=7 ...";

/// On every back end, at the default speed and above.
fn assert_nothing_allocated(grammar: &pleach_grammar) {
    let backends =
        [PLEACH_BACKEND_PORTABLE, PLEACH_BACKEND_NEON, PLEACH_BACKEND_AVX2, PLEACH_BACKEND_AVX512];
    let backends = backends.into_iter().filter(|&backend| pleach_backend_available(backend));
    let speeds = Options::default().speed..=Options::FASTEST;
    for (backend, speed) in backends.flat_map(|b| speeds.clone().map(move |speed| (b, speed))) {
        let mut handles = Handles::new(grammar, backend, speed);
        handles.reserve(32, 50, 300);
        for text in ["Owls hunt.", TEXT, ODD_TEXT] {
            let (written, allocations) = with_budget(usize::MAX, || {
                assert_eq!(handles.parse_text(text), PLEACH_OK);
                let written = handles.write_all();
                assert_eq!(handles.parse_batch(text), [PLEACH_OK; 2]);
                [written, handles.write_all()]
            });
            assert!(written[0] > text.len() && written[0] == written[1]);
            assert_eq!(allocations, 0, "back end {backend}, speed {speed}: {text}");
        }
    }
}

#[test]
fn a_reserved_parser_allocates_nothing_on_unseen_text() {
    assert_nothing_allocated(&make(|out| pleach_grammar_english(out)));
}

#[test]
#[cfg(feature = "train")]
fn nor_does_it_with_a_scorer_that_the_text_does_not_fit() {
    let file = crate::generated::SCORED.as_bytes();
    // SAFETY: the pointer and size are those of a slice.
    let copy = make(|out| unsafe { pleach_grammar_copy(file.as_ptr().cast(), file.len(), out) });
    assert_nothing_allocated(&copy);
}

#[test]
#[cfg(feature = "train")]
fn nor_does_it_with_any_model_and_decoder() {
    use pleach::train::{self, Model};
    use pleach::{Decoder, Input, Parse, Parser, Status, tree};

    let treebank = include_bytes!("../../fuzz/seeds/treebank/owls.mrg");
    let trees: Vec<_> = tree::Reader::new(&treebank[..], "owls").map(Result::unwrap).collect();
    for (model, decoder, exact) in [
        (Model::Markov, Decoder::Viterbi, true),
        (Model::Markov, Decoder::Viterbi, false),
        (Model::Latent, Decoder::Viterbi, false),
        (Model::Latent, Decoder::MaxRule, false),
    ] {
        let (mut training, mut options) = (train::Options::default(), Options::default());
        (training.model, options.decoder, options.exact) = (model, Some(decoder), exact);
        let grammar = train::train(&trees, &training, drop).unwrap();
        let mut parser = Parser::new(&grammar, &options).unwrap();
        let (mut input, mut parse) = (Input::default(), Parse::default());
        parser.reserve(30).and_then(|()| parse.reserve(30, 300)).unwrap();
        for tree in &trees {
            input.sentence.set_tokens(tree.sentence().words()).unwrap();
            let (result, allocations) =
                with_budget(usize::MAX, || parser.parse(&input, &mut parse));
            assert_eq!((result, parse.status(), allocations), (Ok(()), Status::Parsed, 0));
        }
    }
}

#[test]
fn running_out_of_memory_anywhere_is_a_status() {
    let text = "The zorp caught a mouse. It didn’t eat.";
    let english = make(|out| pleach_grammar_english(out));
    let fresh = || Handles::new(&english, PLEACH_BACKEND_AUTO, Options::default().speed);
    let mut unhindered = fresh();
    let (status, needed) = with_budget(usize::MAX, || unhindered.parse_text(text));
    assert!(status == PLEACH_OK && needed > 0);
    for budget in 0..needed {
        let mut handles = fresh();
        let (status, _) = with_budget(budget, || handles.parse_text(text));
        assert_eq!(status, PLEACH_ERROR_OUT_OF_MEMORY, "allocation {budget} of {needed}");
        assert_eq!(pleach_result_count(Some(&handles.result)), 0);
        assert_eq!(handles.parse_text(text), PLEACH_OK);
        assert_eq!(handles.write_all(), unhindered.write_all());
    }
}

#[test]
fn each_failed_allocation_for_a_subtitle_file_is_reported() {
    use pleach::ffi::speech::*;

    let text = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann><i>Да.</i>\n- 船は<00:01.500>九時";
    let english = make(|out| pleach_grammar_english(out));
    let run = |budget| {
        let (mut speech, mut file) =
            (make(|out| pleach_speech_new(Some(&english), None, out)), [0; 256]);
        // SAFETY: the string ends in a NUL.
        let status = unsafe { pleach_speech_set_language(Some(&mut speech), c"auto".as_ptr()) };
        assert_eq!(status, PLEACH_OK);
        // SAFETY: each pointer and its count are those of a slice.
        with_budget(budget, || unsafe {
            let (input, output) = (text.as_ptr().cast(), file.as_mut_ptr());
            match pleach_speech_parse_subtitles(Some(&mut speech), input, text.len(), None) {
                PLEACH_OK => {
                    pleach_speech_write_subtitles(Some(&speech), 1, None, output, file.len(), None)
                }
                status => status,
            }
        })
    };
    let (status, allocation_count) = run(usize::MAX);
    assert_eq!(status, PLEACH_OK);
    for budget in 0..allocation_count {
        assert_eq!(run(budget).0, PLEACH_ERROR_OUT_OF_MEMORY, "allocation {budget}");
    }
}

#[test]
fn so_it_is_for_timed_words_and_subtitles() {
    use pleach::ffi::speech::*;

    for text in ["THE OWL DIDN'T EAT MICE HID", "The owl ate. Mice hid."] {
        let timed = |(text, at): (&str, u8)| {
            let start = f64::from(at) * 0.7;
            pleach_timed_word {
                text: text.as_ptr().cast(),
                length: text.len(),
                start,
                end: start + 0.2,
            }
        };
        let words: Vec<_> = text.split(' ').zip(0..).map(timed).collect();
        let english = make(|out| pleach_grammar_english(out));
        let run = |budget| {
            let mut speech = make(|out| pleach_speech_new(Some(&english), None, out));
            let (mut result, mut file) = (make(|out| pleach_result_new(out)), [0; 256]);
            // SAFETY: each pointer and its count are those of a slice.
            with_budget(budget, || unsafe {
                match pleach_speech_parse(
                    Some(&mut speech),
                    words.as_ptr(),
                    words.len(),
                    false,
                    Some(&mut result),
                ) {
                    PLEACH_OK => pleach_speech_write_subtitles(
                        Some(&speech),
                        0,
                        None,
                        file.as_mut_ptr(),
                        file.len(),
                        None,
                    ),
                    status => status,
                }
            })
        };
        let (status, needed) = run(usize::MAX);
        assert_eq!(status, PLEACH_OK);
        for budget in 0..needed {
            assert_eq!(
                run(budget).0,
                PLEACH_ERROR_OUT_OF_MEMORY,
                "allocation {budget} of {needed}"
            );
        }
    }
}
