use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Ui};

/// Print a completion script
///
/// For zsh, save it as `_yonabe` in a folder on your fpath. For bash, put `eval "$(yonabe completions bash)"` in
/// ~/.bashrc. For fish, save it as ~/.config/fish/completions/yonabe.fish.
#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    // The generator would panic on a closed pipe.
    let mut script = vec![];
    clap_complete::generate(args.shell, &mut Cli::command(), "yonabe", &mut script);
    ui.line_raw(String::from_utf8(script)?.trim_end())
}
