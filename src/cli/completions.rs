use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use strum::VariantNames;

use super::{Cli, Ui};
use crate::agent::Effort;
use crate::task::Difficulty;

/// Holds the place of the ids in a script. The shell asks for them as it completes.
const IDS: &str = "__ids__";
const LIST_IDS: &str = "yonabe queue ids 2>/dev/null";

/// Print a completion script
///
/// For zsh, save it as `_yonabe` in a folder on your fpath. For bash, put `eval "$(yonabe
/// completions bash)"` in ~/.bashrc. For fish, save it as ~/.config/fish/completions/yonabe.fish.
#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    // The generator would panic on a closed pipe.
    let mut script = vec![];
    let mut command = for_people(&Cli::command(), false);
    clap_complete::generate(args.shell, &mut command, "yonabe", &mut script);
    let script = String::from_utf8(script)?;
    let script = match args.shell {
        Shell::Fish => {
            script.replace(&format!("{IDS}\\t''"), &format!("({LIST_IDS})")) + &for_fish(&command)
        }
        _ => script.replace(IDS, &format!("$({LIST_IDS})")),
    };
    ui.line_raw(script.trim_end())
}

/// The generator leaves out the values of positional arguments.
fn for_fish(command: &Command) -> String {
    let all = command.find_subcommand("queue").into_iter().flat_map(Command::get_subcommands);
    let verbs = all.filter(|verb| verb.get_positionals().any(|it| takes_ids(it, true)));
    let verbs = verbs.map(Command::get_name).collect::<Vec<_>>().join(" ");
    let is_there =
        format!("__fish_seen_subcommand_from queue; and __fish_seen_subcommand_from {verbs}");
    format!("complete -c yonabe -n '{is_there}' -f -a '({LIST_IDS})'")
}

fn takes_ids(argument: &Arg, is_of_the_queue: bool) -> bool {
    match argument.get_id().as_str() {
        "id" | "ids" => is_of_the_queue && argument.is_positional(),
        "after" | "task" => argument.get_value_names().is_some_and(|names| names[0] == "ID"),
        _ => false,
    }
}

/// `command` without what is hidden, and with the values of flags that are checked only after
/// parsing.
fn for_people(command: &Command, is_of_the_queue: bool) -> Command {
    let inner = |inner| for_people(inner, command.get_name() == "queue");
    let with_values = |flag: &Arg| match flag.get_id().as_str() {
        "effort" => flag.clone().value_parser(PossibleValuesParser::new(Effort::VARIANTS)),
        "difficulty" => flag.clone().value_parser(PossibleValuesParser::new(Difficulty::VARIANTS)),
        "agent" => flag.clone().value_parser(crate::agent::names(|_| true)),
        _ if takes_ids(flag, is_of_the_queue) => flag.clone().value_parser([IDS]),
        _ => flag.clone(),
    };
    Command::new(command.get_name().to_owned())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(command.get_arguments().filter(|flag| !flag.is_hide_set()).map(with_values))
        .subcommands(command.get_subcommands().filter(|it| !it.is_hide_set()).map(inner))
}
