//! What has been used: dollars in the ledger, and the subscription's windows.

pub mod allowance;
pub mod ledger;
pub mod readings;
