//! Atlas's errors. The second part of a code is its HTTP status.

use plugin_sdk::{Error, ErrorKind};
use serde_json::{Value, json};
use std::fmt::Display;

pub const UNKNOWN_TYPE: &str = "ATLAS-400-00-001";
pub const BAD_REQUEST: &str = "ATLAS-400-00-029";
pub const MISSING_ATTRIBUTE: &str = "ATLAS-400-00-02B";
pub const NO_TYPE: &str = "ATLAS-404-00-001";
pub const NO_INSTANCE: &str = "ATLAS-404-00-005";
pub const NO_CLASSIFICATION: &str = "ATLAS-404-00-008";
pub const NO_SUCH_NAME: &str = "ATLAS-404-00-009";
pub const BAD_REFERENCE: &str = "ATLAS-404-00-00A";
pub const NO_RELATIONSHIP: &str = "ATLAS-404-00-00C";
pub const TYPE_EXISTS: &str = "ATLAS-409-00-001";
pub const TYPE_IN_USE: &str = "ATLAS-409-00-002";
pub const RELATIONSHIP_EXISTS: &str = "ATLAS-409-00-004";
pub const GLOSSARY_EXISTS: &str = "ATLAS-409-00-007";
pub const TERM_EXISTS: &str = "ATLAS-409-00-009";

pub fn atlas(code: &str, message: impl Display) -> Error {
    Error::invalid(message).with_code(code)
}

/// The status and the body.
pub fn shown(error: Error) -> (u16, Value) {
    let (message, Error { kind, code, .. }) = (error.full_text(), error);
    let code = match kind {
        _ if code.starts_with("ATLAS-") => &code,
        ErrorKind::Invalid => BAD_REQUEST,
        ErrorKind::Denied => "ATLAS-403-00-001",
        ErrorKind::NotFound => NO_INSTANCE,
        ErrorKind::Unsupported => "ATLAS-501-00-001",
        _ => "ATLAS-500-00-001",
    };
    let status = code.split('-').nth(1).and_then(|it| it.parse().ok()).unwrap_or(500);
    (status, json!({"requestId": plugin_sdk::new_guid(), "errorCode": code, "errorMessage": message}))
}
