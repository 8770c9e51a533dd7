use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::Ui;
use crate::agent::Effort;
use crate::day::launch::{self, Request};
use crate::day::today::Today;
use crate::ops::start::{self, Prepared};
use crate::ops::{App, Permit, items};
use crate::task::{Difficulty, Kind};
use crate::text::{ProblemKind, tr};

/// Start today's work in Claude Code, with the right model and no edits before an approved plan
#[derive(clap::Args)]
pub struct Args {
    /// A number or id from `today show`, or any words [default: pick from plan.md]
    item: Vec<String>,
    /// routine, clear, normal or hard [default: estimated]
    #[arg(long)]
    difficulty: Option<Difficulty>,
    /// One word for the work, such as plan, or review for answering a code review [default:
    /// estimated]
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

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let request = start::Request {
        item: args.item.join(" "),
        difficulty: args.difficulty,
        kind: args.kind,
        model: args.model,
        effort: args.effort,
        no_plan: args.no_plan,
        no_memory: args.no_memory,
        dry_run: args.dry_run,
        agent_args: args.agent_args,
        picker: if ui.can_ask() { Some(&pick) } else { None },
    };
    let Prepared { item, decision, work, notes } = start::prepare(Permit::get()?, &request, ui)?;
    let model = decision.model.clone().unwrap_or_else(|| tr!("default", "既定"));
    let effort = decision.effort.clone().unwrap_or_else(|| tr!("default", "既定"));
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
                "item": item.as_ref().map(|item| json!({"id": item.id, "title": item.title})),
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

/// Lets the person choose the item, and then confirm or change its difficulty and kind.
fn pick(app: &App, today: &Today, request: &mut Request) -> Result<()> {
    let labels = today
        .offered
        .iter()
        .enumerate()
        .map(|(index, item)| format!("{} {}", index + 1, items::label(item)));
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
fn become_agent(argv: &[String], launch: &launch::Launch) -> anyhow::Error {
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
