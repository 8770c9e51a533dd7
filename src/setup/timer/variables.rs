//! Which of this shell's variables the timer records. A unit file is no place for a secret.

use std::collections::BTreeMap;
use std::path::Path;

use crate::agent;
use crate::config::{Config, Paths};
use crate::night::scheduler::heartbeat::TIMER_VARIABLE;
use crate::text::secrets::{self, known};
use crate::text::{Language, redact};

/// How the variables of toolchains, clouds and networks begin, in any letter case.
const SETTINGS: &str = "ANDROID_ ASDF_ AWS_ AZURE_ BUN_ BUNDLE_ CARGO_ CGO_ CLOUD_ML_ CLOUDSDK_ \
    CMAKE_ COMPOSE_ COMPOSER_ CONDA_ COREPACK_ CYPRESS_ DENO_ DEVELOPER_ DISABLE_ DOCKER_ DOTNET_ \
    DYLD_ ELIXIR_ ERL_ FLUTTER_ FNM_ GCLOUD_ GEM_ GH_HOST GIT_ALLOW_ GIT_AUTHOR_NAME \
    GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM \
    GIT_CONFIG_SYSTEM GIT_LFS_ GIT_SSH GIT_SSL_ GO GRADLE_ HOMEBREW_ HTTP_PROXY HTTPS_PROXY \
    ALL_PROXY NO_PROXY JAVA_ _JAVA_ JDK_ JULIA_ LC_ LD_ LLVM_ MACOSX_ MAKEFLAGS MAVEN_ MISE_ MIX_ \
    NIX_ NODE_ NPM_CONFIG_ NUGET_ NVM_ OPENSSL_ PERL PIP_ PIPENV_ PKG_CONFIG PLAYWRIGHT_ PNPM_ \
    POETRY_ PUB_ PUPPETEER_ PYENV_ PYTEST_ PYTHON RBENV_ RUBY RUST SBT_ SCCACHE_ SDKMAN_ SDKROOT \
    SSL_CERT_ SWIFT TESTCONTAINERS_ UV_ VERTEX_ VOLTA_ XDG_CACHE_ XDG_CONFIG_ XDG_DATA_ \
    XDG_STATE_ YARN_";
const NAMES: &str = "AR CC CFLAGS CPATH CPPFLAGS CXX CXXFLAGS GH_CONFIG_DIR GITEA_INSTANCE_URL \
    GITLAB_HOST GITLAB_URI GL_HOST GLAB_CONFIG_DIR LDFLAGS SHELL TZ";
/// How those begin that belong to one terminal, one login or one folder.
const OF_THE_MOMENT: &str = "ALACRITTY_ COLORTERM DBUS_ DIRENV_ DISPLAY FNM_MULTISHELL GHOSTTY_ \
    GIT_ASKPASS GIT_DIR GIT_WORK GIT_INDEX GIT_EXEC GIT_COMMON GPG_TTY INIT_CWD ITERM_ KITTY_ \
    NPM_CONFIG_LOCAL_PREFIX SSH_ SYSTEMD_ TERM TMUX VIRTUAL_ENV VSCODE_ WAYLAND_ WEZTERM_ WINDOW \
    XAUTHORITY XDG_RUNTIME XDG_SEAT XDG_SESSION XDG_VTNR YONABE_ ZELLIJ __CF";
const SET_BY_SHELLS: &str = "_ HOME MAIL OLDPWD PATH PWD SHLVL TEMP TMP TMPDIR";

/// With this shell's PATH, folders, toolchains, providers and language.
pub fn to_record(paths: &Paths, config: &Config) -> Vec<(String, String)> {
    let all: BTreeMap<String, String> =
        redact::variables().filter(|(_, it)| !it.is_empty()).collect();
    let path = all.get("PATH").into_iter().flat_map(|path| path.split(':'));
    let path: Vec<&str> = path.filter(|folder| folder.starts_with('/')).collect();
    let is_japanese = config.language() == Language::Ja;
    let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(|name| all.get(name));
    let locale = locale.filter(|locale| locale.starts_with("ja") == is_japanese);
    let fallback = if is_japanese { "ja_JP.UTF-8" } else { "en_US.UTF-8" };
    let mut recorded = vec![
        ("PATH".into(), path.join(":")),
        ("LANG".into(), locale.map_or(fallback.into(), Into::into)),
        (TIMER_VARIABLE.into(), "1".into()),
    ];
    // It may have been given as a relative path.
    let home = all.get("YONABE_HOME").map(|_| paths.data.to_string_lossy().into());
    recorded.extend(home.map(|home| ("YONABE_HOME".into(), home)));
    let is_wanted = |(name, value): &(String, String)| {
        let is_named = config.night.timer_env.contains(name);
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !recorded.iter().any(|(ours, _)| ours == name)
            && !["LC_ALL", "LC_MESSAGES"].contains(&name.as_str())
            && !value.contains(char::is_control)
            && (is_named || is_a_setting(name, value))
            && !is_secret(name, value)
            && (is_named || is_of_an_agent(name) || is_a_path(value) || !has_generated_word(value))
    };
    let more: Vec<_> = all.clone().into_iter().filter(is_wanted).collect();
    [recorded, more].concat()
}

/// Whether a night could miss it.
pub fn is_lasting(name: &str) -> bool {
    let mut of_an_agent =
        agent::layouts(|it| it.shell_marks).chain(agent::layouts(|it| it.session_variables));
    !starts_with_any(name, OF_THE_MOMENT)
        && !SET_BY_SHELLS.split(' ').any(|own| own == name)
        && !of_an_agent.any(|own| own == name)
}

fn is_a_setting(name: &str, value: &str) -> bool {
    // An agent of the person's own, such as a password manager's, stays where it is.
    if name == "SSH_AUTH_SOCK" {
        return !["/tmp", "/private", "/var"].iter().any(|folder| value.starts_with(folder));
    }
    let is_known = NAMES.split(' ').any(|known| known == name)
        || is_of_an_agent(name)
        || starts_with_any(name, SETTINGS)
        || agent::layouts(|it| it.setting_prefixes).any(|start| name.starts_with(start));
    is_lasting(name) && (is_known || is_a_path(value) || is_a_switch(value))
}

fn is_secret(name: &str, value: &str) -> bool {
    if is_a_path(value) || is_a_switch(value) {
        return false;
    }
    let is_a_count = name.ends_with("_TOKENS") && value.parse::<u32>().is_ok();
    let says_so = known::is_secret_name(name)
        || ["_AUTH", "HEADERS", "__"].iter().any(|it| name.to_uppercase().contains(it));
    let has_login = value.split([' ', ',']).any(|word| {
        word.split_once('@')
            .is_some_and(|(before, _)| before.contains(':') && !before.starts_with(['/', '-']))
            || word.contains("://") && word.contains(['?', '@'])
    });
    says_so && !is_a_count
        || has_login
        || value
            .split(' ')
            .any(|flag| flag.split_once('=').is_some_and(|it| known::is_secret_name(it.0)))
        || !secrets::find("", value).is_empty()
}

/// These name models and projects, whose ids can look like tokens.
fn is_of_an_agent(name: &str) -> bool {
    let locations = agent::layouts(|layout| layout.location_variables);
    locations.chain(agent::layouts(|layout| layout.model_variables)).any(|known| known == name)
}

fn has_generated_word(value: &str) -> bool {
    let mut words = value.split(|c: char| !c.is_ascii_alphanumeric());
    // Nix names its folders by digests.
    !value.contains("/nix/store/")
        && words.any(|word| word.len() >= 10 && secrets::looks_generated(word))
}

/// Or a list of them, of which one exists.
fn is_a_path(value: &str) -> bool {
    let parts = || value.split(':').filter(|part| !part.is_empty());
    parts().all(|part| part.starts_with('/')) && parts().any(|part| Path::new(part).exists())
}

fn is_a_switch(value: &str) -> bool {
    ["0", "1", "true", "false"].contains(&value)
}

fn starts_with_any(name: &str, starts: &str) -> bool {
    let name = name.to_uppercase();
    starts.split_whitespace().any(|start| name.starts_with(start))
}
