//! Whether each agent runs our hooks, from `init`'s lines or from the plugin.

use std::path::{Path, PathBuf};

use super::{Finding, Health, fine, version_of};
use crate::agent::claude::{self, home, wiring};
use crate::agent::codex;
use crate::setup::{read_settings, skills};
use crate::system::checkout::Checkout;
use crate::system::process;
use crate::text::tr;

pub fn examine() -> Vec<Finding> {
    let here = Checkout::around(".".as_ref()).map_or(".".into(), |it| it.root);
    let plugin = claude::plugin::enabled_in(&here);
    let twice = plugin.as_ref().and_then(|_| skills_twice());
    [of_claude(plugin.as_deref())].into_iter().chain(twice).chain(of_codex()).collect()
}

fn run_init() -> String {
    tr!("run `yonabe init`", "`yonabe init` を実行してください")
}

fn of_claude(plugin: Option<&str>) -> Finding {
    let file = home::settings_file();
    let settings = match read_settings(&file) {
        Ok(settings) => settings,
        Err(error) => {
            return Health::Error.found(
                "hooks",
                format!("{}: {error:#}", file.display()),
                tr!("make it valid JSON", "正しい JSON に直してください"),
            );
        }
    };
    if settings["disableAllHooks"] == true {
        return Health::Warning.found(
            "hooks",
            tr!(
                "disableAllHooks is on, so the gate cannot work",
                "disableAllHooks が有効なため、ゲートは働きません"
            ),
            tr!("remove it from {}", "{} から削除してください", file.display()),
        );
    }
    let mut programs: Vec<PathBuf> = wiring::installed(&settings).into_iter().flatten().collect();
    let count = programs.len();
    programs.dedup();
    if let Some(fault) = programs.iter().find_map(|program| fault_of("hooks", program)) {
        return fault;
    }
    let place = file.display();
    match plugin {
        None if count == wiring::EVENTS.len() => fine("hooks", place.to_string()),
        Some(id) if count == wiring::EVENTS.len() => fine(
            "hooks",
            tr!(
                "{place}; those of the plugin {id} give way",
                "{place}（プラグイン {id} のフックは重ねて動きません）"
            ),
        ),
        Some(id) => of_plugin(
            "hooks",
            id,
            tr!(
                "from the plugin {id}; `yonabe init` adds the status line",
                "プラグイン {id} から（ステータスラインは `yonabe init` で追加できます）"
            ),
        ),
        None if count == 0 => Health::Warning.found(
            "hooks",
            tr!(
                "not installed, so they run only under `yonabe start`",
                "未導入のため `yonabe start` でのみ動きます"
            ),
            run_init(),
        ),
        None => Health::Warning.found(
            "hooks",
            tr!("some are missing", "一部が欠けています"),
            run_init(),
        ),
    }
}

/// Codex works without them, so only those who have run `init` hear that they are missing.
fn of_codex() -> Option<Finding> {
    const NAME: &str = "codex hooks";
    let file = codex::hooks::file();
    let program_in = |file| wiring::program_for(&read_settings(file).ok()?, "PostToolUse");
    let once_trusted = |place: String| {
        tr!("{place}; they run once trusted under /hooks", "{place}（/hooks で信頼すると動きます）")
    };
    if let Some(program) = program_in(&file) {
        let working = || fine(NAME, once_trusted(file.display().to_string()));
        return Some(fault_of(NAME, &program).unwrap_or_else(working));
    }
    if let Some(id) = codex::plugin::enabled() {
        let place = tr!("from the plugin {id}", "プラグイン {id} から");
        return Some(of_plugin(NAME, &id, once_trusted(place)));
    }
    program_in(&home::settings_file()).filter(|_| codex::hooks::is_installed())?;
    Some(Health::Warning.found(
        NAME,
        tr!("not installed, so Codex gets no hints", "未導入のため Codex にはヒントが届きません"),
        run_init(),
    ))
}

/// The plugin's hooks say nothing when they find no binary, so this is where it shows.
fn of_plugin(name: &'static str, id: &str, if_working: String) -> Finding {
    if process::find("yonabe").is_some() {
        return fine(name, if_working);
    }
    Health::Warning.found(
        name,
        tr!(
            "the plugin {id} does nothing, as yonabe is not on PATH",
            "yonabe が PATH にないため、プラグイン {id} は何もしません"
        ),
        tr!(
            "put its folder on PATH, or run `yonabe init`",
            "そのフォルダを PATH に加えるか、`yonabe init` を実行してください"
        ),
    )
}

/// An upgrade that goes to a new folder leaves `init`'s lines with the old binary, or with none.
fn fault_of(name: &'static str, program: &Path) -> Option<Finding> {
    const OURS: &str = env!("CARGO_PKG_VERSION");
    let shown = program.display();
    if process::find(program).is_none() {
        let detail = tr!("they run {shown}, which is gone", "実行ファイル {shown} がありません");
        return Some(Health::Error.found(name, detail, run_init()));
    }
    let version = version_of(program).filter(|version| version != OURS)?;
    Some(Health::Warning.found(
        name,
        tr!(
            "they run {shown}, which is {version}, and this is {OURS}",
            "実行ファイル {shown} は {version} で、この yonabe は {OURS} です"
        ),
        tr!(
            "run `yonabe init`, and `yonabe schedule install` if you use the timer",
            "`yonabe init` を、タイマーを使っていれば `yonabe schedule install` も実行してください"
        ),
    ))
}

fn skills_twice() -> Option<Finding> {
    let folder = skills::under_earlier_name()?;
    Some(Health::Warning.found(
        "skills",
        tr!(
            "{} is listed beside the plugin's skill",
            "{} がプラグインのスキルと重複しています",
            folder.display()
        ),
        tr!(
            "run `yonabe init`; if it stays, delete it",
            "`yonabe init` を実行し、それでも残れば削除してください"
        ),
    ))
}
