//! The acoustic model: a multilayer perceptron from spliced frames to the scores of HMM states.

use fastrand::Rng;
use ndarray::Zip;
use ndarray::prelude::*;
use rayon::prelude::*;

use super::parameters::Layer;

const BATCH_SIZE: usize = 256;
/// The number of examples of a batch that one thread takes. It is fixed, so that the result does not
/// depend on the number of threads.
const SHARD_SIZE: usize = 128;
const PEAK_LEARNING_RATE: f32 = 0.003;
const BETAS: [f32; 2] = [0.9, 0.98];

/// Replaces each row with its softmax.
pub(super) fn apply_softmax(mut logits: Array2<f32>) -> Array2<f32> {
    for mut row in logits.outer_iter_mut() {
        let max_logit = row.fold(f32::MIN, |a, &b| a.max(b));
        // The floor keeps products of probabilities from being subnormal, which is slow.
        row.mapv_inplace(|logit| (logit - max_logit).max(-18.0).exp());
        row /= row.sum();
    }
    logits
}

pub(super) struct Adam {
    first_moment: Array2<f32>,
    second_moment: Array2<f32>,
    step_count: i32,
}

impl Adam {
    pub fn new(shape: (usize, usize)) -> Self {
        Self {
            first_moment: Array2::zeros(shape),
            second_moment: Array2::zeros(shape),
            step_count: 0,
        }
    }

    pub fn update(
        &mut self,
        weights: &mut Array2<f32>,
        gradient: &Array2<f32>,
        learning_rate: f32,
    ) {
        self.step_count += 1;
        let [first_correction, second_correction] =
            BETAS.map(|beta| 1.0 - beta.powi(self.step_count));
        let step_size = learning_rate * second_correction.sqrt() / first_correction;
        let moments = Zip::from(&mut self.first_moment).and(&mut self.second_moment);
        moments.and(weights).and(gradient).for_each(|first, second, weight, &derivative| {
            // The offset keeps the moments of an unused weight from being subnormal.
            let derivative = derivative + 1e-15;
            *first += (1.0 - BETAS[0]) * (derivative - *first);
            *second += (1.0 - BETAS[1]) * (derivative * derivative - *second);
            *weight -= step_size * *first / (second.sqrt() + 1e-8);
        });
    }
}

/// Returns a row for each of `indices`: the concatenation of the frames at `offsets` from it.
pub(super) fn splice_frames(
    frames: ArrayView2<f32>,
    offsets: &[i32],
    indices: impl ExactSizeIterator<Item = usize>,
) -> Array2<f32> {
    let shape = (indices.len(), offsets.len() * frames.ncols());
    let mut values = Vec::with_capacity(shape.0 * shape.1);
    for index in indices {
        for &offset in offsets {
            let row =
                frames.row(index.saturating_add_signed(offset as isize).min(frames.nrows() - 1));
            values.extend_from_slice(row.as_slice().expect("the frames are row-major"));
        }
    }
    Array2::from_shape_vec(shape, values).expect("each row has all its frames")
}

/// An affine function: a row of weights for each input, and then a row of biases.
#[derive(Clone)]
pub(super) struct Affine(Array2<f32>);

impl Affine {
    pub fn new(weights: ArrayView2<f32>, biases: ArrayView1<f32>) -> Self {
        let values = weights.iter().chain(&biases).copied().collect();
        Self(
            Array2::from_shape_vec((weights.nrows() + 1, biases.len()), values)
                .expect("each output has a bias"),
        )
    }

    /// Converts a validated layer.
    pub fn from_layer(Layer { weights, biases }: &Layer) -> Self {
        let shape = (weights.len() / biases.len(), biases.len());
        Self::new(
            ArrayView2::from_shape(shape, weights).expect("the layer is valid"),
            aview1(biases),
        )
    }

    pub fn to_layer(&self) -> Layer {
        Layer {
            weights: self.get_weights().iter().copied().collect(),
            biases: self.0.slice(s![-1, ..]).to_vec(),
        }
    }

    pub fn get_weights(&self) -> ArrayView2<'_, f32> {
        self.0.slice(s![..-1, ..])
    }

    pub fn apply(&self, inputs: ArrayView2<f32>) -> Array2<f32> {
        let mut outputs = Array2::zeros((inputs.nrows(), self.0.ncols()));
        outputs.assign(&self.0.slice(s![-1, ..]));
        ndarray::linalg::general_mat_mul(1.0, &inputs, &self.get_weights(), 1.0, &mut outputs);
        outputs
    }

    /// Adds `offsets` to the outputs, and then multiplies them by `scale`.
    pub fn adjust_outputs(&mut self, offsets: ArrayView1<f32>, scale: f32) {
        self.0.slice_mut(s![-1, ..]).scaled_add(1.0, &offsets);
        self.0 *= scale;
    }
}

/// Affine layers with ReLUs between them.
#[derive(Clone)]
pub(super) struct Network {
    /// The offsets of the frames that are concatenated into an input.
    pub frame_offsets: Vec<i32>,
    pub layers: Vec<Affine>,
}

impl Network {
    /// Creates a network with random weights. `sizes` has the size of the input and of each layer's output.
    pub fn new(frame_offsets: &[i32], sizes: &[usize], random: &mut Rng) -> Self {
        let layers = sizes.array_windows().map(|&[input_size, output_size]| {
            let width = (12.0 / input_size as f32).sqrt();
            let weights = Array2::from_shape_simple_fn((input_size, output_size), || {
                width * (random.f32() - 0.5)
            });
            Affine::new(weights.view(), Array1::zeros(output_size).view())
        });
        Self { frame_offsets: frame_offsets.into(), layers: layers.collect() }
    }

    /// Returns the input of each layer, and the output of the last.
    fn compute_activations(&self, inputs: Array2<f32>) -> (Vec<Array2<f32>>, Array2<f32>) {
        let (mut activations, mut outputs) = (Vec::new(), inputs);
        for layer in &self.layers {
            if !activations.is_empty() {
                outputs.mapv_inplace(|value| value.max(0.0));
            }
            let next = layer.apply(outputs.view());
            activations.push(std::mem::replace(&mut outputs, next));
        }
        (activations, outputs)
    }

    /// Returns a row of scores for each of the `frames` at `indices`.
    pub fn score_frames(
        &self,
        frames: ArrayView2<f32>,
        indices: std::ops::Range<usize>,
    ) -> Array2<f32> {
        self.compute_activations(splice_frames(frames, &self.frame_offsets, indices)).1
    }

    /// Returns each layer's gradient of the summed cross-entropy.
    fn compute_gradients(
        &self,
        inputs: Array2<f32>,
        labels: impl Iterator<Item = u16>,
    ) -> Vec<Array2<f32>> {
        let (activations, logits) = self.compute_activations(inputs);
        let mut derivatives = apply_softmax(logits);
        labels.enumerate().for_each(|(row, label)| derivatives[[row, label.into()]] -= 1.0);
        let mut gradients = Vec::new();
        for (index, (layer, inputs)) in self.layers.iter().zip(&activations).enumerate().rev() {
            let mut gradient = Array2::zeros(layer.0.dim());
            ndarray::linalg::general_mat_mul(
                1.0,
                &inputs.t(),
                &derivatives,
                0.0,
                &mut gradient.slice_mut(s![..-1, ..]),
            );
            gradient.slice_mut(s![-1, ..]).assign(&derivatives.sum_axis(Axis(0)));
            gradients.insert(0, gradient);
            if index > 0 {
                derivatives = derivatives.dot(&layer.get_weights().t());
                derivatives.zip_mut_with(inputs, |derivative, &input| {
                    *derivative *= f32::from(input > 0.0)
                });
            }
        }
        gradients
    }

    /// Trains for one epoch on `examples`, each a frame's index and its state, with a learning rate that
    /// decays linearly. Uniform noise of standard deviation `noise` is added to the inputs.
    pub fn train_epoch(
        &mut self,
        frames: ArrayView2<f32>,
        examples: &mut [(usize, u16)],
        noise: f32,
        random: &mut Rng,
    ) {
        random.shuffle(examples);
        let mut optimizers: Vec<_> =
            self.layers.iter().map(|layer| Adam::new(layer.0.dim())).collect();
        let batch_count = examples.len().div_ceil(BATCH_SIZE);
        for (step, batch) in examples.chunks(BATCH_SIZE).enumerate() {
            let shards: Vec<_> =
                batch.chunks(SHARD_SIZE).map(|shard| (shard, random.fork())).collect();
            let compute_shard = |(shard, mut random): (&[(usize, u16)], Rng)| {
                let mut inputs = splice_frames(
                    frames,
                    &self.frame_offsets,
                    shard.iter().map(|example| example.0),
                );
                inputs.mapv_inplace(|value| value + noise * 12_f32.sqrt() * (random.f32() - 0.5));
                self.compute_gradients(inputs, shard.iter().map(|example| example.1))
            };
            let mut gradients: Vec<_> = shards.into_par_iter().map(compute_shard).collect();
            let (totals, rest) = gradients.split_first_mut().expect("a batch is not empty");
            let learning_rate = PEAK_LEARNING_RATE * (1.0 - step as f32 / batch_count as f32);
            for (index, (layer, optimizer)) in
                self.layers.iter_mut().zip(&mut optimizers).enumerate()
            {
                rest.iter().for_each(|shard| totals[index] += &shard[index]);
                optimizer.update(&mut layer.0, &totals[index], learning_rate);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_equals_finite_differences() {
        let mut random = Rng::with_seed(2);
        let network = Network::new(&[0], &[3, 5, 4], &mut random);
        let (inputs, labels) =
            (Array2::from_shape_simple_fn((2, 3), || random.f32() - 0.3), [1, 3]);
        for (layer, gradient) in
            network.compute_gradients(inputs.clone(), labels.into_iter()).iter().enumerate()
        {
            assert!(gradient.iter().any(|derivative| derivative.abs() > 0.05));
            for (index, derivative) in gradient.indexed_iter() {
                let [above, below] = [1e-3, -1e-3].map(|step| {
                    let mut perturbed = network.clone();
                    perturbed.layers[layer].0[index] += step;
                    let probabilities = apply_softmax(perturbed.score_frames(inputs.view(), 0..2));
                    -(probabilities[[0, 1]] * probabilities[[1, 3]]).ln()
                });
                assert!(
                    ((above - below) / 2e-3 - derivative).abs() < 2e-3,
                    "layer {layer}, {index:?}"
                );
            }
        }
    }
}
