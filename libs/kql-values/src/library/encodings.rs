//! Encodings, compression and hashes.

use crate::function::{Arguments, some};
use crate::{Function, MAX_TEXT_BYTES, Value, time};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use flate2::{Compression, read};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha2::Digest;
use std::io::Read;
use twox_hash::XxHash64;
use uuid::Uuid;

const URL: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'!').remove(b'*').remove(b'(').remove(b')');

pub const FUNCTIONS: &[Function] = &[
    Function::new("base64_encode_tostring base64_encodestring", "string -> string", |a| some(BASE64.encode(a.text(0)))),
    Function::new("base64_decode_tostring base64_decodestring", "string -> string", |a| {
        some(String::from_utf8(decoded(a)?).ok())
    }),
    Function::new("base64_decode_toarray", "string -> dynamic", |a| {
        Some(Value::array(decoded(a)?.into_iter().map(u32::from)))
    }),
    Function::new("base64_encode_fromarray", "dynamic -> string", |a| {
        some(BASE64.encode(a.array(0)?.iter().map(|it| u8::try_from(it.as_long()?).ok()).collect::<Option<Vec<_>>>()?))
    }),
    Function::new("base64_encode_fromguid", "guid -> string", |a| {
        if let Value::Guid(guid) = a.any(0) { some(BASE64.encode(guid.to_bytes_le())) } else { None }
    }),
    Function::new("base64_decode_toguid", "string -> guid", |a| some(Uuid::from_slice_le(&decoded(a)?).ok())),
    Function::new("gzip_compress_to_base64_string", "string -> string", |a| {
        some(BASE64.encode(all(a, read::GzEncoder::new(a.text(0).as_bytes(), Compression::default()))?))
    }),
    Function::new("zlib_compress_to_base64_string", "string -> string", |a| {
        some(BASE64.encode(all(a, read::ZlibEncoder::new(a.text(0).as_bytes(), Compression::default()))?))
    }),
    Function::new("gzip_decompress_from_base64_string", "string -> string", |a| {
        some(String::from_utf8(all(a, read::GzDecoder::new(&decoded(a)?[..]))?).ok())
    }),
    Function::new("zlib_decompress_from_base64_string", "string -> string", |a| {
        some(String::from_utf8(all(a, read::ZlibDecoder::new(&decoded(a)?[..]))?).ok())
    }),
    Function::new("url_encode", "string -> string", |a| some(url_encode(a.text(0)).replace("%20", "+"))),
    Function::new("url_encode_component", "string -> string", |a| some(url_encode(a.text(0)))),
    Function::new("url_decode", "string -> string", |a| some(url_decode(a.text(0)))),
    Function::new("punycode_from_string", "string -> string", |a| some(idna::punycode::encode_str(a.text(0)))),
    Function::new("punycode_to_string", "string -> string", |a| some(idna::punycode::decode_to_string(a.text(0)))),
    Function::new("punycode_domain_from_string", "string -> string", |a| {
        labels(a, |it| {
            if it.is_ascii() { Some(it.into()) } else { Some(format!("xn--{}", idna::punycode::encode_str(it)?)) }
        })
    }),
    Function::new("punycode_domain_to_string", "string -> string", |a| {
        labels(a, |it| it.strip_prefix("xn--").map_or(Some(it.into()), idna::punycode::decode_to_string))
    }),
    Function::new("tohex", "long long? -> string", |a| {
        some(format!("{:0width$x}", a.long(0)?, width = a.long_or(1, 0)?.clamp(0, 16) as usize))
    }),
    Function::new("hash_md5", "text -> string", |a| some(hex::encode(md5::Md5::digest(a.text(0))))),
    Function::new("hash_sha1", "text -> string", |a| some(hex::encode(sha1::Sha1::digest(a.text(0))))),
    Function::new("hash_sha256", "text -> string", |a| some(hex::encode(sha2::Sha256::digest(a.text(0))))),
    Function::new("hash hash_xxhash64", "any long? -> long", |a| match a.values.len() {
        1 => some(hash(a.any(0)).cast_signed()),
        _ => some(hash(a.any(0)).checked_rem(a.long(1)?.try_into().ok()?)?.cast_signed()),
    }),
    Function::new("hash_combine", "long long long* -> long", |a| {
        combine(a.values.iter().map(|it| Some(it.as_long()?.cast_unsigned())).collect::<Option<_>>()?)
    }),
    Function::new("hash_many", "any any* -> long", |a| combine(a.values.iter().map(hash).collect())),
];

fn decoded(arguments: &Arguments) -> Option<Vec<u8>> {
    BASE64.decode(arguments.text(0)).ok()
}

fn all(arguments: &Arguments, reader: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    arguments.bytes(reader.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes).ok()? as i64).map(|_| bytes)
}

/// With small letters in its escapes, as .NET's.
fn url_encode(text: &str) -> String {
    utf8_percent_encode(text, URL).map(|it| if it.starts_with('%') { it.to_lowercase() } else { it.into() }).collect()
}

pub(super) fn url_decode(text: &str) -> String {
    percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()
}

fn labels(arguments: &Arguments, change: impl Fn(&str) -> Option<String>) -> Option<Value> {
    some(arguments.text(0).split('.').map(change).collect::<Option<Vec<_>>>()?.join("."))
}

pub(super) fn hash(value: &Value) -> u64 {
    let word = match value {
        Value::DateTime(ticks) => ticks + time::EPOCH,
        Value::Long(number) | Value::TimeSpan(number) => *number,
        Value::Real(number) => number.to_bits().cast_signed(),
        Value::Bool(flag) => i64::from(*flag),
        other => return XxHash64::oneshot(0, other.text().as_bytes()),
    };
    XxHash64::oneshot(0, &word.to_le_bytes())
}

fn combine(hashes: Vec<u64>) -> Option<Value> {
    let mix = |all: u64, next: u64| all ^ next.wrapping_add(0x9e37_79b9).wrapping_add(all << 6).wrapping_add(all >> 2);
    some(hashes.into_iter().reduce(mix)?.cast_signed())
}
