//! Hashes, checksums, compression and Base64.

use super::{Call, Entry, is_string};
use crate::access::Access;
use crate::compare::without_padding;
use crate::convert::to_bytes;
use crate::time::{BEATS_PER_DAY, MINUTE, Moment, YEAR_1900};
use crate::types::{MAX_PRECISION, check_size};
use crate::{CollationName, Function, MAX_BYTES, Nulls, Result, SqlType, Value, text};
use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD, URL_SAFE_NO_PAD};
use flate2::{Compression, GzBuilder};
use relational::collation::Collation;
use sha2::Digest;
use std::io::{ErrorKind, Read};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("HASHBYTES", 2..=2, hash),
    ("CHECKSUM", 1..=1024, |call| checksum(call, false)),
    ("BINARY_CHECKSUM", 1..=1024, |call| checksum(call, true)),
    ("COMPRESS", 1..=1, compress),
    ("DECOMPRESS", 1..=1, decompress),
    ("BASE64_ENCODE", 1..=2, encode),
    ("BASE64_DECODE", 1..=1, decode),
];

fn hash(call: &Call) -> Result<Function> {
    call.insist(0, SqlType::is_text)?;
    let from = call.insist(1, is_string)?;
    Ok(call.as_given()?.strict(SqlType::varbinary(Some(8000)), move |it| {
        let bytes = to_bytes(from, &it[1]);
        Ok(match it[0].text().trim_end_matches(' ').to_ascii_uppercase().as_str() {
            "MD4" => md4::Md4::digest(bytes).to_vec().into(),
            "MD5" => md5::Md5::digest(bytes).to_vec().into(),
            "SHA" | "SHA1" => sha1::Sha1::digest(bytes).to_vec().into(),
            "SHA2_256" => sha2::Sha256::digest(bytes).to_vec().into(),
            "SHA2_512" => sha2::Sha512::digest(bytes).to_vec().into(),
            // SQL Server too has nothing for MD2.
            _ => Value::Null,
        })
    }))
}

fn fold(parts: impl IntoIterator<Item = u32>) -> u32 {
    parts.into_iter().fold(0, |sum, part| sum.rotate_left(4) ^ part)
}

fn checksum(call: &Call, is_binary: bool) -> Result<Function> {
    if !is_binary {
        (0..call.operands.len()).try_for_each(|index| call.insist(index, |it| it != SqlType::Null).map(drop))?;
    }
    let types: Vec<SqlType> = call.types().collect();
    let function = call.as_given()?.lenient(SqlType::Int, move |it| {
        let typed = types.iter().zip(it).filter(|(from, _)| **from != SqlType::Null);
        Ok((fold(typed.map(|(from, value)| sum_of(*from, value, is_binary))) as i32).into())
    });
    Ok(function.with_nulls(Nulls::Always))
}

/// It is SQL Server's own, except where it is made from a collation's key.
fn sum_of(from: SqlType, value: &Value, is_binary: bool) -> u32 {
    let halves = |bits: i64| (bits >> 32 ^ bits) as u32;
    let bytes = |bytes: &[u8]| fold(bytes.iter().map(|byte| u32::from(*byte)));
    match from {
        _ if value.is_null() => i32::MAX as u32,
        SqlType::Text(kind) => match value.text().trim_end_matches(' ') {
            text if !is_binary
                && !kind.is_unicode
                && kind.collation == CollationName::SQL_DEFAULT
                && text.is_ascii() =>
            {
                fold(text.bytes().map(sort_weight))
            }
            text if !is_binary && kind.rules() != Collation::Binary => bytes(&kind.rules().key_of(text)),
            text if kind.is_unicode => fold(text::units(text).map(u32::from)),
            text => fold(kind.encoding().encode(text).into_iter().map(|byte| byte as i8 as u32)),
        },
        SqlType::Binary { .. } => bytes(without_padding(value.bytes())),
        SqlType::Guid => bytes(&to_bytes(from, value)),
        SqlType::SmallInt => (value.int() as u16).into(),
        SqlType::BigInt | SqlType::Money => halves(value.int()),
        SqlType::Real => (value.float() as f32 + 0.0).to_bits(),
        SqlType::Float => halves((value.float() + 0.0).to_bits() as i64),
        SqlType::Decimal { .. } => {
            // At scale 38, or as near to it as fits.
            let mut size = value.exact().unsigned_abs();
            (from.scale()..MAX_PRECISION).for_each(|_| size *= if size < 10_u128.pow(37) { 10 } else { 1 });
            fold((0..128).step_by(32).take_while(|shift| size >> shift != 0).map(|shift| (size >> shift) as u32))
        }
        _ if from.is_temporal() => {
            let utc = Moment::of(from, value).shown_at(0);
            let days = (utc.day() - YEAR_1900) as u32;
            match from {
                SqlType::SmallDateTime => days << 16 | (utc.time() / MINUTE) as u32,
                SqlType::DateTime => days ^ utc.beats().rem_euclid(BEATS_PER_DAY) as u32,
                _ => days ^ halves(utc.time()),
            }
        }
        _ => value.int() as u32,
    }
}

/// Of an ASCII character in the default collation, where digits and then letters come after all else.
fn sort_weight(byte: u8) -> u32 {
    match byte.to_ascii_uppercase() {
        digit @ b'0'..=b'9' => 132 + u32::from(digit - b'0'),
        letter @ b'A'..=b'Z' => 142 + u32::from(letter - b'A'),
        other => (0..other).filter(|before| !before.is_ascii_alphanumeric()).count() as u32,
    }
}

fn compress(call: &Call) -> Result<Function> {
    call.require([0], is_string)?;
    let from = call.data_type(0);
    Ok(call.as_given()?.strict(SqlType::varbinary(None), move |it| {
        /// Where the header says how hard the compressor tried, and what SQL Server always puts there.
        const EFFORT: (usize, u8) = (8, 4);
        let (bytes, mut packed) = (to_bytes(from, &it[0]), Vec::new());
        let mut encoder = GzBuilder::new().operating_system(0).read(&bytes[..], Compression::default());
        if !bytes.is_empty() && encoder.read_to_end(&mut packed).is_ok() {
            packed[EFFORT.0] = EFFORT.1;
        }
        check_size(packed.len()).map(|()| packed.into())
    }))
}

fn decompress(call: &Call) -> Result<Function> {
    call.require([0], SqlType::is_binary)?;
    Ok(call.as_given()?.strict(SqlType::varbinary(None), |it| {
        let (packed, mut bytes) = (it[0].bytes(), Vec::new());
        let is_gzip = packed.iter().zip([0x1f, 0x8b, 8]).all(|(byte, wanted)| *byte == wanted);
        match flate2::read::GzDecoder::new(packed).take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes) {
            _ if packed.is_empty() => Ok(bytes.into()),
            Ok(size) => check_size(size).map(|()| (size > 0).then_some(bytes).into()),
            Err(error) if is_gzip && error.kind() == ErrorKind::UnexpectedEof => Ok(Value::Null),
            Err(_) => Err(error!(9826, "Uncompressed or corrupted data passed as argument to DECOMPRESS builtin.")),
        }
    }))
}

fn encode(call: &Call) -> Result<Function> {
    call.require([0], SqlType::is_binary)?;
    call.require([1], |it| matches!(it, SqlType::Int | SqlType::Bit))?;
    let result = call.varchar((call.data_type(0).stored_size() <= 6000).then_some(8000));
    Ok(call.as_given()?.lenient(SqlType::Text(result), move |it| {
        result.check_size(it[0].bytes().len() / 3 * 4)?;
        let engine =
            if it.get(1).is_some_and(|is_url_safe| is_url_safe.int() != 0) { URL_SAFE_NO_PAD } else { STANDARD };
        Ok((!it[0].is_null()).then(|| engine.encode(it[0].bytes())).into())
    }))
}

fn decode(call: &Call) -> Result<Function> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    call.require([0], |it| it.as_text().is_some_and(|text| !text.is_unicode))?;
    Ok(call.as_given()?.strict(SqlType::varbinary((!call.data_type(0).is_max()).then_some(8000)), |it| {
        let text = it[0].text().replace([' ', '\t', '\r', '\n'], "").replace('-', "+").replace('_', "/");
        let digits = text.trim_end_matches('=');
        let bytes = LENIENT.decode(digits).ok().filter(|_| text.len() <= digits.len().next_multiple_of(4));
        bytes.map(Value::Bytes).ok_or_else(|| error!(9803, "Invalid data for type \"Base64Decode\".").with_state(20))
    }))
}
