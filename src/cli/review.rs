use anyhow::Result;
use serde_json::json;

use super::Ui;
use crate::ops::{App, Permit};
use crate::system::desktop;
use crate::text::tr;
use crate::web::Server;

/// Review the night's work in the browser: diffs, tests, screenshots, answers and approvals
///
/// It serves one page on this machine until Ctrl-C. The link holds a token that is new each time.
#[derive(clap::Args)]
pub struct Args {
    /// The port [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let permit = Permit::for_the_person()?;
    App::open(ui)?;
    let server = Server::start(permit, args.port.unwrap_or(0))?;
    let link = server.link();
    match ui.json {
        true => ui.json_text(&json!({"url": link}).to_string())?,
        false => ui.line(&link)?,
    }
    ui.note(&tr!(
        "The page is served until Ctrl-C. Whoever has this link can act on your tasks.",
        "Ctrl-C まで表示できます。このリンクがあれば誰でもタスクを操作できます。"
    ));
    if !args.no_open
        && let Err(error) = desktop::browse(&server.link_for_once()?)
    {
        server.forget_link_for_once();
        ui.warn(&error, &tr!("open the link yourself", "リンクを手動で開いてください"));
    }
    server.wait()
}
