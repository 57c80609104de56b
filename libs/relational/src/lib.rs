//! What a language plugin and the host's engine share. It knows no language.
//!
//! | Module | Holds |
//! | --- | --- |
//! | [`plan`] | Queries, bound and typed |
//! | [`store`] | Managed tables and their transactions |
//! | [`session`] | A client's requests, and the events that answer them |
//! | [`exchange`] | How those travel between a sidecar and the host |
//! | [`collation`], [`decimal`], [`lenient`], [`search`], [`json`] | Scalar rules that must give the same answer on both sides of the sandbox |
//!
//! These types cross the sandbox in postcard's encoding.

pub mod collation;
pub mod decimal;
pub mod exchange;
pub mod json;
pub mod lenient;
mod nesting;
pub mod plan;
pub mod search;
pub mod session;
pub mod store;
mod value;

pub use value::{OFFSET_FACTOR, TICKS_PER_DAY, TICKS_PER_SECOND, Type, Value};

pub fn encode<T: serde::Serialize + ?Sized>(value: &T) -> postcard::Result<Vec<u8>> {
    postcard::to_stdvec(value)
}

pub fn decode<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> postcard::Result<T> {
    postcard::from_bytes(bytes)
}

/// The values that [`plan::Kernel::Pack`] has written, however many of its results are joined.
pub fn unpack(mut bytes: &[u8]) -> postcard::Result<Vec<Value>> {
    let mut values = Vec::new();
    while !bytes.is_empty() {
        let value;
        (value, bytes) = postcard::take_from_bytes(bytes)?;
        values.push(value);
    }
    Ok(values)
}

pub fn pack(value: &Value, bytes: Vec<u8>) -> postcard::Result<Vec<u8>> {
    postcard::to_extend(value, bytes)
}
