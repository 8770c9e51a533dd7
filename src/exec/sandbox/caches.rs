//! A project's own caches, in place of the person's, which confined code must not write.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use etcetera::BaseStrategy;

use crate::config::Paths;
use crate::system::checkout::Checkout;
use crate::system::git::Git;
use crate::system::{digest, files, process};

#[derive(Clone)]
pub struct Caches {
    /// Other people's packages.
    pub downloads: PathBuf,
    /// What may have been made from the project's own code.
    pub builds: PathBuf,
    repo: Option<PathBuf>,
}

struct Tool {
    variable: &'static str,
    /// The person's, without that variable. A relative one is in the system's cache folder.
    usual: &'static str,
    holds_builds: bool,
    /// Folders of theirs, each with the depth at which its entries never change and so are linked.
    linked: &'static [(&'static str, usize)],
}

const fn downloads(variable: &'static str, usual: &'static str) -> Tool {
    Tool { variable, usual, holds_builds: false, linked: &[] }
}

const fn builds(variable: &'static str, usual: &'static str) -> Tool {
    Tool { holds_builds: true, ..downloads(variable, usual) }
}

const EACH_ENTRY: &[(&str, usize)] = &[("", 1)];
const GO_MODULES: Tool = downloads("GOMODCACHE", "~/go/pkg/mod");
/// Cargo has no variable for its cache alone.
const CARGO: Tool = Tool {
    linked: &[("config.toml", 0), ("config", 0), ("credentials.toml", 0)],
    ..downloads("CARGO_HOME", "~/.cargo")
};

const TOOLS: [Tool; 22] = [
    builds("XDG_CACHE_HOME", "~/.cache"),
    builds("GOCACHE", "go-build"),
    GO_MODULES,
    CARGO,
    builds("UV_CACHE_DIR", "~/.cache/uv"),
    builds("UV_TOOL_DIR", "~/.local/share/uv/tools"),
    Tool { linked: EACH_ENTRY, ..downloads("UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python") },
    downloads("PIP_CACHE_DIR", "pip"),
    builds("POETRY_CACHE_DIR", "pypoetry"),
    builds("PRE_COMMIT_HOME", "~/.cache/pre-commit"),
    Tool { linked: EACH_ENTRY, ..downloads("HF_HUB_CACHE", "~/.cache/huggingface/hub") },
    downloads("npm_config_cache", "~/.npm"),
    downloads("PNPM_HOME", "~/.local/share/pnpm"),
    downloads("YARN_GLOBAL_FOLDER", "~/.yarn/berry"),
    downloads("BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache"),
    builds("DENO_DIR", "deno"),
    Tool { linked: &[("v1", 2)], ..downloads("COREPACK_HOME", "~/.cache/node/corepack") },
    Tool { linked: EACH_ENTRY, ..downloads("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright") },
    Tool { linked: EACH_ENTRY, ..downloads("CYPRESS_CACHE_FOLDER", "Cypress") },
    builds("CCACHE_DIR", "ccache"),
    Tool {
        linked: &[("gradle.properties", 0), ("init.d", 0)],
        ..builds("GRADLE_USER_HOME", "~/.gradle")
    },
    downloads("NUGET_PACKAGES", "~/.nuget/packages"),
];
/// These matter only if the person has set them.
const IF_SET: [Tool; 3] = [
    builds("CARGO_TARGET_DIR", ""),
    downloads("NPM_CONFIG_CACHE", ""),
    downloads("YARN_CACHE_FOLDER", ""),
];
const MAVEN: Tool = builds("MAVEN_REPOSITORY", "~/.m2/repository");

impl Caches {
    /// With no network, a tool is to use what it has, and not to try for minutes.
    pub const OFFLINE: [(&str, &str); 6] = [
        ("UV_OFFLINE", "1"),
        ("PIP_RETRIES", "0"),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ("npm_config_offline", "true"),
        ("pnpm_config_offline", "true"),
        ("CARGO_NET_OFFLINE", "true"),
    ];

    pub fn of(paths: &Paths, project: Option<&Checkout>) -> Self {
        let name = project.and_then(|project| project.main_root().file_name()).unwrap_or_default();
        let name = name.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let key = digest::of(&project.map(|project| project.common_dir.to_string_lossy()));
        let repo = project.map(|project| project.root.clone());
        let unplaced = Self { downloads: PathBuf::new(), builds: PathBuf::new(), repo };
        unplaced.moved_to(&paths.caches().join(format!("{name}-{}", &key[..8])))
    }

    pub fn moved_to(self, folder: &Path) -> Self {
        Self { downloads: folder.join("downloads"), builds: folder.join("builds"), ..self }
    }

    /// Links in what the person's own caches hold, so that it needs no network here either.
    pub fn seed(&self) {
        for tool in &TOOLS {
            let root = self.root_for(tool);
            for (part, depth) in tool.linked {
                let relative = Path::new(&tool.name()).join(part);
                // What is not linked is downloaded.
                let _ = link(&tool.theirs().join(part), root, &relative, *depth);
            }
        }
        let _ = self.seed_crates();
    }

    pub fn clear(&self) -> Result<()> {
        self.folders().iter().try_for_each(|folder| files::remove(folder))
    }

    /// The person's caches of compiled and packaged code.
    pub fn persons_builds() -> Vec<PathBuf> {
        let named = ["GOCACHE", "UV_CACHE_DIR", "CCACHE_DIR", "CARGO_TARGET_DIR"];
        tools().filter(|tool| named.contains(&tool.variable)).map(Tool::theirs).collect()
    }

    #[cfg(target_os = "linux")]
    pub(super) fn persons() -> Vec<PathBuf> {
        tools().skip(1).chain([&MAVEN]).map(Tool::theirs).collect()
    }

    pub(super) fn folders(&self) -> [PathBuf; 2] {
        [self.downloads.clone(), self.builds.clone()]
    }

    /// A tool keeps the person's cache if that `is_allowed`.
    pub(super) fn variables(
        &self,
        is_allowed: impl Fn(&Path) -> bool,
    ) -> Vec<(&'static str, OsString)> {
        let place = |tool: &Tool| match tool.theirs() {
            theirs if theirs.is_relative() || is_allowed(&theirs) => theirs,
            _ => self.root_for(tool).join(tool.name()),
        };
        let mut variables: Vec<_> =
            tools().map(|tool| (tool.variable, place(tool).into())).collect();
        if process::find("pnpm").is_some() {
            // Left to itself, it wants a store on the same mount as the checkout.
            let store = self.downloads.join("pnpm-store");
            variables.extend(
                ["npm_config_store_dir", "pnpm_config_store_dir"]
                    .map(|name| (name, store.clone().into())),
            );
        }
        if cfg!(target_os = "linux") {
            variables.push(("UV_LINK_MODE", "copy".into()));
        }
        let modules = GO_MODULES.theirs().join("cache/download");
        if modules.is_dir() {
            variables
                .push(("GOPROXY", format!("file://{},{}", modules.display(), go_proxy()).into()));
        }
        if process::find("java").is_some() && !is_allowed(&MAVEN.theirs()) {
            let flags = std::env::var("MAVEN_OPTS").unwrap_or_default();
            let [ours, theirs] = [place(&MAVEN), MAVEN.theirs()].map(|it| it.display().to_string());
            // Maven splits the variable at spaces.
            if !ours.contains(' ') && !theirs.contains(' ') {
                let both =
                    format!("{flags} -Dmaven.repo.local={ours} -Dmaven.repo.local.tail={theirs}");
                variables.push(("MAVEN_OPTS", both.into()));
            }
        }
        variables
    }

    fn seed_crates(&self) -> Result<()> {
        let theirs = CARGO.theirs().join("registry");
        let Some(repo) = self.repo.as_ref().filter(|_| theirs.exists()) else { return Ok(()) };
        if Git::at(repo).run(&["ls-files", "*Cargo.toml"])?.is_empty() {
            return Ok(());
        }
        let ours = Path::new(&CARGO.name()).join("registry");
        link(&theirs.join("cache"), &self.downloads, &ours.join("cache"), 2)?;
        // Cargo rewrites its index, so that is copied. An old one is a whole git repository.
        let walk = walkdir::WalkDir::new(theirs.join("index")).into_iter();
        for file in walk.filter_entry(|entry| entry.file_name() != ".git").flatten() {
            let relative = ours.join(file.path().strip_prefix(&theirs)?);
            let copy = self.downloads.join(&relative);
            let changed =
                |path: &Path| fs::symlink_metadata(path).and_then(|it| it.modified()).ok();
            if file.file_type().is_file()
                && changed(file.path()) > changed(&copy)
                && !has_link(&self.downloads, &relative)
            {
                copy.parent().map(files::create_private_dir).transpose()?;
                fs::copy(file.path(), copy)?;
            }
        }
        Ok(())
    }

    fn root_for(&self, tool: &Tool) -> &Path {
        if tool.holds_builds { &self.builds } else { &self.downloads }
    }
}

impl Tool {
    fn name(&self) -> String {
        self.variable.to_lowercase()
    }

    fn theirs(&self) -> PathBuf {
        let named =
            |name: &str| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let in_go_path = named("GOPATH").filter(|_| self.variable == GO_MODULES.variable);
        let in_xdg = self.usual.strip_prefix("~/.cache/").zip(named("XDG_CACHE_HOME"));
        let system = etcetera::base_strategy::choose_native_strategy().map(|it| it.cache_dir());
        named(self.variable)
            .or(in_go_path
                .and_then(|list| Some(std::env::split_paths(&list).next()?.join("pkg/mod"))))
            .or(in_xdg.map(|(rest, folder)| folder.join(rest)))
            .unwrap_or_else(|| {
                system.unwrap_or_default().join(files::expand_home(self.usual.as_ref()))
            })
    }
}

fn tools() -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().chain(IF_SET.iter().filter(|tool| std::env::var_os(tool.variable).is_some()))
}

/// The person's, which `go env -w` may have stored.
fn go_proxy() -> String {
    let files =
        [files::config_home(), files::expand_home("~/Library/Application Support".as_ref())];
    let stored: String =
        files.iter().flat_map(|it| fs::read_to_string(it.join("go/env"))).collect();
    let stored = stored.lines().find_map(|line| line.strip_prefix("GOPROXY=")).map(Into::into);
    let set = std::env::var("GOPROXY").ok().filter(|value| !value.is_empty());
    set.or(stored).unwrap_or("https://proxy.golang.org,direct".into())
}

fn has_link(root: &Path, relative: &Path) -> bool {
    relative.ancestors().any(|part| root.join(part).is_symlink())
}

/// Links what is `depth` folders below `from` into `relative` under `root`, which others write.
fn link(from: &Path, root: &Path, relative: &Path, depth: usize) -> Result<()> {
    let to = root.join(relative);
    if !from.exists() || has_link(root, relative) {
        return Ok(());
    }
    to.parent().map(files::create_private_dir).transpose()?;
    if depth == 0 || !from.is_dir() {
        return if to.exists() { Ok(()) } else { Ok(symlink(from, to)?) };
    }
    let known: HashSet<OsString> = fs::read_dir(&to)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir()))
        .map(|entry| entry.file_name())
        .collect();
    for name in fs::read_dir(from)?.flatten().map(|entry| entry.file_name()) {
        // At the last level, those are a tool's locks and notes.
        let is_state = depth == 1 && name.as_encoded_bytes().starts_with(b".");
        if !is_state && !known.contains(&name) {
            link(&from.join(&name), root, &relative.join(&name), depth - 1)?;
        }
    }
    Ok(())
}
