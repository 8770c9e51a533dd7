//! The one suggestion, on a late working evening, to leave the rest to the night.

use anyhow::Result;
use jiff::Timestamp;

use crate::config::Config;
use crate::store::{Db, key_value};
use crate::text::{tr, when};

/// The suggestion, the first time that it is asked for in an evening. An evening lasts until 05:00.
pub fn suggestion(
    db: &Db,
    config: &Config,
    item: Option<&str>,
    now: Timestamp,
) -> Result<Option<String>> {
    let zone = config.zone();
    let morning = when::last_at(config.retro.day_ends.0, now, &zone);
    let day = zone.to_datetime(morning).date();
    let late = when::next_at(config.day.suggest_queue_after.0, morning, &zone);
    if now < late
        || !config.day.is_working(day)
        || !key_value::set(db, "evening_suggestion", &day.to_string())?
    {
        return Ok(None);
    }
    let clock = String::from(config.day.suggest_queue_after);
    let what = item.map_or("\"GOAL\"".into(), |id| format!("--item {id}"));
    Ok(Some(tr!(
        "yonabe: it is past {clock}. To leave the rest to the night, say so here, or run `yonabe \
         queue add {what} --snapshot --check \"CMD\"`.",
        "yonabe: {clock} を過ぎました。残りを夜に任せるなら「続きは夜にやって」と伝えるか、\
         `yonabe queue add {what} --snapshot --check \"CMD\"` を実行してください。"
    )))
}
