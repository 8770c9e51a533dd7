//! Where people keep logins, and the sockets through which a program could act as them.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::agent;
use crate::system::checkout::Checkout;
use crate::system::files;

const IN_HOME: &str = ".ssh .gnupg .aws .azure .kube .oci .docker/config.json .netrc _netrc \
    .authinfo .git-credentials .git-credential-cache .cache/git/credential .pypirc .pgpass .my.cnf \
    .vault-token .cargo/credentials .cargo/credentials.toml .gem/credentials \
    .local/share/gem/credentials .composer/auth.json .terraform.d/credentials.tfrc.json \
    .terraformrc .pulumi/credentials.json .s3cfg .boto .databrickscfg .fly \
    .m2/settings-security.xml \
    .cache/huggingface/token .cache/huggingface/stored_tokens .local/share/uv/credentials \
    .password-store .local/share/keyrings .local/share/kwalletd .1password .Xauthority .mozilla \
    .thunderbird .bash_history .zsh_history .local/share/fish/fish_history .python_history \
    .psql_history .mysql_history Library/Keychains Library/Cookies Library/Safari .tea";
/// Under the XDG folder for settings, and its counterpart on macOS.
const IN_SETTINGS: &str = "gh hub glab-cli tea git/credentials gcloud op sops rclone doctl heroku \
    netlify stripe github-copilot containers/auth.json composer/auth.json pypoetry/auth.toml \
    google-chrome chromium BraveSoftware microsoft-edge Google/Chrome Firefox Slack";
/// Variables that move one of those.
const MOVED_BY: &str = "GH_CONFIG_DIR GLAB_CONFIG_DIR GNUPGHOME NETRC KUBECONFIG CLOUDSDK_CONFIG \
    AZURE_CONFIG_DIR GOOGLE_APPLICATION_CREDENTIALS AWS_SHARED_CREDENTIALS_FILE PGPASSFILE \
    PASSWORD_STORE_DIR XAUTHORITY SSH_AUTH_SOCK XDG_RUNTIME_DIR";
/// Settings that a tool needs, such as a mirror. They are hidden only if they hold a login.
const MIXED: &str = ".npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .pip/pip.conf \
    .config/pip/pip.conf .config/uv/uv.toml .condarc .cargo/config.toml .m2/settings.xml \
    .gradle/gradle.properties .bundle/config .nuget/NuGet/NuGet.Config .curlrc .wgetrc .gitconfig \
    .config/git/config";
const SOCKET_FOLDERS: [&str; 6] = [
    "/run/user",
    "/run/dbus",
    "/run/docker.sock",
    "/run/podman",
    "/run/containerd",
    "/run/secrets",
];
/// Looking up hosts and users goes through these.
const NAME_SERVICES: [&str; 5] = ["nscd", "resolve", "userdb", "sss", "avahi-daemon"];

/// A key that is given a secret, or a URL with a login.
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    let key = r#"(token|password|secret|api_?key|extraheader|authident)["' ]*([=>]|: |value)"#;
    let others = r"_auth|authorization:|https?://[^/ ]+@|^BUNDLE_.+__(COM|ORG|IO):";
    Regex::new(&format!("(?i){key}|{others}")).expect("tested")
});

/// Those that exist.
pub fn paths(checkout: Option<&Checkout>) -> Vec<PathBuf> {
    let home = files::expand_home("~".as_ref());
    let under = |folder: &Path, names: &str| -> Vec<PathBuf> {
        names.split(' ').map(|name| folder.join(name)).collect()
    };
    let named = |name: &str| std::env::var_os(name).map(PathBuf::from);
    let mut paths = under(&home, IN_HOME);
    for folder in settings_folders(&home) {
        paths.extend(under(&folder, IN_SETTINGS));
    }
    paths.extend(
        MOVED_BY
            .split(' ')
            .filter_map(std::env::var_os)
            .flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>()),
    );
    paths.extend(
        named("CARGO_HOME").iter().flat_map(|it| under(it, "credentials credentials.toml")),
    );
    paths.extend(named("DOCKER_CONFIG").map(|folder| folder.join("config.json")));
    paths.extend(SOCKET_FOLDERS.map(PathBuf::from));
    paths.extend(agent::built_in().iter().flat_map(|agent| agent.own_files()));

    let mut mixed = under(&home, MIXED);
    mixed.extend(["NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE"].into_iter().filter_map(named));
    mixed.extend(checkout.map(|checkout| checkout.common_dir.join("config")));
    paths.extend(mixed.into_iter().filter(|file| has_login(file)));
    // A variable may name a folder that all else is in, as `XDG_RUNTIME_DIR=/tmp` does.
    let is_wide = |path: &Path| home.starts_with(path) || path == Path::new("/tmp");
    paths.retain(|path| path.is_absolute() && path.exists() && !is_wide(path));
    paths
}

/// The files in which gh, glab, tea and git have stored a token.
pub fn forge_logins() -> Vec<PathBuf> {
    let home = files::expand_home("~".as_ref());
    let names = ["gh/hosts.yml", "glab-cli/config.yml", "tea/config.yml", "git/credentials"];
    let in_settings = settings_folders(&home).map(|folder| names.map(|name| folder.join(name)));
    let moved = [("GH_CONFIG_DIR", "hosts.yml"), ("GLAB_CONFIG_DIR", "config.yml")]
        .map(|(variable, name)| Some(PathBuf::from(std::env::var_os(variable)?).join(name)));
    let in_home = [".git-credentials", ".tea/tea.yml"].map(|name| home.join(name));
    let all = in_settings.into_iter().flatten().chain(moved.into_iter().flatten()).chain(in_home);
    all.filter(|file| has_login(file))
        .chain(Some(home.join(".netrc")).filter(|it| it.exists()))
        .collect()
}

/// What the variables in `night.pass_env` lead to.
pub fn passed(names: &[String]) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        names.iter().filter_map(std::env::var_os).map(Into::into).collect();
    if names.iter().any(|name| name == "SSH_AUTH_SOCK") {
        let ssh = files::expand_home("~/.ssh".as_ref());
        paths.extend(["config", "known_hosts"].map(|name| ssh.join(name)));
    }
    paths.retain(|path| path.is_absolute() && path.exists());
    paths
}

/// The files of the sockets that are open on this Linux. A read-only mount stops no connection.
pub fn sockets() -> Vec<PathBuf> {
    let table =
        String::from_utf8_lossy(&fs::read("/proc/net/unix").unwrap_or_default()).into_owned();
    let mut names: Vec<&str> =
        table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..])).collect();
    names.sort_unstable();
    names.dedup();
    let is_name_service = |path: &Path| {
        ["/run", "/var"].iter().any(|top| path.starts_with(top))
            && path.iter().any(|part| NAME_SERVICES.iter().any(|name| part == *name))
    };
    let paths = names.into_iter().filter_map(|name| fs::canonicalize(name).ok());
    paths.filter(|path| is_socket(path) && !is_name_service(path)).collect()
}

pub fn is_socket(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.file_type().is_socket())
}

fn settings_folders(home: &Path) -> [PathBuf; 3] {
    [files::config_home(), home.join(".config"), home.join("Library/Application Support")]
}

fn has_login(file: &Path) -> bool {
    holds_login(&String::from_utf8_lossy(&fs::read(file).unwrap_or_default()))
}

fn holds_login(settings: &str) -> bool {
    // A branch may be called anything.
    let is_a_name = |line: &str| line.starts_with("[branch") || line.contains("refs/heads/");
    let mut lines = settings.lines().map(str::trim);
    lines.any(|line| !is_a_name(line) && LOGIN.is_match(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_told_from_a_setting_that_only_speaks_of_one() {
        for (line, expected) in [
            ("//registry.npmjs.org/:_authToken=a", true),
            ("npmAuthToken: a", true),
            ("<password>a</password>", true),
            (r#"<add key="ClearTextPassword" value="a" />"#, true),
            ("index-url = https://me:a@example.com/simple", true),
            ("extraheader = a", true),
            ("helper = libsecret", false),
            ("program = /Applications/1Password.app/Contents/MacOS/op-ssh-sign", false),
            (r#"global-credential-providers = ["cargo:token"]"#, false),
            ("merge = refs/heads/fix_auth", false),
            ("url = ssh://git@example.com/a.git", false),
        ] {
            assert_eq!(holds_login(line), expected, "{line}");
        }
    }
}
