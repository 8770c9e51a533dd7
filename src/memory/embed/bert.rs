//! A BERT encoder with mean pooling, which reads each weight from its file as it needs it.
//!
//! Four fifths of the file are the table of words, of which a prompt needs twenty rows. The
//! inference libraries load all of it, which takes seconds and a gigabyte.
//!
//! What is not a matrix product is a plain loop, since ndarray's own are slow in a debug build.

use std::f32::consts::FRAC_1_SQRT_2;
use std::fs::File;
use std::hash::Hasher;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, AxisDescription, Slice};
use safetensors::tensor::{Dtype, Metadata};
use serde::Deserialize;

use crate::text::message;

const WORDS: &str = "embeddings.word_embeddings.weight";
const TOKENS: Axis = Axis(0);
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// One row for each token, or a weight.
type Matrix = Array2<f32>;

pub struct Bert {
    shape: Shape,
    file: File,
    tensors: Metadata,
    data_start: u64,
}

#[derive(Deserialize)]
struct Shape {
    hidden_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f32,
}

impl Bert {
    pub fn open(folder: &Path) -> Result<Self> {
        let shape: Shape = serde_json::from_slice(
            &std::fs::read(folder.join("config.json")).context("config.json")?,
        )
        .context("config.json")?;
        ensure!(
            shape.hidden_size > 0 && shape.hidden_size.is_multiple_of(shape.num_attention_heads),
            message!(
                "config.json: hidden_size is not a multiple of num_attention_heads",
                "config.json: hidden_size が num_attention_heads の倍数ではありません"
            )
        );
        let file = File::open(folder.join("model.safetensors")).context("model.safetensors")?;
        let mut length = [0; 8];
        file.read_exact_at(&mut length, 0).with_context(|| {
            message!("model.safetensors is empty", "model.safetensors が空です")
        })?;
        let length = u64::from_le_bytes(length);
        ensure!(
            length <= MAX_HEADER_BYTES,
            message!(
                "model.safetensors is not a safetensors file",
                "model.safetensors は safetensors 形式ではありません"
            )
        );
        let mut header = vec![0; length as usize];
        file.read_exact_at(&mut header, 8)?;
        let tensors: Metadata = serde_json::from_slice(&header).context("model.safetensors")?;
        ensure!(
            file.metadata()?.len() == 8 + length + tensors.data_len() as u64,
            message!("model.safetensors is incomplete", "model.safetensors が不完全です")
        );
        Ok(Self { shape, file, tensors, data_start: 8 + length })
    }

    /// Tells this model from another of the same shape.
    pub fn fingerprint(&self) -> Result<i64> {
        let mut hasher = fnv::FnvHasher::default();
        let last = format!(
            "encoder.layer.{}.output.dense.bias",
            self.shape.num_hidden_layers.saturating_sub(1)
        );
        let width = self.shape.hidden_size;
        for sample in [self.rows(WORDS, &[0, 4])?, self.whole(&last, width)?] {
            sample.iter().for_each(|value| hasher.write(&value.to_ne_bytes()));
        }
        Ok(hasher.finish().cast_signed())
    }

    /// The tokens of all texts form one matrix, so each weight is read once and none is padding.
    pub fn embed(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let positions: Vec<u32> = texts.iter().flat_map(|text| 0..text.len() as u32).collect();
        let spans: Vec<Range<usize>> = texts
            .iter()
            .scan(0, |next, text| Some(std::mem::replace(next, *next + text.len())..*next))
            .collect();
        let words = self.rows(WORDS, &texts.concat())?;
        let places = self.rows("embeddings.position_embeddings.weight", &positions)?
            + self.rows("embeddings.token_type_embeddings.weight", &[0])?;
        let mut state = self.add_and_normalise(words, &places, "embeddings")?;
        for number in 0..self.shape.num_hidden_layers {
            let part = |name: &str| format!("encoder.layer.{number}.{name}");
            let attended = self.attend(&state, &part("attention.self"), &spans)?;
            let attended = self.linear(&attended, &part("attention.output.dense"))?;
            state = self.add_and_normalise(attended, &state, &part("attention.output"))?;
            let widened = gelu(self.linear(&state, &part("intermediate.dense"))?);
            let narrowed = self.linear(&widened, &part("output.dense"))?;
            state = self.add_and_normalise(narrowed, &state, &part("output"))?;
        }
        let mean = |span: Range<usize>| {
            let mean = state.slice_axis(TOKENS, span.into()).mean_axis(TOKENS);
            Ok(mean
                .with_context(|| {
                    message!("a text has no tokens", "トークンのないテキストがあります")
                })?
                .to_vec())
        };
        spans.into_iter().map(mean).collect()
    }

    fn attend(&self, state: &Matrix, name: &str, spans: &[Range<usize>]) -> Result<Matrix> {
        let project = |role| {
            let projected = self.linear(state, &format!("{name}.{role}"))?;
            ensure!(
                projected.dim() == state.dim(),
                message!(
                    "{name}.{role} does not fit config.json",
                    "{name}.{role} が config.json と合いません"
                )
            );
            Ok(projected)
        };
        let queries = project("query")?;
        let keys = project("key")?;
        let values = project("value")?;
        let head_width = self.shape.hidden_size / self.shape.num_attention_heads;
        let mut attended = Matrix::zeros(state.dim());
        for span in spans {
            for start in (0..self.shape.hidden_size).step_by(head_width) {
                let head = |along: AxisDescription| match along.axis {
                    TOKENS => Slice::from(span.clone()),
                    _ => Slice::from(start..start + head_width),
                };
                let weights =
                    attention_weights(queries.slice_each_axis(head), keys.slice_each_axis(head));
                let mut output = attended.slice_each_axis_mut(head);
                general_mat_mul(1.0, &weights, &values.slice_each_axis(head), 0.0, &mut output);
            }
        }
        Ok(attended)
    }

    fn linear(&self, input: &Matrix, name: &str) -> Result<Matrix> {
        let weight = self.whole(&format!("{name}.weight"), input.ncols())?;
        let bias = self.whole(&format!("{name}.bias"), weight.nrows())?;
        let biases = flat(&bias).repeat(input.nrows());
        let mut output = Matrix::from_shape_vec((input.nrows(), weight.nrows()), biases)?;
        general_mat_mul(1.0, input, &weight.t(), 1.0, &mut output);
        Ok(output)
    }

    fn add_and_normalise(&self, mut state: Matrix, other: &Matrix, part: &str) -> Result<Matrix> {
        ensure!(
            state.dim() == other.dim(),
            message!("{part} does not fit config.json", "{part} が config.json と合いません")
        );
        let width = state.ncols();
        let weight = self.whole(&format!("{part}.LayerNorm.weight"), width)?;
        let bias = self.whole(&format!("{part}.LayerNorm.bias"), width)?;
        let weight = flat(&weight);
        let bias = flat(&bias);
        let tokens = flat_mut(&mut state).chunks_mut(width).zip(flat(other).chunks(width));
        for (token, other) in tokens {
            let mut sum = 0.0;
            for at in 0..width {
                token[at] += other[at];
                sum += token[at];
            }
            let mean = sum / width as f32;
            let mut squares = 0.0;
            for value in &mut *token {
                *value -= mean;
                squares += *value * *value;
            }
            let scale = (squares / width as f32 + self.shape.layer_norm_eps).sqrt().recip();
            for at in 0..width {
                token[at] = token[at] * scale * weight[at] + bias[at];
            }
        }
        Ok(state)
    }

    /// A weight with `width` columns. One with a single dimension becomes one row.
    fn whole(&self, name: &str, width: usize) -> Result<Matrix> {
        let (start, shape) = self.place_of(name)?;
        let height = match *shape {
            [columns] if columns == width => 1,
            [rows, columns] if rows > 0 && columns == width => rows,
            _ => bail!(message!(
                "{name} does not fit config.json",
                "{name} が config.json と合いません"
            )),
        };
        let mut values = vec![0f32; height * width];
        self.file.read_exact_at(bytemuck::cast_slice_mut(&mut values), start)?;
        Ok(Matrix::from_shape_vec((height, width), values)?)
    }

    fn rows(&self, name: &str, rows: &[u32]) -> Result<Matrix> {
        let (start, shape) = self.place_of(name)?;
        let width = self.shape.hidden_size;
        let fits = shape.len() == 2
            && shape[1] == width
            && rows.iter().all(|row| (*row as usize) < shape[0]);
        ensure!(
            fits,
            message!(
                "{name} does not fit config.json and tokenizer.json",
                "{name} が config.json、tokenizer.json と合いません"
            )
        );
        let mut values = vec![0f32; rows.len() * width];
        for (row, values) in rows.iter().zip(values.chunks_mut(width)) {
            self.file.read_exact_at(
                bytemuck::cast_slice_mut(values),
                start + u64::from(*row) * width as u64 * 4,
            )?;
        }
        Ok(Matrix::from_shape_vec((rows.len(), width), values)?)
    }

    fn place_of(&self, name: &str) -> Result<(u64, &[usize])> {
        let info = self.tensors.info(name).filter(|info| info.dtype == Dtype::F32);
        let info = info.with_context(|| {
            message!(
                "model.safetensors has no 32-bit {name}",
                "model.safetensors に 32 ビットの {name} がありません"
            )
        })?;
        Ok((self.data_start + info.data_offsets.0 as u64, &info.shape))
    }
}

/// The softmax of each query's scaled products with the keys.
fn attention_weights(queries: ArrayView2<f32>, keys: ArrayView2<f32>) -> Matrix {
    let count = queries.nrows();
    let mut weights = Matrix::zeros((count, count));
    general_mat_mul(
        (queries.ncols() as f32).sqrt().recip(),
        &queries,
        &keys.t(),
        0.0,
        &mut weights,
    );
    for row in flat_mut(&mut weights).chunks_mut(count.max(1)) {
        let highest = row.iter().copied().fold(f32::MIN, f32::max);
        let mut sum = 0.0;
        for score in &mut *row {
            *score = (*score - highest).exp();
            sum += *score;
        }
        for score in row {
            *score /= sum;
        }
    }
    weights
}

fn gelu(mut matrix: Matrix) -> Matrix {
    for x in flat_mut(&mut matrix) {
        *x *= 0.5 * (1.0 + libm::erff(*x * FRAC_1_SQRT_2));
    }
    matrix
}

fn flat(matrix: &Matrix) -> &[f32] {
    matrix.as_slice().expect("made row by row")
}

fn flat_mut(matrix: &mut Matrix) -> &mut [f32] {
    matrix.as_slice_mut().expect("made row by row")
}
