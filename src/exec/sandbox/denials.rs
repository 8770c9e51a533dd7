//! Finding out what a sandbox kept from a program, so that the person can allow it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::policy::{Access, Policy, rule_for};
use super::{bubblewrap, private};
use crate::system::files;
use crate::system::sandbox::Denial;

const MAX_PATH_BYTES: usize = 1024;

type RuleFinder = Box<dyn Fn(&Path) -> Option<PathBuf>>;

/// The system's words for a write that was refused: EROFS on Linux, and EPERM on macOS.
static REFUSED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "(?i)read-?only (file ?system|database)|EROFS|operation not permitted|EPERM";
    Regex::new(pattern).expect("tested")
});
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"['"`‘](~?/[^'"`’]*)['"`’]|(?:^|[\s=(]|://)(~?/[^\s:'"`,;)]*)"#).expect("tested")
});

impl Policy {
    /// The paths that `lines` name, and that this policy has kept from the program.
    pub fn denials(&self, lines: impl Iterator<Item = String>) -> BTreeSet<Denial> {
        let rules = self.all_rules();
        let hidden_by = self.hidden_by();
        let is_read_only = |path: &&PathBuf| {
            !self.is_ours(path) && rule_for(&rules, path).is_none_or(|(_, it)| it < Access::Write)
        };
        let to_open = |rule: PathBuf| match private::is_socket(&rule) {
            true => Denial::Write(shown(&rule)),
            false => Denial::Read(shown(&rule)),
        };
        let mut denials = BTreeSet::new();
        let mut before = vec![];
        for line in lines {
            let paths = paths_in(&line);
            let hidden = paths.iter().filter(|it| it.exists()).filter_map(|it| hidden_by(it));
            denials.extend(hidden.filter(|rule| !self.is_ours(rule)).map(to_open));
            // Some tools give the cause a line of its own.
            let written = paths.last().or(before.last()).filter(|_| REFUSED.is_match(&line));
            denials
                .extend(written.filter(is_read_only).map(|it| Denial::Write(shown(to_allow(it)))));
            before = paths;
        }
        denials
    }

    /// For a path, the rule that hides it.
    fn hidden_by(&self) -> RuleFinder {
        if cfg!(target_os = "linux") {
            return Box::new(bubblewrap::hidden_by(self));
        }
        let rules = self.all_rules();
        Box::new(move |path| {
            let (rule, access) = rule_for(&rules, path)?;
            (access == Access::Hidden).then(|| rule.into())
        })
    }

    /// No setting should open those.
    fn is_ours(&self, path: &Path) -> bool {
        self.ours.iter().any(|folder| path.starts_with(folder))
    }
}

/// Notes which of the hidden files and of the person's caches are opened. A hidden file reads as
/// empty, so a program rarely names it.
pub struct Watch {
    #[cfg(target_os = "linux")]
    inotify: Option<(std::os::fd::OwnedFd, Vec<(i32, Denial)>)>,
}

#[cfg(target_os = "linux")]
impl Watch {
    pub fn start(policy: &Policy) -> Self {
        use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

        use super::caches::Caches;
        let hidden = policy
            .rules
            .iter()
            .filter(|(path, it)| **it == Access::Hidden && !policy.is_ours(path));
        // The person's own agent and desktop are at work in those meanwhile.
        let busy: Vec<PathBuf> =
            crate::agent::built_in().iter().flat_map(|it| it.own_files()).collect();
        let hidden =
            hidden.map(|(path, _)| path).filter(|it| !it.starts_with("/run") && !busy.contains(it));
        let hidden = hidden.map(|path| (path.clone(), Denial::Read(shown(path))));
        let caches =
            Caches::persons().into_iter().map(|it| (it.clone(), Denial::Write(shown(&it))));
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok().map(|fd| {
            let watch = |(path, denial)| {
                Some((inotify::add_watch(&fd, path, WatchFlags::OPEN).ok()?, denial))
            };
            let watched = hidden.chain(caches).filter_map(watch).collect();
            (fd, watched)
        });
        Self { inotify }
    }

    pub fn opened(self) -> BTreeSet<Denial> {
        let Some((fd, watched)) = self.inotify else { return BTreeSet::new() };
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        let mut events = rustix::fs::inotify::Reader::new(fd, &mut buffer);
        let opened: BTreeSet<i32> =
            std::iter::from_fn(|| events.next().ok().map(|it| it.wd())).collect();
        watched
            .into_iter()
            .filter(|(id, _)| opened.contains(id))
            .map(|(_, denial)| denial)
            .collect()
    }
}

/// There a hidden file gives an error, which names it.
#[cfg(not(target_os = "linux"))]
impl Watch {
    pub fn start(_: &Policy) -> Self {
        Self {}
    }

    pub fn opened(self) -> BTreeSet<Denial> {
        BTreeSet::new()
    }
}

fn paths_in(line: &str) -> Vec<PathBuf> {
    // A space in the name of the home folder would end a path.
    let line = line.replace(&format!("{}/", home().display()), "~/");
    let found = PATH.captures_iter(&line).filter_map(|it| it.get(1).or(it.get(2)));
    let names = found.map(|it| it.as_str().trim_end_matches('.'));
    let names = names.filter(|name| name.len() <= MAX_PATH_BYTES);
    names.map(|name| files::resolve(&files::expand_home(name.as_ref()))).collect()
}

/// The folder in which `path` was to be written, or the file alone if that is the home folder.
fn to_allow(path: &Path) -> &Path {
    let is_enough = |part: &&Path| part.is_dir() || part.exists() && part.parent() == Some(&home());
    path.ancestors().find(is_enough).unwrap_or(path)
}

fn shown(path: &Path) -> String {
    match files::resolve(path).strip_prefix(files::resolve(&home())) {
        Ok(rest) => Path::new("~").join(rest).display().to_string().trim_end_matches('/').into(),
        Err(_) => path.display().to_string(),
    }
}

fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}
