//! A BERT encoder with mean pooling, which reads each weight from its file as it needs it.
//!
//! Four fifths of the file are the table of words, of which a prompt needs twenty rows. candle's own
//! BERT loads all of it, which takes seconds and a gigabyte.

use std::fs::File;
use std::hash::Hasher;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor};
use candle_nn::ops;
use safetensors::tensor::{Dtype, Metadata};
use serde::Deserialize;

const WORDS: &str = "embeddings.word_embeddings.weight";
const MAX_HEADER_BYTES: u64 = 1 << 20;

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
        let shape = serde_json::from_slice(
            &std::fs::read(folder.join("config.json")).context("config.json")?,
        )
        .context("config.json")?;
        let file = File::open(folder.join("model.safetensors")).context("model.safetensors")?;
        let mut length = [0; 8];
        file.read_exact_at(&mut length, 0).context("model.safetensors is empty")?;
        let length = u64::from_le_bytes(length);
        ensure!(length <= MAX_HEADER_BYTES, "model.safetensors is not a safetensors file");
        let mut header = vec![0; length as usize];
        file.read_exact_at(&mut header, 8)?;
        let tensors: Metadata = serde_json::from_slice(&header).context("model.safetensors")?;
        ensure!(
            file.metadata()?.len() == 8 + length + tensors.data_len() as u64,
            "model.safetensors is incomplete"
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
        for sample in [self.rows(WORDS, &[0, 4])?, self.whole(&last)?] {
            hasher.write(bytemuck::cast_slice(&sample.flatten_all()?.to_vec1::<f32>()?));
        }
        Ok(hasher.finish().cast_signed())
    }

    /// The tokens of all texts form one matrix, so that each weight is read once and none is padding.
    pub fn embed(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let positions: Vec<u32> = texts.iter().flat_map(|text| 0..text.len() as u32).collect();
        let spans: Vec<(usize, usize)> = texts
            .iter()
            .scan(0, |next, text| Some((std::mem::replace(next, *next + text.len()), text.len())))
            .collect();
        let sum = (self.rows(WORDS, &texts.concat())?
            + self.rows("embeddings.position_embeddings.weight", &positions)?)?;
        let sum =
            sum.broadcast_add(&self.rows("embeddings.token_type_embeddings.weight", &[0])?)?;
        let mut state = self.normalise(&sum, "embeddings")?;
        for layer in
            (0..self.shape.num_hidden_layers).map(|number| format!("encoder.layer.{number}"))
        {
            let attended = self.linear(
                &self.attend(&state, &layer, &spans)?,
                &format!("{layer}.attention.output.dense"),
            )?;
            state = self.normalise(&(attended + state)?, &format!("{layer}.attention.output"))?;
            let widened =
                self.linear(&state, &format!("{layer}.intermediate.dense"))?.gelu_erf()?;
            let narrowed = self.linear(&widened, &format!("{layer}.output.dense"))?;
            state = self.normalise(&(narrowed + state)?, &format!("{layer}.output"))?;
        }
        spans
            .iter()
            .map(|(start, length)| Ok(state.narrow(0, *start, *length)?.mean(0)?.to_vec1()?))
            .collect()
    }

    fn attend(&self, state: &Tensor, layer: &str, spans: &[(usize, usize)]) -> Result<Tensor> {
        let (heads, width) = (self.shape.num_attention_heads, self.shape.hidden_size);
        let project = |role| self.linear(state, &format!("{layer}.attention.self.{role}"));
        let (queries, keys, values) = (project("query")?, project("key")?, project("value")?);
        let within_text = |&(start, length): &(usize, usize)| {
            let by_head = |all: &Tensor| {
                all.narrow(0, start, length)?
                    .reshape((length, heads, width / heads))?
                    .transpose(0, 1)?
                    .contiguous()
            };
            let scores = (by_head(&queries)?.matmul(&by_head(&keys)?.t()?)?
                / ((width / heads) as f64).sqrt())?;
            ops::softmax_last_dim(&scores)?
                .matmul(&by_head(&values)?)?
                .transpose(0, 1)?
                .reshape((length, width))
        };
        Ok(Tensor::cat(&spans.iter().map(within_text).collect::<Result<Vec<_>, _>>()?, 0)?)
    }

    fn linear(&self, input: &Tensor, name: &str) -> Result<Tensor> {
        let product = input.matmul(&self.whole(&format!("{name}.weight"))?.t()?)?;
        Ok(product.broadcast_add(&self.whole(&format!("{name}.bias"))?)?)
    }

    fn normalise(&self, input: &Tensor, part: &str) -> Result<Tensor> {
        let [weight, bias] =
            ["weight", "bias"].map(|end| self.whole(&format!("{part}.LayerNorm.{end}")));
        Ok(ops::layer_norm(input, &weight?, &bias?, self.shape.layer_norm_eps)?)
    }

    fn whole(&self, name: &str) -> Result<Tensor> {
        let (start, shape) = self.place_of(name)?;
        let mut values = vec![0f32; shape.iter().product()];
        self.file.read_exact_at(bytemuck::cast_slice_mut(&mut values), start)?;
        Ok(Tensor::from_vec(values, shape, &Device::Cpu)?)
    }

    fn rows(&self, name: &str, rows: &[u32]) -> Result<Tensor> {
        let ((start, shape), width) = (self.place_of(name)?, self.shape.hidden_size);
        let fits = shape.len() == 2
            && shape[1] == width
            && width > 0
            && rows.iter().all(|row| (*row as usize) < shape[0]);
        ensure!(fits, "{name} does not fit config.json and tokenizer.json");
        let mut values = vec![0f32; rows.len() * width];
        for (row, values) in rows.iter().zip(values.chunks_mut(width)) {
            self.file.read_exact_at(
                bytemuck::cast_slice_mut(values),
                start + u64::from(*row) * width as u64 * 4,
            )?;
        }
        Ok(Tensor::from_vec(values, (rows.len(), width), &Device::Cpu)?)
    }

    fn place_of(&self, name: &str) -> Result<(u64, &[usize])> {
        let info = self.tensors.info(name).filter(|info| info.dtype == Dtype::F32);
        let info = info.with_context(|| format!("model.safetensors has no 32-bit {name}"))?;
        Ok((self.data_start + info.data_offsets.0 as u64, &info.shape))
    }
}
