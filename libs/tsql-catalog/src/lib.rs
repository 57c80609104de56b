//! A database's objects, as data. Each is one [`Entry`] of the item's space, so it commits with the rows.

mod database;
mod entry;
mod object;
mod security;
mod table;

pub use database::{Database, Edition, Schema};
pub use entry::{Entry, Property};
pub use object::{Module, ModuleKind, Object, ObjectId, ObjectKind, Parameter, Sequence};
pub use security::{DBO, FIRST_FIXED_ROLE, PUBLIC, Permission, Principal, Securable};
pub use table::{Action, Column, Constraint, Identity, Index, Rule, Table};
