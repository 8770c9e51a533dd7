//! What a sandbox lets its programs read, write and reach.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::caches::Caches;
use super::private;
use crate::agent::Allowed;
use crate::config::{Config, Network, Paths};
use crate::system::checkout::Checkout;
use crate::system::files;

/// Where programs expect to write. On Linux, a sandbox has folders of its own there.
pub const TEMP_FOLDERS: [&str; 2] = ["/tmp", "/var/tmp"];

/// All that no rule covers can be read. The deepest rule decides, and of two for one path, the
/// greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

#[derive(Clone)]
pub struct Policy {
    /// By real path.
    pub(super) rules: BTreeMap<PathBuf, Access>,
    /// `None` leaves the network as it is. Otherwise there is loopback, and these.
    pub(super) domains: Option<Vec<String>>,
    pub caches: Caches,
    /// The sockets that the person has allowed, or their folders.
    pub(super) sockets: Vec<PathBuf>,
    /// yonabe's own folders.
    pub(super) ours: [PathBuf; 3],
    /// What the project adds.
    more_to_write: Vec<PathBuf>,
    listed_domains: Vec<String>,
    temp: Arc<Temp>,
}

/// Removed with the last policy that has it.
struct Temp(PathBuf);

impl Policy {
    /// For the project in `repo`. Its temporary files go under `scratch`.
    pub fn new(config: &Config, paths: &Paths, repo: Option<&Path>, scratch: &Path) -> Self {
        let checkout = repo.and_then(Checkout::around);
        let project = checkout.as_ref().and_then(|checkout| config.project_of(checkout));
        let named = |paths: &[PathBuf]| -> Vec<PathBuf> {
            let root = checkout.as_ref().map_or(Path::new("/"), |checkout| &checkout.root);
            paths.iter().map(|path| files::resolve(&root.join(files::expand_home(path)))).collect()
        };
        let listed_domains = project.map_or(vec![], |project| project.domains.clone());
        let is_closed = project.is_some_and(|project| project.network == Network::Loopback);
        let mut policy = Self {
            rules: BTreeMap::new(),
            domains: is_closed.then(|| listed_domains.clone()),
            caches: Caches::of(paths, checkout.as_ref()),
            more_to_write: project.map_or(vec![], |project| named(&project.sandbox_write)),
            sockets: vec![],
            ours: [&paths.config, &paths.data, &paths.logs].map(|path| files::resolve(path)),
            listed_domains,
            temp: Temp::under(scratch),
        };
        let passed =
            private::passed(&config.night.pass_env).into_iter().map(|it| files::resolve(&it));
        let listed = project.iter().flat_map(|project| named(&project.sandbox_read));
        let more_to_read: Vec<PathBuf> = passed.chain(listed).collect();
        policy.sockets = [&more_to_read[..], &policy.more_to_write].concat();
        policy.add(Access::Hidden, policy.ours.clone());
        policy.add(Access::Hidden, private::paths(checkout.as_ref()));
        policy.add(Access::Read, more_to_read);
        policy.add(Access::Read, checkout.into_iter().flat_map(|it| [it.root, it.common_dir]));
        policy.add(Access::Write, policy.more_to_write.clone());
        policy
    }

    pub fn reading(mut self, path: &Path) -> Self {
        self.add(Access::Read, [path.into()]);
        self
    }

    pub fn writing(mut self, path: &Path) -> Self {
        self.add(Access::Write, [path.into()]);
        self
    }

    /// This overrides all that has been allowed in there so far.
    pub fn hiding(mut self, path: &Path) -> Self {
        let path = files::resolve(path);
        self.rules.retain(|other, _| !other.starts_with(&path));
        self.more_to_write.retain(|other| !other.starts_with(&path));
        self.add(Access::Hidden, [path]);
        self
    }

    /// With only loopback and the project's domains, whatever network and sockets it allows.
    pub fn closed(self) -> Self {
        Self { domains: Some(self.listed_domains.clone()), sockets: vec![], ..self }
    }

    pub fn is_closed(&self) -> bool {
        self.domains.is_some()
    }

    /// With temporary folders that no earlier run has used.
    pub fn with_new_temp(self, scratch: &Path) -> Self {
        Self { temp: Temp::under(scratch), ..self }
    }

    /// The same for an agent's own sandbox.
    pub fn for_an_agent(&self) -> Result<Allowed> {
        self.prepare()?;
        let logins = private::forge_logins().into_iter().map(|file| files::resolve(&file));
        // A repository's settings are hidden if a remote's URL has one.
        let of_git = |it: &&PathBuf| it.ends_with("config") && it.with_file_name("HEAD").exists();
        let logins = logins.chain(self.rules.keys().filter(of_git).cloned());
        let is_hidden =
            |it: &PathBuf| matches!(rule_for(&self.rules, it), Some((_, Access::Hidden)));
        Ok(Allowed {
            unreadable: logins.filter(is_hidden).collect::<BTreeSet<_>>().into_iter().collect(),
            writable: self
                .caches
                .folders()
                .into_iter()
                .chain(self.more_to_write.iter().filter(|it| it.exists()).cloned())
                .collect(),
            domains: self.listed_domains.clone(),
            variables: self.cache_variables(),
            offline_variables: Caches::OFFLINE.map(|(name, value)| (name, value.into())).into(),
        })
    }

    pub fn cache_variables(&self) -> Vec<(&'static str, OsString)> {
        let is_allowed = |theirs: &Path| {
            let theirs = files::resolve(theirs);
            let is_hidden = matches!(rule_for(&self.rules, &theirs), Some((_, Access::Hidden)));
            !is_hidden && self.more_to_write.iter().any(|path| theirs.starts_with(path))
        };
        self.caches.variables(is_allowed)
    }

    /// All that the person's settings put into it.
    pub fn terms(&self) -> impl serde::Serialize {
        let rules = self.rules.iter().filter(|(_, access)| **access > Access::Hidden);
        let rules = rules.map(|(path, access)| format!("{access:?} {}", path.display()));
        (rules.collect::<Vec<_>>(), self.domains.clone())
    }

    pub(super) fn prepare(&self) -> Result<()> {
        let temp = TEMP_FOLDERS.map(|folder| self.temp_for(folder));
        create_missing(&self.more_to_write);
        let mut folders = temp.into_iter().chain(self.caches.folders());
        folders.try_for_each(|folder| files::create_private_dir(&folder))
    }

    pub(super) fn variables(&self) -> Vec<(&'static str, OsString)> {
        let mut variables = self.cache_variables();
        if cfg!(target_os = "linux") {
            variables.push(("TMPDIR", "/tmp".into()));
        }
        // Root's tar gives files to their old owners, which no sandbox allows.
        if rustix::process::geteuid().is_root() && std::env::var_os("TAR_OPTIONS").is_none() {
            variables.push(("TAR_OPTIONS", "--no-same-owner".into()));
        }
        if self.domains.as_ref().is_some_and(Vec::is_empty) {
            variables.extend(Caches::OFFLINE.map(|(name, value)| (name, value.into())));
        }
        variables
    }

    pub(super) fn has_proxy(&self) -> bool {
        self.domains.as_ref().is_some_and(|domains| !domains.is_empty())
    }

    /// Its rules, with those for its caches.
    pub(super) fn all_rules(&self) -> BTreeMap<PathBuf, Access> {
        let caches = self.caches.folders().map(|folder| (files::resolve(&folder), Access::Write));
        self.rules.clone().into_iter().chain(caches).collect()
    }

    /// The folder that stands in for `name`.
    pub(super) fn temp_for(&self, name: &str) -> PathBuf {
        self.temp.0.join(name.trim_start_matches('/').replace('/', "-"))
    }

    fn add(&mut self, access: Access, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            let rule = self.rules.entry(files::resolve(&path)).or_insert(access);
            *rule = access.max(*rule);
        }
    }
}

/// Makes the folders among `paths` that a tool would make for itself. Only what exists can be
/// opened, but a socket's or a file's place must stay free.
pub fn create_missing(paths: &[PathBuf]) {
    let home = files::resolve(&files::expand_home("~".as_ref()));
    let is_a_folder =
        |path: &&PathBuf| files::resolve(path).starts_with(&home) && path.extension().is_none();
    for path in paths.iter().filter(|path| !path.exists()).filter(is_a_folder) {
        // The program that needs it will say so.
        let _ = files::create_private_dir(path);
    }
}

/// The deepest of `rules` that covers `path`.
pub fn rule_for<'a, T: Copy>(
    rules: &BTreeMap<PathBuf, T>,
    path: &'a Path,
) -> Option<(&'a Path, T)> {
    path.ancestors().find_map(|folder| Some((folder, *rules.get(folder)?)))
}

impl Temp {
    fn under(scratch: &Path) -> Arc<Self> {
        Arc::new(Self(scratch.join(format!("tmp-{:08x}", fastrand::u32(..)))))
    }
}

impl Drop for Temp {
    fn drop(&mut self) {
        // What stays goes with the logs.
        let _ = files::remove(&self.0);
    }
}
