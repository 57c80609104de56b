//! The generated side of the WIT, and the mapping of its plain types to the host's.

use muslin_engine::{archive, convert, delta, documents, formats};
use muslin_error::{Error, ErrorKind};

#[allow(unsafe_code)]
mod generated {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "plugin",
        imports: { default: async | trappable },
        exports: { default: async },
        trappable_error_type: { "muslin:plugin/types.error" => muslin_error::Error },
        with: {
            "muslin:plugin/callbacks.callback": crate::imports::Callback,
            "muslin:plugin/databases.session": crate::imports::DatabaseSession,
            "muslin:plugin/files.directory": muslin_lake::Directory,
            "muslin:plugin/files.file": muslin_lake::File,
            "muslin:plugin/files.file-writer": muslin_lake::FileWriter,
            "muslin:plugin/frames.frame": muslin_engine::delta::Frame,
            "muslin:plugin/http.body": crate::imports::ResponseBody,
            "muslin:plugin/managed.connection": muslin_managed::Connection,
            "muslin:plugin/managed.execution": muslin_managed::Execution,
            "muslin:plugin/rows.row-stream": crate::imports::RowStream,
            "muslin:plugin/rows.tally": muslin_engine::Tally,
            "muslin:plugin/sidecars.channel": crate::imports::Channel,
        },
    });
}

pub use generated::Plugin as World;
pub use generated::exports::muslin::plugin as exports;
pub use generated::muslin::plugin as wit;

/// Calls `$function` of the instance's `$interface`, and gives `Err` if the plugin lacks it or traps.
macro_rules! call {
    ($instance:expr, $interface:ident.$function:ident($($argument:expr),*)) => {{
        let guest = $interface::GuestIndices::new(&$instance.component)
            .and_then(|indices| indices.load(&mut $instance.store, &$instance.instance));
        let result = match guest {
            Ok(guest) => guest.$function(&mut $instance.store, $($argument),*).await,
            Err(missing) => Err(missing),
        };
        $instance.survived(result)
    }};
}
pub(crate) use call;

/// Converts an enum to one whose variants have the same names. `Name(a)` converts its payload too.
macro_rules! same_variants {
    ($from:ty => $to:ty: $($variant:ident $(($($value:ident),+))?),+) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                type Source = $from;
                match value {
                    $(Source::$variant $(($($value),+))? => Self::$variant $(($($value.into()),+))?),+
                }
            }
        }
    };
}

/// Converts a struct to one whose fields have the same names.
macro_rules! same_fields {
    ($from:ty => $to:ty: $($field:ident),+) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                Self { $($field: value.$field.into()),+ }
            }
        }
    };
}

same_variants!(ErrorKind => wit::types::ErrorKind: Invalid, NotFound, Unsupported, Denied, Failed, Cancelled);
same_variants!(wit::types::ErrorKind => ErrorKind: Invalid, NotFound, Unsupported, Denied, Failed, Cancelled);
same_fields!(Error => wit::types::Error: kind, code, message, hint);
same_fields!(wit::types::Error => Error: kind, code, message, hint);
same_variants!(wit::jobs::Status => muslin_jobs::Status: Succeeded, Failed, Cancelled, Skipped, Inactive);
same_variants!(muslin_jobs::Status => wit::jobs::Status: Succeeded, Failed, Cancelled, Skipped, Inactive);
same_variants!(muslin_catalog::Role => wit::workspaces::Role: Viewer, Contributor, Member, Admin);
same_fields!(exports::sessions::Table => exports::language::Table: schema, name, query);

same_variants!(wit::files::Codec => archive::Codec: Gzip, Deflate, Bzip2);
same_variants!(wit::files::Level => archive::Level: Optimal, Fastest);
same_variants!(wit::files::ArchiveFormat => archive::ArchiveFormat: Zip, Tar, TarGzip);

same_variants!(wit::rows::Format => formats::Format: Delimited(format), Json(format), Parquet(format));
same_fields!(wit::rows::DelimitedFormat => formats::DelimitedFormat:
    column_delimiter, row_delimiter, quote, escape, header, null_value, encoding, skip_lines, quote_all_text);
same_fields!(wit::rows::JsonFormat => formats::JsonFormat: encoding, as_array);
same_fields!(wit::rows::ParquetFormat => formats::ParquetFormat: codec);
same_fields!(wit::rows::Conversion => convert::Conversion:
    allow_truncation, boolean_as_number, date_time_format, date_format, time_format, culture);
same_variants!(wit::rows::ValueSource => convert::ValueSource: Column(index), Constant(text));
same_variants!(wit::rows::PathStep => documents::PathStep: Key(key), Index(index));
same_fields!(muslin_engine::SkippedRow => wit::rows::SkippedRow: origin, row, values, reason);
same_fields!(muslin_engine::Column => wit::rows::Column: name, data_type);

same_variants!(wit::tables::Version => delta::Version: Latest, Number(number), AsOf(instant));
same_variants!(wit::tables::WriteMode => delta::WriteMode: Append, Overwrite, Upsert(keys));
same_fields!(wit::tables::Optimization => delta::Optimization: compact, z_order_by, purge);
same_fields!(delta::Optimized => wit::tables::Optimized: files_removed, files_added);
same_fields!(delta::Written => wit::tables::Written: version, rows, files, bytes);

/// The WIT gives a decimal one tuple and the engine two fields. The rest have the same shape.
macro_rules! data_types {
    ($($plain:ident),+) => {
        impl From<wit::rows::DataType> for muslin_engine::DataType {
            fn from(data_type: wit::rows::DataType) -> Self {
                match data_type {
                    $(wit::rows::DataType::$plain => Self::$plain,)+
                    wit::rows::DataType::Decimal((precision, scale)) => Self::Decimal(precision, scale),
                    wit::rows::DataType::Other(notation) => Self::Other(notation),
                }
            }
        }

        impl From<muslin_engine::DataType> for wit::rows::DataType {
            fn from(data_type: muslin_engine::DataType) -> Self {
                match data_type {
                    $(muslin_engine::DataType::$plain => Self::$plain,)+
                    muslin_engine::DataType::Decimal(precision, scale) => Self::Decimal((precision, scale)),
                    muslin_engine::DataType::Other(notation) => Self::Other(notation),
                }
            }
        }
    };
}

data_types!(Boolean, Int8, Int16, Int32, Int64, Float32, Float64, Text, Binary, Date, Time, Timestamp, Json);

pub fn all_into<T: Into<U>, U>(values: Vec<T>) -> Vec<U> {
    values.into_iter().map(Into::into).collect()
}

impl From<&muslin_catalog::Item> for wit::catalog::Item {
    fn from(item: &muslin_catalog::Item) -> Self {
        Self {
            id: item.id.to_string(),
            workspace_id: item.workspace_id.to_string(),
            name: item.name.clone(),
            item_type: item.item_type.clone(),
            parent_id: item.parent_id.map(|id| id.to_string()),
            source: item.source.clone(),
        }
    }
}

impl From<muslin_jobs::Outcome> for wit::types::Outcome {
    fn from(outcome: muslin_jobs::Outcome) -> Self {
        Self { output: outcome.output, error: outcome.error.map(Into::into) }
    }
}
