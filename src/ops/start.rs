//! Deciding how a conversation is launched. A broken store or settings file must not stop that.

use anyhow::Result;

use super::{App, Caller, Permit, backups, items};
use crate::agent::Effort;
use crate::agent::claude::interactive::Passed;
use crate::config::{Config, Paths};
use crate::day::launch::{self, Decision};
use crate::day::launch_log;
use crate::day::today::{Item, Today};
use crate::memory::upkeep;
use crate::retro::prompts;
use crate::store;
use crate::system::clock;
use crate::task::{Difficulty, Kind};
use crate::text::{plain, tr};

pub struct Request<'a> {
    /// An item's number or id, or any words. It may be empty.
    pub item: String,
    pub difficulty: Option<Difficulty>,
    pub kind: Option<Kind>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub no_plan: bool,
    pub no_memory: bool,
    /// Record nothing.
    pub dry_run: bool,
    pub agent_args: Vec<String>,
    /// Used if no item is named. `None` if nobody is there to ask.
    pub picker: Option<Picker<'a>>,
}

/// Lets the person fill in the item, its difficulty and its kind.
pub type Picker<'a> = &'a dyn Fn(&App, &Today, &mut launch::Request) -> Result<()>;

pub struct Prepared {
    pub item: Option<Item>,
    pub decision: Decision,
    /// A line on which work was chosen, and why.
    pub work: String,
    /// What was missing, and was done without.
    pub notes: Vec<String>,
}

/// Decides the launch and records it. Starting the agent is left to the caller.
pub fn prepare(_: Permit, asked: &Request, caller: &dyn Caller) -> Result<Prepared> {
    let mut notes = vec![];
    let paths = Paths::locate()?;
    let config = Config::load(&paths.config_file()).unwrap_or_else(|error| {
        notes.push(tr!(
            "the settings are broken, so the defaults apply: {}",
            "設定に誤りがあるため既定値を使います: {}",
            one_line(&error)
        ));
        Config::default()
    });
    caller.speak(config.language());
    let db = if asked.dry_run && !paths.store().exists() {
        store::in_memory()
    } else {
        store::open_without_waiting(&paths.store())
    };
    let attempt = |db, store_is_broken, notes: &mut Vec<String>| {
        decide(
            asked,
            &App { paths: paths.clone(), config: config.clone(), db },
            store_is_broken,
            notes,
            caller,
        )
    };
    let (request, decision, work) = match db.and_then(|db| attempt(db, false, &mut notes)) {
        Err(error) if store::is_at_fault(&error) => {
            notes.push(tr!(
                "the store cannot be used, so nothing is recorded: {}",
                "ストアが使えないため何も記録しません: {}",
                one_line(&error)
            ));
            attempt(store::in_memory()?, true, &mut notes)?
        }
        decided => decided?,
    };
    notes.extend(decision.quota_note.clone());
    notes.extend(request.passed.disables_hooks(&decision.launch.folder).then(|| {
        tr!(
            "Claude Code's settings or arguments turn hooks off, so the gate is OFF",
            "Claude Code の設定か引数でフックが無効なため、ゲートは働きません"
        )
    }));
    notes.dedup();
    Ok(Prepared { item: request.item, decision, work, notes })
}

/// Returns the request, the decision, and a line on which work was chosen and why.
fn decide(
    asked: &Request,
    app: &App,
    store_is_broken: bool,
    notes: &mut Vec<String>,
    caller: &dyn Caller,
) -> Result<(launch::Request, Decision, String)> {
    let mut passed = Passed::read(&asked.agent_args)?;
    passed.model = asked.model.clone().or(passed.model);
    passed.effort = asked.effort.map(|effort| effort.to_string()).or(passed.effort);
    let mut request = launch::Request {
        item: None,
        difficulty: asked.difficulty,
        kind: asked.kind.clone(),
        no_plan: asked.no_plan,
        no_memory: asked.no_memory,
        store_is_broken,
        passed,
    };

    let today = match app.today() {
        Ok(today) if today.exists => today,
        Ok(today) => {
            notes.push(tr!(
                "there is no plan.md at {}",
                "plan.md がありません: {}",
                today.path.display()
            ));
            today
        }
        Err(error) if store::is_at_fault(&error) => return Err(error),
        Err(error) => {
            notes.push(one_line(&error));
            Today::default()
        }
    };
    let wanted = &asked.item;
    let how = if !wanted.trim().is_empty() && (today.exists || wanted.parse::<usize>().is_err()) {
        let (item, free) = items::resolve(app, &today, wanted, caller)?;
        request.item = Some(item);
        match free {
            Some(free) if !asked.dry_run => crate::day::items::save(&app.db, &free)
                .map(|()| tr!("your words", "入力された内容"))?,
            Some(_) => tr!("your words", "入力された内容"),
            None => tr!("from plan.md", "plan.md から"),
        }
    } else if request.passed.resumes() {
        tr!("an earlier conversation", "以前の会話を再開します")
    } else if today.offered.is_empty() {
        tr!("nothing is on offer", "候補がありません")
    } else if let Some(pick) = asked.picker {
        pick(app, &today, &mut request)?;
        tr!("your pick", "選択どおり")
    } else {
        tr!(
            "there is no terminal to pick in; name an item",
            "選択する端末がありません。項目を指定してください"
        )
    };

    let here = std::env::current_dir()?;
    let folder =
        launch::folder_for(request.item.as_ref(), &app.config, &here).unwrap_or_else(|note| {
            notes.push(note);
            here
        });
    let decision = launch::decide(&app.db, &app.config, &request, &folder, clock::now())?;
    if !asked.dry_run {
        launch_log::record(&app.db, &folder, &request, &decision, clock::now())?;
        prompts::save_once_in_background(&app.db)?;
        // This may be the only command that the person uses.
        if backups::are_due(&app.paths) && !store_is_broken {
            upkeep::start(None)?;
        }
    }
    let title = request.item.as_ref().map_or(tr!("no item", "項目なし"), |item| {
        format!("{} [{}]", item.full_title(), item.id)
    });
    let work = tr!("{title} ({how}), in {}", "{title}（{how}）、場所 {}", folder.display());
    Ok((request, decision, work))
}

fn one_line(error: &anyhow::Error) -> String {
    plain::headline(&format!("{error:#}"), 300)
}
