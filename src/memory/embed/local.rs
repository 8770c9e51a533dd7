//! The local model's files: finding them, downloading them, and opening them quickly.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::bert::Bert;
use super::pieces::{self, Pieces};
use crate::config::{self, Paths};
use crate::memory::Progress;
use crate::system::{files, http};
use crate::text::{ProblemKind, message, tr};

const OWNER: &str = "sentence-transformers";
const NAME: &str = "paraphrase-multilingual-MiniLM-L12-v2";
const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

pub struct Model {
    pub id: i64,
    bert: Bert,
    pieces: Pieces,
}

impl Model {
    pub fn open(settings: &config::Memory, paths: &Paths) -> Result<Self> {
        let folder = folder(settings, paths);
        let bert = Bert::open(&folder).map_err(|error| not_ready(&folder, &error))?;
        let id = bert.fingerprint()?;
        Ok(Self {
            pieces: Pieces::open(&compiled(paths, id))
                .map_err(|error| not_ready(&folder, &error))?,
            id,
            bert,
        })
    }

    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.bert.embed(&texts.iter().map(|text| self.pieces.encode(text)).collect::<Vec<_>>())
    }
}

/// Fetches what is missing if `download` allows it, and compiles the vocabulary once.
pub fn prepare(settings: &config::Memory, paths: &Paths, download: Option<Progress>) -> Result<()> {
    let folder = folder(settings, paths);
    if let Some(progress) = download.filter(|_| settings.local_model_path.is_none()) {
        FILES
            .iter()
            .filter(|file| !folder.join(file).exists())
            .try_for_each(|file| fetch(file, &folder, progress))?;
    }
    let target = compiled(
        paths,
        Bert::open(&folder).map_err(|error| not_ready(&folder, &error))?.fingerprint()?,
    );
    if Pieces::open(&target).is_err() {
        pieces::compile(&folder.join("tokenizer.json"), &target)
            .map_err(|error| not_ready(&folder, &error))?;
    }
    Ok(())
}

/// The person's folder, else a whole copy in Hugging Face's cache, else our own.
fn folder(settings: &config::Memory, paths: &Paths) -> PathBuf {
    if let Some(named) = &settings.local_model_path {
        return paths.config.join(files::expand_home(named));
    }
    in_hub_cache().unwrap_or_else(|| paths.models().join(NAME))
}

fn in_hub_cache() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    // `Cache::from_env` knows no HF_HUB_CACHE, and panics where there is no home.
    let home = variable("HF_HOME").unwrap_or(files::expand_home("~/.cache/huggingface".as_ref()));
    let cache = hf_hub::Cache::new(variable("HF_HUB_CACHE").unwrap_or(home.join("hub")));
    let model = cache.model(format!("{OWNER}/{NAME}"));
    let found: Vec<PathBuf> = FILES.iter().map(|file| model.get(file)).collect::<Option<_>>()?;
    found[0].parent().map(Into::into)
}

fn compiled(paths: &Paths, id: i64) -> PathBuf {
    paths.models().join(format!("vocabulary-{id:016x}"))
}

/// hf-hub's own client trusts only bundled roots, and so fails behind a company's proxy.
fn fetch(file: &str, folder: &Path, progress: Progress) -> Result<()> {
    let hub = std::env::var("HF_ENDPOINT")
        .ok()
        .filter(|hub| !hub.is_empty())
        .unwrap_or("https://huggingface.co".into());
    let url = format!("{}/{OWNER}/{NAME}/resolve/main/{file}", hub.trim_end_matches('/'));
    let download = || -> Result<()> {
        let (mut source, length) = http::download(&url)?;
        files::create_private_dir(folder)?;
        let mut partial = tempfile::NamedTempFile::new_in(folder)?;
        let mut chunk = vec![0; 1 << 20];
        let mut done = 0;
        while let read @ 1.. = source.read(&mut chunk).with_context(|| {
            message!("the download of {url} broke off", "{url} のダウンロードが途切れました")
        })? {
            partial.write_all(&chunk[..read])?;
            done += read as u64;
            progress(
                &tr!("downloading {file}", "{file} をダウンロード中"),
                done,
                length.unwrap_or(done),
            );
        }
        partial.as_file().sync_data()?;
        Ok(partial.persist(folder.join(file)).map(drop)?)
    };
    download().map_err(|error| {
        ProblemKind::Environment.error(
            format!("{error:#}"),
            tr!(
                "try again, or put the model's files in a folder and name it in \
                     memory.local_model_path",
                "やり直すか、モデルのファイルを置いたフォルダを memory.local_model_path \
                     に指定してください"
            ),
        )
    })
}

fn not_ready(folder: &Path, error: &anyhow::Error) -> anyhow::Error {
    ProblemKind::Environment.error(
        tr!(
            "the local model in {} is not ready: {error:#}",
            "{} のローカルモデルを使えません: {error:#}",
            folder.display()
        ),
        tr!(
            "with no memory.local_model_path, `yonabe memory prepare` downloads it (480 MB); a \
             folder named there needs {}",
            "memory.local_model_path が未設定なら `yonabe memory prepare` \
             でダウンロードできます（480 MB）。指定するフォルダには {} が必要です",
            FILES.join(", ")
        ),
    )
}
