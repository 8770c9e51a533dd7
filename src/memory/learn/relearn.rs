//! Reading a conversation again, without what its first reading has lost since.

use std::collections::BTreeSet;

use anyhow::Result;

use super::capture::Delta;
use crate::memory::Memory;
use crate::memory::tables::{experience_rows, forgotten, passes};

impl Memory<'_> {
    /// Takes out of `delta` every turn of which something was forgotten, has expired, or was said
    /// with memory off. A new reading keeps more of a turn than an old one could be told to forget.
    pub(super) fn leave_out_lost_turns(&self, delta: &mut Delta) -> Result<()> {
        let scope = delta.bookmark.scope.unwrap_or_default();
        let news = &mut delta.news;
        let mut uncounted = vec![];
        for key in std::mem::take(&mut news.passes) {
            uncounted.extend((passes::count(&self.db, scope, key)? == 0).then_some(key));
        }
        news.passes = uncounted;
        let mut known = BTreeSet::new();
        let mut unknown = BTreeSet::new();
        let mut lost = BTreeSet::new();
        for (origin, experience) in &news.experiences {
            if forgotten::covers(&self.db, *origin)? {
                lost.insert(experience.turn);
            }
            let is_known = experience_rows::has(&self.db, scope, *origin)?;
            if is_known { &mut known } else { &mut unknown }.insert(experience.turn);
        }
        for (turn, remark) in &news.remarks {
            lost.extend(forgotten::covers(&self.db, remark.origin)?.then_some(*turn));
        }
        // With nothing known, it is in a format that was not understood before.
        if !known.is_empty() {
            lost.extend(unknown.difference(&known));
        }
        if lost.is_empty() {
            return Ok(());
        }
        // A turn without a step has left no trace to go by.
        let is_kept = |turn: &i64| known.contains(turn) && !lost.contains(turn);
        news.experiences.retain(|(_, experience)| is_kept(&experience.turn));
        news.failures.retain(|failure| is_kept(&failure.turn));
        news.remarks.retain(|(turn, _)| is_kept(turn));
        delta.bookmark.episode = delta.bookmark.episode.afresh();
        Ok(())
    }
}
