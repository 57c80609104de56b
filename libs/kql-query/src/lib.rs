//! Binds KQL queries into plans for the host's engine, and computes what the engine asks of the language.
//!
//! ```text
//! statements ─▶ Binder ─▶ Table (a plan with named columns) ─▶ engine ─▶ rows
//!                  ▲                                             │
//!                  └──────────── calls, a batch at a time ───────┘
//! ```
//!
//! What decides a query's columns or constants is run while it is bound: `toscalar`, `in (query)`, `materialize`,
//! `bag_unpack` and `pivot`.

mod aggregates;
mod binder;
mod expressions;
mod naming;
mod operators;
mod renumber;
mod running;
mod scalar;
mod sources;
mod statements;
mod surroundings;
mod table;
mod views;

pub use binder::{Binder, Scope};
pub use expressions::call;
pub use naming::is_like;
pub use scalar::Scalar;
pub use surroundings::{Entity, Relation, Surroundings, View};
pub use table::{Column, Table};
pub use views::Partials;

pub type Row = Vec<kql_values::Value>;
