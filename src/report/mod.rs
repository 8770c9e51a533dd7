//! Reports. Each is a [`Document`], and only this module turns one into text, Markdown or a page.

pub mod chart;
mod document;
pub mod evidence;
pub mod highlight;
mod html;
mod markdown;
mod phrase;
mod terminal;
pub mod timeline;

pub use chart::Tone;
pub use document::{Block, Card, Document, Link};
pub use html::render;
pub use phrase::Phrase;
pub use terminal::Tables;
