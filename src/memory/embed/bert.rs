//! A BERT encoder with mean pooling, which reads each weight from its file as it needs it.
//!
//! Four fifths of the file are the table of words, of which a prompt needs twenty rows. The
//! inference libraries load all of it, which takes seconds and a gigabyte.

use std::f32::consts::FRAC_1_SQRT_2;
use std::fs::File;
use std::hash::Hasher;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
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
        let sum = self.rows(WORDS, &texts.concat())?
            + self.rows("embeddings.position_embeddings.weight", &positions)?
            + self.rows("embeddings.token_type_embeddings.weight", &[0])?;
        let mut state = self.normalise(sum, "embeddings")?;
        for number in 0..self.shape.num_hidden_layers {
            let part = |name: &str| format!("encoder.layer.{number}.{name}");
            let attended = self.attend(&state, &part("attention.self"), &spans)?;
            let attended = self.linear(&attended, &part("attention.output.dense"))?;
            state = self.normalise(add(attended, &state)?, &part("attention.output"))?;
            let widened = self.linear(&state, &part("intermediate.dense"))?.mapv_into(gelu);
            let narrowed = self.linear(&widened, &part("output.dense"))?;
            state = self.normalise(add(narrowed, &state)?, &part("output"))?;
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
                attention_weights(queries.slice_each_axis(head), keys.slice_each_axis(head))
                    .dot(&values.slice_each_axis(head))
                    .assign_to(attended.slice_each_axis_mut(head));
            }
        }
        Ok(attended)
    }

    fn linear(&self, input: &Matrix, name: &str) -> Result<Matrix> {
        let weight = self.whole(&format!("{name}.weight"), input.ncols())?;
        let bias = self.whole(&format!("{name}.bias"), weight.nrows())?;
        add(input.dot(&weight.t()), &bias)
    }

    fn normalise(&self, mut state: Matrix, part: &str) -> Result<Matrix> {
        let width = state.ncols();
        let weight = self.whole(&format!("{part}.LayerNorm.weight"), width)?;
        let bias = self.whole(&format!("{part}.LayerNorm.bias"), width)?;
        for mut token in state.rows_mut() {
            token -= token.sum() / width as f32;
            token /= (token.dot(&token) / width as f32 + self.shape.layer_norm_eps).sqrt();
            token *= &weight.row(0);
        }
        add(state, &bias)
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

/// Checked, since the shapes come from a file. `other` may be one row for all.
fn add(matrix: Matrix, other: &Matrix) -> Result<Matrix> {
    let other = other.broadcast(matrix.dim()).with_context(|| {
        message!("the weights do not fit each other", "重みの形が互いに合いません")
    })?;
    Ok(matrix + other)
}

/// The softmax of each query's scaled products with the keys.
fn attention_weights(queries: ArrayView2<f32>, keys: ArrayView2<f32>) -> Matrix {
    let mut weights = queries.dot(&keys.t()) / (queries.ncols() as f32).sqrt();
    for mut row in weights.rows_mut() {
        let highest = row.fold(f32::MIN, |highest, score| highest.max(*score));
        row.mapv_inplace(|score| (score - highest).exp());
        row /= row.sum();
    }
    weights
}

fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + libm::erff(x * FRAC_1_SQRT_2))
}
