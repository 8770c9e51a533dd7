//! What has been used: dollars in the ledger, and the subscription's windows.

pub mod consult;
pub mod cost;
pub mod ledger;
pub mod overrun;
pub mod readings;
