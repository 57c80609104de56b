//! Runs plugins: finds them, compiles them on first use, and implements the WIT's imports on the other host crates.
//!
//! Every call into a plugin, or session with one, has an instance to itself, so nothing re-enters and a trap fails
//! that alone.
//!
//! Invariant: a built-in plugin differs from an outside one only in where its bytes come from.
//! Invariant: the host names no item type, activity or connector. It routes by the plugins' manifests.

mod bindings;
mod calls;
pub mod checks;
pub mod commands;
mod compiler;
mod connector;
mod control;
mod credentials;
mod direct;
mod given;
mod grants;
mod happenings;
mod host;
mod imports;
mod instance;
mod lineage;
mod log;
mod manifest;
mod meter;
mod mocking;
mod names;
mod outbound;
mod package;
mod placeholders;
mod plugin;
mod plugins_file;
mod reactions;
mod registry;
mod replace;
mod reruns;
mod roots;
mod saved;
mod sessions;
mod settings;
mod shortcuts;
mod sidecars;
mod signing;
mod spares;
mod stores;
mod subscriptions;

pub use bindings::exports::item_type::Change as ItemChange;
pub use bindings::exports::language::Table as QueryableTable;
pub use bindings::exports::routes::{Reply, Request as RouteRequest};
pub use bindings::exports::service::{Request as ServiceRequest, Response as ServiceResponse};
pub use calls::{request, stand_in_for};
pub use compiler::Compiler;
pub use control::{Batch, ControlPlane, Definition, Transaction};
pub use direct::{DirectCall, StoreAddress};
pub use grants::{Capability, HostPattern, Limits};
pub use happenings::{log_writes, may_see};
pub use host::{Actor, Host, Services};
pub use imports::Callbacks;
pub use imports::TICKET_PREFIX;
pub use manifest::{Creation, DefinitionCall, ItemService, ItemType, JobType, Manifest, Route};
pub use names::item_in_path;
pub use outbound::{EmulatedBody, Emulator};
pub use package::{MAX_PACKAGE_BYTES, Package, WIT_VERSION};
pub use plugin::Plugin;
pub use plugins_file::{Digest, Driver, Entry, PluginsFile};
pub use reactions::Reactions;
pub use registry::{BuiltIn, Registry};
pub use replace::replace_file;
pub use saved::{ConnectionType, SavedCredentials};
pub use sessions::{LastResult, MAX_SESSIONS, Response, Responses, SCRIPT_FAILED, Session};
pub use settings::Schema;
pub use sidecars::{Introduction, Sidecar, Sidecars};
