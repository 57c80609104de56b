//! Write a Muslin plugin: implement one of the traits, and name the type in its `export_*!` macro.
//!
//! | Trait | Macro | Provides |
//! | --- | --- | --- |
//! | [`ItemType`] | [`export_item_type!`] | A kind of Fabric item |
//! | [`Routes`] | [`export_routes!`] | HTTP routes |
//! | [`Activity`] | [`export_activity!`] | A pipeline activity |
//! | [`Connector`] | [`export_connector!`] | A store of files or rows |
//! | [`Language`] | [`export_language!`] | Queries against an item |
//! | [`Session`] | [`export_session!`] | Sessions with an item, which keep state between requests |
//! | [`Service`] | [`export_service!`] | A protocol on an item's own host name |
//! | [`Reactor`] | [`export_reactor!`] | An item that acts on events and on time |
//! | [`Checker`] | [`export_checker!`] | What `muslin check` finds in an item |
//! | [`Command`] | [`export_command!`] | Subcommands of `muslin` |
//!
//! The modules are the host's capabilities. Each works only if `plugins.toml` grants it to the plugin.

pub mod addresses;
pub mod callbacks;
pub mod catalog;
pub mod checks;
pub mod clock;
pub mod commands;
pub mod connectors;
pub mod control;
mod error;
#[doc(hidden)]
pub mod export;
pub mod frames;
pub mod http;
pub mod jobs;
pub mod json;
#[doc(hidden)]
pub mod log;
pub mod records;
pub mod routes;
mod sending;
pub mod services;
pub mod sidecars;
pub mod tenant;
mod traits;

pub use error::{Error, ErrorKind, Result};
pub use traits::{
    Activity, ActivityWithOutcome, Checker, Command, Connector, ItemType, Language, NoSettings, Outcome, Reactor,
    Routes, Service, Session,
};

#[doc(hidden)]
#[allow(unsafe_code, clippy::all, clippy::expect_used, clippy::panic, clippy::unwrap_used)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "capabilities",
        additional_derives: [Clone, PartialEq],
        additional_derives_ignore: ["place", "response", "encoded", "source-file", "named-table", "removal", "revision"],
    });

    // A world for each kind, so that a component exports only the kinds that it provides.
    macro_rules! kind {
        ($module:ident, $world:tt, $macro:tt, $path:tt, $($interface:tt => $generated:ident),*) => {
            pub mod $module {
                wit_bindgen::generate!({
                    path: "../../wit",
                    world: $world,
                    pub_export_macro: true,
                    export_macro_name: $macro,
                    default_bindings_module: $path,
                    with: { $($interface: crate::bindings::muslin::plugin::$generated),* },
                });
            }
        };
    }
    kind!(
        item_type, "item-type-plugin", "bind_item_type", "plugin_sdk::bindings::item_type",
        "muslin:plugin/types@0.3.0" => types, "muslin:plugin/catalog@0.3.0" => catalog
    );
    kind!(
        routes, "routes-plugin", "bind_routes", "plugin_sdk::bindings::routes",
        "muslin:plugin/types@0.3.0" => types, "muslin:plugin/catalog@0.3.0" => catalog
    );
    kind!(
        activity, "activity-plugin", "bind_activity", "plugin_sdk::bindings::activity",
        "muslin:plugin/types@0.3.0" => types
    );
    kind!(
        connector, "connector-plugin", "bind_connector", "plugin_sdk::bindings::connector",
        "muslin:plugin/types@0.3.0" => types, "muslin:plugin/connectors@0.3.0" => connectors,
        "muslin:plugin/files@0.3.0" => files, "muslin:plugin/rows@0.3.0" => rows
    );
    kind!(
        language, "language-plugin", "bind_language", "plugin_sdk::bindings::language",
        "muslin:plugin/types@0.3.0" => types, "muslin:plugin/catalog@0.3.0" => catalog
    );
    kind!(
        service, "service-plugin", "bind_service", "plugin_sdk::bindings::service",
        "muslin:plugin/types@0.3.0" => types, "muslin:plugin/catalog@0.3.0" => catalog
    );
    kind!(
        reactor, "reactor-plugin", "bind_reactor", "plugin_sdk::bindings::reactor",
        "muslin:plugin/types@0.3.0" => types, "muslin:plugin/catalog@0.3.0" => catalog
    );
    kind!(
        checker, "checker-plugin", "bind_checker", "plugin_sdk::bindings::checker",
        "muslin:plugin/types@0.3.0" => types, "muslin:plugin/catalog@0.3.0" => catalog
    );
    kind!(
        command, "command-plugin", "bind_command", "plugin_sdk::bindings::command",
        "muslin:plugin/types@0.3.0" => types, "muslin:plugin/files@0.3.0" => files
    );
    kind!(
        sessions, "sessions-plugin", "bind_sessions", "plugin_sdk::bindings::sessions",
        "muslin:plugin/types@0.3.0" => types, "muslin:plugin/catalog@0.3.0" => catalog
    );
}

use bindings::muslin::plugin as wit;

/// Whoever waits for what a call produces. Events are those of the crate `relational`, encoded.
pub mod client {
    pub use crate::wit::client::{emit, is_cancelled};
}

/// The one connection that a call is given. Its credentials need the `secrets` capability.
pub mod connection {
    pub use crate::wit::connection::{
        BasicCredentials, ClientCredentials, Credentials, HeaderCredentials, Target, current, reveal, stand_in_item,
    };
}

/// SQL on the call's connection, through a driver that the host loads.
pub mod databases {
    pub use crate::wit::databases::{Reply, ResultColumn, Session, Target};
}

/// Files and directories, as handles on what the host holds.
pub mod files {
    pub use crate::wit::files::{ArchiveFormat, Codec, Directory, Entry, File, FileWriter, Level, pack, scratch};
    pub use crate::wit::lake::open as open_item_root;
    pub use crate::wit::stand_ins::{home, open as open_stand_in};
}

/// Where data has been seen to move.
pub mod lineage {
    pub use crate::wit::lineage::{forget_reads, pause};

    /// Without those of which the principal's roles hide any part.
    pub fn edges() -> crate::Result<Vec<serde_json::Value>> {
        serde_json::from_str(&crate::wit::lineage::edges()?).map_err(crate::Error::failed)
    }
}

/// Asks another item in its own language.
pub mod queries {
    pub use crate::wit::queries::{Table, run, tables_of};
}

/// Managed tables. The crate `relational` says what each call does, and encodes the values that it takes as bytes.
pub mod managed {
    pub use crate::wit::managed::{Attachment, Connection, Execution, Space, open_container, open_parent};
}

/// What a [`Reactor`] hears, and what it answers.
pub mod reactions {
    pub use crate::bindings::reactor::exports::muslin::plugin::reactor::{Activation, Event, Happening, Reaction};
}

/// Streams of rows, which the host decodes, converts and encodes.
pub mod rows {
    pub use crate::sending::send_all;
    #[cfg(feature = "arrow")]
    pub use crate::sending::send_batch;
    pub use crate::wit::output::{send_arrow, send_documents, send_rows};
    pub use crate::wit::rows::{
        Column, Conversion, DataType, DelimitedFormat, DocumentField, Encoded, Format, JsonFormat, ParquetFormat,
        PathStep, ProjectedColumn, RowStream, SkippedRow, SourceFile, Tally, ValueSource, count, decode, decode_fields,
        encode, flatten, infer_types, nest, number, project, without_blanks,
    };

    impl Conversion {
        pub const TRUNCATING: Self = Self {
            allow_truncation: true,
            boolean_as_number: false,
            date_time_format: None,
            date_format: None,
            time_format: None,
            culture: None,
        };
    }
}

/// Object stores, as directories.
pub mod stores {
    pub use crate::wit::stores::{Protocol, open};
}

/// Delta tables, and queries over them.
pub mod tables {
    pub use crate::bindings::language::exports::muslin::plugin::language::Table as QueryableTable;
    pub use crate::wit::tables::{
        Description, NamedTable, Optimization, Optimized, Removal, Revision, TableHealth, Version, WriteMode, Written,
        append_marked, describe, health, last_mark, optimize, query, revise, scan, select, vacuum, write,
    };
}

/// What a workspace holds, and who is asking. It needs the `catalog` capability.
pub mod workspaces {
    pub use crate::wit::workspaces::{
        Principal, Role, caller, database, get as item, items, locate, member, shared_key,
    };
}

/// 64 random bits.
pub fn random() -> u64 {
    wasip2::random::random::get_random_u64()
}

/// A random GUID, of version 4.
pub fn new_guid() -> String {
    let hex = format!("{:016x}{:016x}", random(), random());
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// The text in lower case, if it is a GUID.
pub fn guid(text: &str) -> Result<String> {
    match text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|it| it == b'-' || it.is_ascii_hexdigit())
    {
        true => Ok(text.to_ascii_lowercase()),
        false => Err(Error::invalid(format!("`{text:.80}` is not a GUID")).with_code("InvalidParameter")),
    }
}
