//! The model's culture and collation.
//!
//! They belong to the thread, because every comparison and hash of a text needs them, and a thread works on one model.

use dotnet_format::Culture;
use relational::collation::Collation;
use std::cell::Cell;

#[derive(Clone, Copy)]
pub struct Locale {
    pub culture: &'static Culture,
    pub collation: Collation,
}

thread_local! {
    static CURRENT: Cell<Locale> =
        Cell::new(Locale { culture: Culture::invariant(), collation: Collation::IGNORING_CASE });
}

impl Locale {
    pub fn current() -> Self {
        CURRENT.get()
    }

    /// No text from before may be compared afterwards.
    pub fn enter(self) {
        CURRENT.set(self);
    }
}
