//! The TDS listener: SQL Server's wire protocol, as [MS-TDS] describes it, in front of the host's sessions.
//!
//! ```text
//! client ──TLS──▶ packets ──▶ requests ──▶ exchange ──one Flight DoExchange──▶ host
//!        ◀─────── packets ◀── response ◀── events and Arrow batches ◀─────────
//! ```
//!
//! It runs as a sidecar, so the host hands it sockets. Each has a thread and a runtime to itself: a request wakes no
//! other thread, and a fault in one connection ends that one alone.
//!
//! Invariant: it holds no credential. Whatever it does, it does with the client's own token.

#![cfg(unix)]

mod collation;
mod connection;
mod decoding;
mod encoding;
mod exchange;
mod fault;
mod handover;
mod login;
mod packets;
mod reading;
mod requests;
mod response;
mod sign_in;
mod tables;
mod tls;
mod tokens;
mod types;

pub use handover::serve;

#[cfg(test)]
mod tests;
