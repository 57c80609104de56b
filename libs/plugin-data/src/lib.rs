//! Where a language plugin finds its data: the host's managed tables, and the files that a URL names.

mod formats;
mod locations;
mod store;

pub use formats::{decode, delimited, documents, from_arrays, staged};
pub use locations::{in_item, locate, without_query};
pub use store::{Attachment, Store};
