//! Compares the passes with the reference implementation's values, and with finite differences.

use serde_json::Value;

use super::*;
use crate::Backend;
use crate::chart::spans::SpanChart;
use crate::induce::decode::{Decoding, decode_tree};
use crate::nn::parameters::TensorLayout;
use crate::random::Random;

fn numbers(value: &Value) -> Vec<f32> {
    match value.as_array() {
        Some(items) => items.iter().flat_map(numbers).collect(),
        None => vec![value.as_f64().unwrap() as f32],
    }
}

fn indices(value: &Value) -> Vec<usize> {
    numbers(value).into_iter().map(|number| number as usize).collect()
}

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= 1e-4, "{what}: {found} is not {expected}");
    }
}

/// The indices, in the parameter array, of the elements of a golden matrix.
fn parameter_indices(layout: &Layout, name: &str) -> Vec<usize> {
    let (size, width) = (layout.shape.size, layout.width);
    // Each row of the result is one output, over the inputs of all the parts.
    let matrix = |parts: &[TensorLayout], blocks: usize, inputs: usize| -> Vec<usize> {
        let outputs = (0..blocks * size).map(|output| output / size * width + output % size);
        let row = |output| {
            parts.iter().flat_map(move |part| {
                (0..inputs).map(move |input| part.offset + input * part.columns + output)
            })
        };
        outputs.flat_map(row).collect()
    };
    let (pass, name) = name.split_once('.').unwrap_or(("", name));
    let (pass, blocks) = (layout.passes[usize::from(pass == "out")], layout.gates / width);
    match name {
        "P" => matrix(&[layout.input_projection], 1, layout.shape.input),
        "R" => matrix(&[layout.target_projection], 1, layout.shape.input),
        "V" => matrix(&[layout.leaf], layout.leaf.columns / width, size),
        "root_h" => matrix(&[layout.root], 1, 1),
        "root_c" => matrix(&[layout.root], 2, 1).split_off(size),
        "W1" | "U" => matrix(&[pass.first, pass.second], blocks, size),
        "b1" | "b" => matrix(&[pass.bias], blocks, 1),
        "W2" => matrix(&[pass.output_layer], 1, size),
        "b2" => matrix(&[pass.output_bias], 1, 1),
        "S" => {
            let rows = (0..size)
                .map(|input| pass.first.offset + input * pass.first.columns + layout.gates);
            rows.flat_map(|row| row..row + size).collect()
        }
        _ => panic!("{name}"),
    }
}

/// The mean loss of a batch, the gradient of the weights, and that of the vectors.
fn compute_gradients(
    training_chart: &mut TrainingChart,
    (layout, weights, backend): (&Layout, &[f32], Backend),
    vectors: &[f32],
    counts: [usize; 2],
    loss: Loss,
) -> (f64, Vec<f32>, Vec<f32>) {
    let (mut transposed, mut gradient) =
        (vec![0.0; layout.parameter_count], vec![0.0; layout.parameter_count]);
    layout.transpose(weights, &mut transposed);
    let network =
        Network { layout, weights, transposed: &transposed, backend, split_bias: [0.0; 2] };
    let words = (vectors.len() / layout.shape.input - counts[1]) as f32;
    let total = training_chart.forward(network, vectors, counts, loss, words.recip()).unwrap();
    let mut grads = vec![0.0; vectors.len()];
    training_chart.backward(network, vectors, &mut gradient, &mut grads).unwrap();
    (total / f64::from(words), gradient, grads)
}

fn check_chart(chart: &Chart, layout: &Layout, case: &Value) {
    let mut splits = 0;
    for cell in case["cells"].as_array().unwrap() {
        let span = indices(&cell["i"])[0]..indices(&cell["j"])[0];
        for (is_outside, side) in [(false, "inside"), (true, "outside")] {
            let expected = |part: &str| numbers(&cell[format!("{side}_{part}")]);
            let row = chart.geometry.row(is_outside, span.start, span.len());
            assert_near(chart.vector(layout, is_outside, 0, span.clone()), &expected("h"), "h");
            assert_near(&[chart.cells.s[row]], &expected("s"), "s");
            if layout.memory > 0 {
                assert_near(
                    &chart.cells.c[row * layout.width..][..layout.shape.size],
                    &expected("c"),
                    "c",
                );
            }
        }
        if span.len() > 1 {
            assert_near(
                chart.split_scores(0, span.start, span.len()),
                &numbers(&cell["split_scores"]),
                "t",
            );
            splits += 1;
        }
    }
    assert!(splits > 0);
}

fn check_golden(text: &str, composition: Composition) {
    let golden: Value = serde_json::from_str(text).unwrap();
    let (size, input) = (indices(&golden["d"])[0], indices(&golden["embedding_dim"])[0]);
    let layout = Layout::new(Shape { composition, size, input, codes: 0 }).unwrap();
    let names = golden["weights"].as_object().unwrap().keys().filter(|name| *name != "E");
    let (mut weights, table) =
        (vec![0.0; layout.parameter_count], numbers(&golden["weights"]["E"]));
    for name in names.clone() {
        for (index, value) in
            parameter_indices(&layout, name).into_iter().zip(numbers(&golden["weights"][name]))
        {
            weights[index] = value;
        }
    }
    let mut training_chart = TrainingChart::default();
    let backends = Vec::from_iter(Backend::list_testable());
    for (case, backend) in golden["cases"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|case| backends.iter().map(move |&b| (case, b)))
    {
        let (words, negatives) = (indices(&case["words"]), indices(&case["negatives"]));
        let ids = words.iter().chain(&negatives);
        let vectors: Vec<_> =
            ids.clone().flat_map(|id| &table[id * input..][..input]).copied().collect();
        let losses = [(Loss::Softmax, "softmax"), (Loss::Margin, "margin")];
        for (loss, name) in losses {
            let model = (&layout, &weights[..], backend);
            let (mean, gradient, grads) =
                compute_gradients(&mut training_chart, model, &vectors, [1, negatives.len()], loss);
            check_chart(&training_chart.chart, &layout, case);
            assert_near(&[mean as f32], &numbers(&case[format!("{name}_loss")]), name);
            let expected = &case[format!("{name}_grads")];
            for name in names.clone() {
                let found: Vec<_> =
                    parameter_indices(&layout, name).iter().map(|&index| gradient[index]).collect();
                assert_near(&found, &numbers(&expected[name]), name);
            }
            let mut of_table = vec![0.0; table.len()];
            for (id, grads) in ids.clone().zip(grads.chunks(input)) {
                add_rows(&mut of_table[id * input..][..input], grads);
            }
            assert_near(&of_table, &numbers(&expected["E"]), "E");
        }
        let (mut spans, splits) =
            (Vec::new(), |start, width| training_chart.chart.split_scores(0, start, width));
        decode_tree(
            &mut SpanChart::default(),
            backend,
            words.len(),
            Decoding::Greedy,
            splits,
            &mut spans,
        )
        .unwrap();
        let phrases =
            spans.iter().filter(|span| span.len() > 1).flat_map(|span| [span.start, span.end]);
        assert_eq!(phrases.collect::<Vec<_>>(), indices(&case["tree_spans"]));
    }
}

#[test]
fn the_mlp_equals_the_original() {
    check_golden(include_str!("../../../tests/golden/golden-mlp.json"), Composition::Mlp);
}

#[test]
fn the_shared_mlp_equals_the_original() {
    check_golden(
        include_str!("../../../tests/golden/golden-mlp-shared.json"),
        Composition::SharedMlp,
    );
}

#[test]
fn the_tree_lstm_equals_the_original() {
    check_golden(include_str!("../../../tests/golden/golden-treelstm.json"), Composition::TreeLstm);
}

#[test]
fn code_scores_are_those_of_the_vector_before_the_codebook() {
    let shape = Shape { composition: Composition::Mlp, size: 16, input: 4, codes: 5 };
    let (layout, mut random) = (Layout::new(shape).unwrap(), Random::new(1));
    let [mut weights, mut transposed] = [(); 2].map(|()| vec![0.0; layout.parameter_count]);
    layout.initialize(&mut weights, &mut random);
    layout.transpose(&weights, &mut transposed);
    let (backend, split_bias) = (Backend::Portable, [0.0; 2]);
    let network = Network {
        layout: &layout,
        weights: &weights,
        transposed: &transposed,
        backend,
        split_bias,
    };
    let (mut chart, leaves) = (Chart::default(), [(); 12].map(|()| random.normal()));
    chart.inside(network, &leaves, 1).unwrap();
    let (mut actual, mut query, mut expected) = ([0.0; 5], [0.0; 16], [0.0; 5]);
    chart.write_code_scores(0, 1..3, &mut actual);
    let mut vector = chart.mixtures[16 * chart.geometry.row(false, 1, 2)..][..16].to_vec();
    network.apply(layout.query, &vector, &mut query);
    network.apply(layout.codes, &query, &mut expected);
    assert_near(&actual, &expected, "code scores");
    // Adding the codes, weighted by those scores, gives the cell.
    network.accumulate_transposed(layout.codes, &actual, &mut vector);
    crate::induce::suffixes::normalize(&mut vector);
    assert_near(chart.vector(&layout, false, 0, 1..3), &vector, "cell");
}

/// Uses three sentences of five words, to test the batch's row order too.
#[test]
fn gradients_with_a_codebook_equal_finite_differences() {
    for composition in Composition::ALL {
        let layout = Layout::new(Shape { composition, size: 6, input: 4, codes: 5 }).unwrap();
        let (mut random, mut weights) = (Random::new(1), vec![0.0; layout.parameter_count]);
        layout.initialize(&mut weights, &mut random);
        let vectors: Vec<_> = (0..(15 + 3) * 4).map(|_| random.normal()).collect();
        let mut training_chart = TrainingChart::default();
        let mut run = |weights: &[f32]| {
            compute_gradients(
                &mut training_chart,
                (&layout, weights, Backend::Portable),
                &vectors,
                [3, 3],
                Loss::Softmax,
            )
        };
        let gradient = run(&weights).1;
        for part in [layout.codes, layout.query, layout.input_projection, layout.passes[1].first] {
            let live = part.range().filter(|&index| weights[index] != 0.0);
            let (mut squared_errors, mut squares) = (0.0, 0.0);
            for index in live {
                let [above, below] = [1e-3, -1e-3].map(|step| {
                    let mut moved = weights.clone();
                    moved[index] += step;
                    run(&moved).0
                });
                squared_errors += ((above - below) / 2e-3 - f64::from(gradient[index])).powi(2);
                squares += f64::from(gradient[index]).powi(2);
            }
            assert!(
                squared_errors < 4e-4 * squares,
                "{composition:?} {part:?}: {squared_errors} of {squares}"
            );
        }
        let padding = weights.iter().zip(&gradient).filter(|(weight, _)| **weight == 0.0);
        assert!(padding.map(|(_, gradient)| gradient).all(|&gradient| gradient == 0.0));
    }
}
