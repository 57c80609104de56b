//! The files that a pattern means, and how each is decoded.

use super::{Origin, Piece, Wanted, delimited};
use crate::config::entity::{FileFormat, Source};
use plugin_sdk::files::{Codec, Directory, Entry, File};
use plugin_sdk::frames::Frame;
use plugin_sdk::rows::{self, Format, JsonFormat, ParquetFormat};
use plugin_sdk::{Error, ErrorKind, Result};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// By path, with numbers in their order, so that `part10` follows `part9`. Letter case does not count.
pub fn matching(root: &Directory, pattern: &str) -> Result<Vec<Entry>> {
    let pattern = pattern.replace('\\', "/");
    let pattern = pattern.trim_start_matches("./");
    let fixed = &pattern[..pattern.find(WILDCARDS).unwrap_or(pattern.len())];
    let (folder, rest) = fixed.rfind('/').map_or(("", pattern), |at| (&pattern[..=at], &pattern[at + 1..]));
    let glob = globset::GlobBuilder::new(rest).literal_separator(true).case_insensitive(true).build();
    let glob = glob.map_err(Error::invalid)?.compile_matcher();
    let mut entries = match root.entries(folder.trim_end_matches('/'), rest.contains('/') || rest.contains("**")) {
        Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
        entries => entries?,
    };
    // Editors and file managers leave such files beside people's own.
    let is_hidden = |path: &str| path.split('/').any(|name| name.starts_with('.') || name.starts_with("~$"));
    entries.retain(|it| !it.is_directory && !is_hidden(&it.path) && glob.is_match(&it.path));
    entries.iter_mut().for_each(|it| it.path.insert_str(0, folder));
    entries.sort_by_cached_key(|it| sort_key(&it.path));
    Ok(entries)
}

fn sort_key(path: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = path.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec())).collect()
}

/// Files that follow each other and read alike share a piece.
pub fn pieces(root: &Directory, entries: &[Entry], source: &Source, wanted: &Wanted) -> Result<Vec<Piece>> {
    let mut pieces = Vec::<Piece>::new();
    for entry in entries {
        let Some(piece) = piece(root.open(&entry.path)?, &entry.path, source, wanted)? else { continue };
        let last = pieces.last_mut().filter(|it| it.columns == piece.columns && it.spelling == piece.spelling);
        match (last.map(|it| &mut it.origin), piece.origin) {
            (Some(Origin::Files(files, known)), Origin::Files(more, format)) if *known == format => files.extend(more),
            (_, origin) => pieces.push(Piece { origin, ..piece }),
        }
    }
    Ok(pieces)
}

fn piece(file: File, path: &str, source: &Source, wanted: &Wanted) -> Result<Option<Piece>> {
    let (lower, label) = (path.to_lowercase(), file.label());
    if let Some(inner) = lower.strip_suffix(".gz") {
        return piece(file.decompress(Codec::Gzip)?, inner, source, wanted);
    }
    let format = match (source.format, lower.rsplit('.').next().unwrap_or_default()) {
        (Some(format), _) => format,
        (_, "csv" | "tsv" | "txt" | "psv") => FileFormat::Csv,
        (_, "json" | "jsonl" | "ndjson") => FileFormat::Json,
        (_, "parquet") => FileFormat::Parquet,
        (_, ending) => {
            return Err(Error::unsupported(format!(
                "`{label}` is a `.{ending}` file, and only CSV, JSON and Parquet are read"
            ))
            .with_hint("save it as one of them, or set `format` under [source] if it is one already"));
        }
    };
    match format {
        FileFormat::Csv => delimited::piece(file, source, wanted),
        FileFormat::Parquet => {
            let format = Format::Parquet(ParquetFormat { codec: "snappy".into() });
            let columns = plugin_data::decode(&file, &format)?.columns();
            Ok(Some(Piece::typed(label, Origin::Files(vec![file], format), columns, source)))
        }
        FileFormat::Json => {
            let format = JsonFormat { encoding: source.encoding.clone().unwrap_or("UTF-8".into()), as_array: false };
            let frame = Frame::hold(rows::flatten(plugin_data::decode(&file, &Format::Json(format))?, None, None)?)?;
            Ok((frame.count() > 0).then(|| Piece::held(label, frame, source)))
        }
    }
}
