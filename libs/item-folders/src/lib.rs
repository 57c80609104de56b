//! Items as the files of a Git folder: which file is whose, how items refer to each other, and what a file means.

mod layout;
mod meaning;
mod platform;
mod references;

pub use layout::{Folder, folder_path, plain_path, sort};
pub use meaning::{differences, digest, item_digest};
pub use platform::{PLATFORM, Platform};
pub use references::{quoted_ids, relink};

/// A path, and its content.
pub type File = (String, Vec<u8>);

/// How Git spells an item's own workspace.
pub const OWN_WORKSPACE: &str = "00000000-0000-0000-0000-000000000000";
