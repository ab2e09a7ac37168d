//! Every C call that allocates, with too little memory for each of its steps in turn.
#![cfg(all(feature = "english", feature = "induce", feature = "train"))]

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use pleach::ffi::{
    alternatives::*, cancel::*, grammar::*, induce::*, input::*, options::*, parser::*,
    reestimate::*, result::*, spans::*, speech::*, status::*,
};

use crate::allocator::run_with_memory_limits;

const TEXT: &str = "The zorp caught a mouse. İt didn’t eat (ΟΔΟΣ).";

/// Repeats `call` under increasing memory limits. It may only fail for lack of memory, and must
/// finally succeed.
#[track_caller]
fn assert_recovers_from_oom(call: impl FnMut() -> pleach_status) {
    let statuses = run_with_memory_limits(call);
    let (&last, earlier) = statuses.split_last().unwrap();
    assert!(last == PLEACH_OK, "{statuses:?}");
    assert!(earlier.iter().all(|&status| status == PLEACH_ERROR_OUT_OF_MEMORY), "{statuses:?}");
}

#[track_caller]
fn create_handle<T>(
    mut new: impl FnMut(Option<&mut MaybeUninit<Box<T>>>) -> pleach_status,
) -> Box<T> {
    let mut handle = MaybeUninit::uninit();
    assert_recovers_from_oom(|| new(Some(&mut handle)));
    // SAFETY: a constructor that succeeds writes its handle.
    unsafe { handle.assume_init() }
}

fn as_c_chars(text: &str) -> *const c_char {
    text.as_ptr().cast()
}

fn resolve_path(name: &str) -> CString {
    CString::new(format!("{}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn create_input(grammar: &pleach_grammar, text: &str) -> Box<pleach_input> {
    let mut input = create_handle(|out| pleach_input_new(Some(grammar), out));
    // SAFETY: the pointer and length are those of a string.
    assert_recovers_from_oom(|| unsafe {
        pleach_input_add_text(Some(&mut input), as_c_chars(text), text.len())
    });
    input
}

fn write_each_format(result: &pleach_result) {
    let mut buffer = vec![0; 1 << 20];
    for format in PLEACH_FORMAT_PENN..=PLEACH_FORMAT_CHART {
        let (start, size) = (buffer.as_mut_ptr(), buffer.len());
        // SAFETY: the pointer and size are those of the buffer.
        assert_recovers_from_oom(|| unsafe {
            pleach_result_write(Some(result), 0, format, start, size, None)
        });
    }
}

#[test]
fn loading_and_parsing_with_every_option() {
    let (file, rules, penn) =
        (resolve_path("models/english.pleach"), "S left VP", "(S (NP (NN -LRB-)))");
    // SAFETY: each pointer is that of a string, with its length or its NUL.
    unsafe {
        create_handle(|out| pleach_grammar_map(file.as_ptr(), out));
        create_handle(|out| pleach_grammar_open_bundled(c"spoken-english".as_ptr(), out));
        let grammar = create_handle(|out| pleach_grammar_open(file.as_ptr(), out));
        let (mut options, cancel) = (
            create_handle(|out| pleach_options_new(out)),
            create_handle(|out| pleach_cancel_new(out)),
        );
        assert_recovers_from_oom(|| {
            pleach_options_set_head_rules(Some(&mut options), as_c_chars(rules), rules.len())
        });
        assert_recovers_from_oom(|| pleach_options_set_cancel(Some(&mut options), Some(&cancel)));
        assert_recovers_from_oom(|| pleach_options_set_k_best(Some(&mut options), 5));
        assert_recovers_from_oom(|| pleach_options_set_samples(Some(&mut options), 5, 0));
        assert_recovers_from_oom(|| pleach_options_set_posteriors(Some(&mut options), true));
        assert_recovers_from_oom(|| pleach_options_set_binarised(Some(&mut options), true));
        let mut parser =
            create_handle(|out| pleach_parser_new(Some(&grammar), Some(&options), out));
        let mut input = create_input(&grammar, TEXT);
        assert_recovers_from_oom(|| {
            pleach_input_require(Some(&mut input), 0, 1, 3, PLEACH_ANY_LABEL)
        });
        assert_recovers_from_oom(|| pleach_input_tag(Some(&mut input), 0, 1, as_c_chars("NN"), 2));
        let [mut result, mut list] = [(); 2].map(|()| create_handle(|out| pleach_result_new(out)));
        assert_recovers_from_oom(|| {
            pleach_parse(Some(&mut parser), Some(&input), Some(&mut result))
        });
        assert_recovers_from_oom(|| {
            pleach_result_list(Some(&result), 0, PLEACH_LIST_SAMPLES, &raw mut *list)
        });
        assert_eq!(pleach_result_count(Some(&list)), 5);
        write_each_format(&result);
        let mut out = MaybeUninit::uninit();
        assert_recovers_from_oom(|| {
            pleach_tree_log_probability(
                Some(&mut parser),
                as_c_chars(penn),
                penn.len(),
                Some(&mut out),
            )
        });
        assert_recovers_from_oom(|| pleach_parser_reserve(Some(&mut parser), 4, 20, 100));
    }
}

#[test]
fn each_kind_of_grammar_pruned_and_exact() {
    for name in ["written", "markov", "scored", "imported"] {
        let file = resolve_path(&format!("tests/fixtures/v1/{name}.pleach"));
        // SAFETY: the path ends in a NUL.
        let grammar = create_handle(|out| unsafe { pleach_grammar_open(file.as_ptr(), out) });
        let input = create_input(&grammar, "owls hunt mice\n\nin in Zorping");
        for exact in [false, true] {
            let mut options = create_handle(|out| pleach_options_new(out));
            assert_recovers_from_oom(|| pleach_options_set_exact(Some(&mut options), exact));
            assert_recovers_from_oom(|| pleach_options_set_k_best(Some(&mut options), 3));
            assert_recovers_from_oom(|| pleach_options_set_samples(Some(&mut options), 3, 0));
            assert_recovers_from_oom(|| pleach_options_set_posteriors(Some(&mut options), true));
            let mut parser =
                create_handle(|out| pleach_parser_new(Some(&grammar), Some(&options), out));
            let mut result = create_handle(|out| pleach_result_new(out));
            assert_recovers_from_oom(|| {
                pleach_parse(Some(&mut parser), Some(&input), Some(&mut result))
            });
            assert!(pleach_result_log_probability(Some(&result), 0).is_finite());
        }
    }
}

#[test]
fn counting_re_estimating_and_saving() {
    let chain = |n: usize| format!("X{n} -> X{} [0.5] | 'z' [0.5]\n", n + 1);
    let wide = |n: usize| format!("S -> A{n} S\nA{n} -> 'z' | 'w{n}' 'z' 'z'\n");
    let directory = tempfile::tempdir().unwrap();
    let file = CString::new(directory.path().join("g").to_str().unwrap()).unwrap();
    for rules in [
        "X -> X X | 'z'".into(),
        "S -> X0 X0 [1]\n".to_owned() + &String::from_iter((0..60).map(chain)),
        "S -> 'z'\n".to_owned() + &String::from_iter((0..500).map(wide)),
    ] {
        let compiled = pleach::rules::compile(rules.as_bytes(), "rules", drop).unwrap();
        let bytes = compiled.as_bytes();
        // SAFETY: the pointer and size are those of a slice.
        let grammar = create_handle(|out| unsafe {
            pleach_grammar_copy(bytes.as_ptr().cast(), bytes.len(), out)
        });
        let (input, mut result) =
            (create_input(&grammar, "z z\n\nq"), create_handle(|out| pleach_result_new(out)));
        let mut parser = create_handle(|out| pleach_parser_new(Some(&grammar), None, out));
        assert_recovers_from_oom(|| {
            pleach_count_trees(Some(&mut parser), Some(&input), Some(&mut result))
        });
        assert_recovers_from_oom(|| {
            pleach_parse(Some(&mut parser), Some(&input), Some(&mut result))
        });
        let estimated = create_handle(|out| {
            pleach_grammar_reestimate(Some(&grammar), Some(&input), 2, None, out)
        });
        // SAFETY: the path ends in a NUL.
        assert_recovers_from_oom(|| unsafe {
            pleach_grammar_save(Some(&estimated), file.as_ptr())
        });
    }
}

#[test]
fn diora() {
    check_induced_model("tests/fixtures/v1/text.diora");
}

#[test]
fn induced_pcfg() {
    check_induced_model("tests/fixtures/v2/text.pcfg");
}

fn check_induced_model(path: &str) {
    let (file, text) = (resolve_path(path), TEXT.to_owned() + &" So".repeat(120));
    let (mut result, mut vectors) =
        (create_handle(|out| pleach_result_new(out)), vec![0.0; 1 << 15]);
    // SAFETY: each pointer is that of a slice with its length, or of a string with its NUL.
    unsafe {
        let model = create_handle(|out| pleach_diora_open(file.as_ptr(), out));
        let models = [Some(&*model); 2];
        let mut parser = create_handle(|out| {
            pleach_diora_parser_new(models.as_ptr(), 2, PLEACH_DIORA_PRIOR, out)
        });
        assert_recovers_from_oom(|| {
            pleach_diora_parse_text(
                Some(&mut parser),
                as_c_chars(&text),
                text.len(),
                Some(&mut result),
            )
        });
        for sentence in 0..pleach_result_count(Some(&result)) {
            let (start, size) = (vectors.as_mut_ptr(), vectors.len());
            assert_recovers_from_oom(|| {
                pleach_diora_span_vectors(Some(&model), Some(&result), sentence, start, size)
            });
        }
    }
    write_each_format(&result);
}

#[test]
fn span_scores() {
    let (values, mut total) = ([0.5; 200], 0.0);
    let scores = pleach_scores {
        values: values.as_ptr(),
        sentences: 1,
        width: 10,
        labels: 2,
        lengths: null(),
    };
    let mut decoder = create_handle(|out| pleach_span_decoder_new(out));
    // SAFETY: the arrays have the stated sizes.
    unsafe {
        assert_recovers_from_oom(|| pleach_span_decoder_best(Some(&mut decoder), Some(&scores)));
        assert_recovers_from_oom(|| {
            pleach_span_decoder_sum(Some(&mut decoder), Some(&scores), &raw mut total, null_mut())
        });
    }
    assert!(total > 19.0);
}

#[test]
fn timed_words() {
    let create_word = |(text, index): (&str, u8)| {
        let start = f64::from(index);
        pleach_timed_word { text: as_c_chars(text), length: text.len(), start, end: start + 0.3 }
    };
    let words: Vec<_> = "owls hunt mice hunt".split(' ').zip(0..).map(create_word).collect();
    create_handle(|out| pleach_speech_new(None, None, out));
    let file = resolve_path("tests/fixtures/v1/scored.pleach");
    // SAFETY: the path ends in a NUL.
    let grammar = create_handle(|out| unsafe { pleach_grammar_open(file.as_ptr(), out) });
    let mut speech = create_handle(|out| pleach_speech_new(Some(&grammar), None, out));
    // SAFETY: the pointer and count are those of a slice.
    assert_recovers_from_oom(|| unsafe {
        pleach_speech_parse(Some(&mut speech), words.as_ptr(), words.len(), false, None)
    });
}
