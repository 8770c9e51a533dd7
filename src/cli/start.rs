use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::{Ui, item_args};
use crate::agent::Effort;
use crate::agent::claude::interactive::Passed;
use crate::config::{Config, Paths};
use crate::day::launch::{self, Decision, Request};
use crate::day::launch_log;
use crate::day::today::Today;
use crate::retro::prompts;
use crate::store;
use crate::system::clock;
use crate::task::{Difficulty, Kind};
use crate::text::{ProblemKind, plain, tr};

/// Start today's work in Claude Code, with the right model and no edits before an approved plan
#[derive(clap::Args)]
pub struct Args {
    /// A number or id from `today show`, or any words [default: pick from plan.md]
    item: Vec<String>,
    /// routine, clear, normal or hard [default: estimated]
    #[arg(long)]
    difficulty: Option<Difficulty>,
    /// One word for the work, such as plan, or review for answering a code review [default: estimated]
    #[arg(long, value_parser = |word: &str| Kind::new(word).ok_or("not one word"))]
    kind: Option<Kind>,
    /// Use this model, whatever the routing says
    #[arg(long)]
    model: Option<String>,
    /// low, medium, high, xhigh or max, whatever the routing says
    #[arg(long)]
    effort: Option<Effort>,
    /// Skip plan mode and the gate for this launch; this is recorded
    #[arg(long)]
    no_plan: bool,
    /// Neither learn from this launch nor advise in it
    #[arg(long)]
    no_memory: bool,
    /// Only explain the decisions
    #[arg(long)]
    dry_run: bool,
    /// Passed on to the agent
    #[arg(last = true, value_name = "AGENT ARGS")]
    agent_args: Vec<String>,
}

/// Something that was missing, and that `start` went on without.
type Notes = Vec<String>;

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let mut notes = Notes::new();
    let paths = Paths::locate()?;
    let config = Config::load(&paths.config_file()).unwrap_or_else(|error| {
        notes.push(tr!(
            "the settings are broken, so the defaults apply: {}",
            "設定に誤りがあるため既定値を使います: {}",
            one_line(&error)
        ));
        Config::default()
    });
    ui.speak(config.language());
    let db = if args.dry_run && !paths.store().exists() {
        store::in_memory()
    } else {
        store::open_without_waiting(&paths.store())
    };
    let attempt = |db, store_is_broken, notes: &mut Notes| {
        decide(
            args,
            &App { paths: paths.clone(), config: config.clone(), db },
            store_is_broken,
            notes,
            ui,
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

    let [model, effort] =
        [&decision.model, &decision.effort].map(|choice| choice.as_deref().unwrap_or("default"));
    let mut reasons = vec![
        tr!("work:  {work}", "作業:   {work}"),
        tr!("plan:  {}", "計画:   {}", decision.plan_reason),
        tr!(
            "model: {model} at {effort} effort: {}",
            "モデル: {model}、effort {effort}: {}",
            decision.model_reason
        ),
    ];
    reasons.extend(notes.iter().map(|note| tr!("note:  {note}", "注意:   {note}")));
    if !args.dry_run {
        ui.note(&reasons.join("\n"));
        return Err(become_agent(&decision.argv, &decision.launch));
    }
    ui.data(
        || {
            Ok(json!({
                "item": request.item.as_ref().map(|item| json!({"id": item.id, "title": item.title})),
                "cwd": decision.launch.folder,
                "difficulty": decision.difficulty,
                "kind": decision.kind,
                "model": decision.model,
                "effort": decision.effort,
                "permission_mode": decision.permission_mode,
                "reasons": reasons,
                "argv": decision.argv,
            }))
        },
        || Ok(reasons.join("\n")),
    )
}

/// Returns the request, the decision, and a line on which work was chosen and why.
fn decide(
    args: &Args,
    app: &App,
    store_is_broken: bool,
    notes: &mut Notes,
    ui: &Ui,
) -> Result<(Request, Decision, String)> {
    let mut passed = Passed::read(&args.agent_args)?;
    passed.model = args.model.clone().or(passed.model);
    passed.effort = args.effort.map(|effort| effort.to_string()).or(passed.effort);
    let mut request = Request {
        item: None,
        difficulty: args.difficulty,
        kind: args.kind.clone(),
        no_plan: args.no_plan,
        no_memory: args.no_memory,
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
    let wanted = args.item.join(" ");
    let how = if !wanted.trim().is_empty() && (today.exists || wanted.parse::<usize>().is_err()) {
        let (item, free) = item_args::resolve(app, &today, &wanted, ui)?;
        request.item = Some(item);
        match free {
            Some(free) if !args.dry_run => crate::day::items::save(&app.db, &free)
                .map(|()| tr!("your words", "入力された内容"))?,
            Some(_) => tr!("your words", "入力された内容"),
            None => tr!("from plan.md", "plan.md から"),
        }
    } else if request.passed.resumes() {
        tr!("an earlier conversation", "以前の会話を再開します")
    } else if today.offered.is_empty() {
        tr!("nothing is on offer", "候補がありません")
    } else if ui.can_ask() {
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
    if !args.dry_run {
        launch_log::record(&app.db, &folder, &request, &decision, clock::now())?;
        prompts::save_once_in_background(&app.db)?;
    }
    let title = request.item.as_ref().map_or(tr!("no item", "項目なし"), |item| {
        format!("{} [{}]", item.full_title(), item.id)
    });
    let work = tr!("{title} ({how}), in {}", "{title}（{how}）、場所 {}", folder.display());
    Ok((request, decision, work))
}

/// Lets the person choose the item, and then confirm or change its difficulty and kind.
fn pick(app: &App, today: &Today, request: &mut Request) -> Result<()> {
    let labels = today
        .offered
        .iter()
        .enumerate()
        .map(|(index, item)| format!("{} {}", index + 1, item_args::label(item)));
    let labels = labels.chain([tr!("(something else)", "（それ以外）")]).collect();
    request.item = today
        .offered
        .get(super::ui::choose(&tr!("Which work?", "どの作業をしますか？"), labels, 0)?)
        .cloned();
    if request.difficulty.is_some() {
        return Ok(());
    }
    let guess = launch::difficulty(&app.db, &app.config, request)?;
    let kind = launch::kind(request);
    let levels = [
        (Difficulty::Routine, tr!("summaries, formatting, listings", "要約・整形・一覧")),
        (Difficulty::Clear, tr!("well specified, one-way work", "仕様が明確で一方向の作業")),
        (Difficulty::Normal, tr!("most work", "通常の作業")),
        (Difficulty::Hard, tr!("subtle or unclear", "難しい、または不明確な作業")),
    ];
    let suggested = levels.iter().position(|(level, _)| *level == guess.value).unwrap_or(0);
    let change_kind = tr!(
        "change the kind (now: {})",
        "種類を変更（現在: {}）",
        kind.map_or("-".into(), |kind| kind.to_string())
    );
    let labels = levels
        .iter()
        .map(|(level, meaning)| format!("{level}: {meaning}"))
        .chain([change_kind])
        .collect::<Vec<_>>();
    let question = tr!("How hard? ({}: {})", "難易度は？（{}: {}）", guess.value, guess.reason);
    let mut chosen = super::ui::choose(&question, labels.clone(), suggested)?;
    if chosen == levels.len() {
        let kinds = ["plan", "review", "refactor", "other"];
        request.kind = Kind::new(
            kinds[super::ui::choose(
                &tr!("Which kind?", "種類は？"),
                kinds.map(String::from).into(),
                0,
            )?],
        );
        chosen = super::ui::choose(&question, labels[..levels.len()].into(), suggested)?;
    }
    // Only a change is the person's own judgement, and so a precedent.
    request.difficulty = (chosen != suggested).then_some(levels[chosen].0);
    Ok(())
}

/// Replaces this process with the agent. It returns only if that fails.
pub fn become_agent(argv: &[String], launch: &launch::Launch) -> anyhow::Error {
    let folder: &Path = &launch.folder;
    let mut agent = Command::new(&argv[0]);
    agent.args(&argv[1..]).current_dir(folder).env("PWD", folder);
    let error = match launch.variable() {
        Ok(variable) => agent.env(launch::VARIABLE, variable).exec(),
        Err(error) => return error,
    };
    ProblemKind::Environment.error(
        tr!("cannot start {}: {error}", "{} を起動できません: {error}", argv[0]),
        tr!(
            "install it, or put its folder on PATH",
            "インストールするか、そのフォルダを PATH に加えてください"
        ),
    )
}

fn one_line(error: &anyhow::Error) -> String {
    plain::headline(&format!("{error:#}"), 300)
}
