//! What has been used: dollars in the ledger.

pub mod ledger;
