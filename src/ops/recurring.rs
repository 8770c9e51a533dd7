//! Tasks that are queued again and again.

use anyhow::Result;
use jiff::civil::Time;

use super::admit::{self, flag_error};
use super::{App, Caller, Writer};
use crate::config::Window;
use crate::system::clock;
use crate::task::draft::{Draft, Flaw};
use crate::task::every::Every;
use crate::task::recurring::{self, Recurring};
use crate::task::{Task, id};
use crate::text::tr;

/// `every` is as the person typed it.
pub fn add(app: &Writer, draft: Draft, every: &str, caller: &dyn Caller) -> Result<Recurring> {
    let now = clock::now();
    let new = draft.validate(&app.config, now).map_err(flag_error)?;
    let usual = match app.config.night.window {
        Window::Daily { opens, .. } => opens.0,
        Window::Always => Time::midnight(),
    };
    let today = new.spec.schedule.zone().to_datetime(now).weekday();
    let every = Every::parse(every, usual, today).ok_or_else(|| {
        let cause = tr!(
            "cannot read `{every}`; write days or weeks, such as \"mon 22:00\", \"day 01:00\", \
             \"3 days\" or \"2 weeks fri 23:00\"",
            "`{every}` を読めません。\"mon 22:00\"・\"毎日1時\"・\"3日ごと\"・\"隔週金曜23時\" \
             のように、日か週で書いてください"
        );
        flag_error(Flaw { field: "every", cause })
    })?;
    let mut first = Task::unqueued("", 0, new.repo.clone(), new.spec.clone(), now);
    admit::ensure_base_exists(&first)?;
    let added = recurring::add(&app.db, new, every, now)?;
    first.id = added.id.clone();
    admit::warn_of_hidden_secrets(&first, 0, caller);
    app.see_to_the_night(caller);
    Ok(added)
}

pub fn list(app: &App) -> Result<Vec<Recurring>> {
    recurring::all(&app.db)
}

pub fn end(app: &Writer, id: &str) -> Result<Recurring> {
    let ids = list(app)?.into_iter().map(|it| it.id).collect();
    recurring::end(&app.db, &id::by_prefix(id, ids)?)
}
