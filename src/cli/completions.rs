use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;
use strum::VariantNames;

use super::{Cli, Ui};
use crate::agent::Effort;
use crate::task::Difficulty;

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
    clap_complete::generate(args.shell, &mut for_people(&Cli::command()), "yonabe", &mut script);
    ui.line_raw(String::from_utf8(script)?.trim_end())
}

/// `command` without what is hidden, and with the values of flags that are checked only after
/// parsing.
fn for_people(command: &Command) -> Command {
    let with_values = |flag: &Arg| match flag.get_id().as_str() {
        "effort" => flag.clone().value_parser(PossibleValuesParser::new(Effort::VARIANTS)),
        "difficulty" => flag.clone().value_parser(PossibleValuesParser::new(Difficulty::VARIANTS)),
        "agent" => flag.clone().value_parser(crate::agent::names(|_| true)),
        _ => flag.clone(),
    };
    Command::new(command.get_name().to_owned())
        .about(command.get_about().cloned().unwrap_or_default())
        .args(command.get_arguments().filter(|flag| !flag.is_hide_set()).map(with_values))
        .subcommands(command.get_subcommands().filter(|inner| !inner.is_hide_set()).map(for_people))
}
