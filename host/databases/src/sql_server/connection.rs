//! Requests, and the tokens that answer them.
//!
//! Invariant: a reply that holds an error ends as that error, once all of it has been read.

use super::malformed;
use super::wire::{PACKET_BYTES, Secured, read_packet, write_message};
use bytes::{Buf, Bytes};
use muslin_error::{Error, Result};
use std::time::Duration;
use tds_protocol::{
    ColMetaData, ColumnData, Done, DoneInProc, DoneProc, EnvChange, EnvChangeType, EnvChangeValue, PacketType,
    ServerError, Token, TokenParser,
};

/// A row is one token, so this bounds its values.
const MAX_TOKEN_BYTES: usize = 512 << 20;

/// The command of a `DONE` whose count is of rows read.
const SELECT: u16 = 0xC1;

pub enum Piece {
    Columns(Vec<ColumnData>),
    Row(Row),
    Changed(u64),
    Message(String),
}

pub struct Row {
    /// A bit for each column whose value is left out. It may be empty.
    pub nulls: Vec<u8>,
    pub values: Bytes,
}

pub struct Connection {
    stream: Secured,
    label: String,
    packet_bytes: usize,
    transaction: u64,
    unread: Bytes,
    /// Whether packets of the reply are still to come.
    is_receiving: bool,
    columns: Option<ColMetaData>,
    errors: Vec<String>,
    /// After this, nobody knows where in a reply the stream is.
    breakage: Option<Error>,
    pub has_failed: bool,
    pub redirection: Option<(String, u16)>,
}

impl Connection {
    pub fn new(stream: Secured, label: String) -> Self {
        Self {
            stream,
            label,
            packet_bytes: PACKET_BYTES,
            transaction: 0,
            unread: Bytes::new(),
            is_receiving: false,
            columns: None,
            errors: Vec::new(),
            breakage: None,
            has_failed: false,
            redirection: None,
        }
    }

    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.stream.sock.timeout = timeout;
        self
    }

    pub fn send_batch(&mut self, sql: &str) -> Result<()> {
        // One header: the open transaction, and that one request is outstanding.
        let mut message = [22, 0, 0, 0, 18, 0, 0, 0, 2, 0].to_vec();
        message.extend(self.transaction.to_le_bytes().into_iter().chain(1u32.to_le_bytes()));
        message.extend(sql.encode_utf16().flat_map(u16::to_le_bytes));
        self.send(PacketType::SqlBatch, &message)
    }

    pub fn send(&mut self, kind: PacketType, message: &[u8]) -> Result<()> {
        self.is_receiving = true;
        let sent = write_message(&mut self.stream, kind, message, self.packet_bytes);
        sent.map_err(|error| self.broken(self.stream.sock.explain(&error)))
    }

    /// Reads what is left of the reply.
    pub fn finish(&mut self) -> Result<()> {
        while self.next()?.is_some() {}
        Ok(())
    }

    /// `None` at the end of the reply.
    pub fn next(&mut self) -> Result<Option<Piece>> {
        self.breakage.clone().map_or(Ok(()), Err)?;
        while let Some(token) = self.token().map_err(|error| self.broken(error))? {
            if let Some(piece) = self.piece(token).filter(|_| self.errors.is_empty()) {
                return Ok(Some(piece));
            }
        }
        if self.errors.is_empty() {
            return Ok(None);
        }
        self.has_failed = true;
        Err(Error::failed(std::mem::take(&mut self.errors).join("\n")).with_code("SqlOperationFailed"))
    }

    fn broken(&mut self, error: Error) -> Error {
        // A server that refuses a login hangs up after it has said why.
        let error = if self.errors.is_empty() { error } else { Error::failed(self.errors.join("\n")) };
        self.breakage.insert(error.within(format_args!("`{}`", self.label))).clone()
    }

    fn token(&mut self) -> Result<Option<Token>> {
        loop {
            let mut parser = TokenParser::new(self.unread.clone());
            match parser.next_token_with_metadata(self.columns.as_ref()) {
                Ok(Some(token)) => {
                    self.unread.advance(parser.position());
                    return Ok(Some(token));
                }
                _ if self.is_receiving && self.unread.len() < MAX_TOKEN_BYTES => self.receive()?,
                outcome => return outcome.map_err(malformed),
            }
        }
    }

    /// At least doubles what is unread, so that a long token is not parsed once for each packet.
    fn receive(&mut self) -> Result<()> {
        let mut content = self.unread.to_vec();
        while self.is_receiving && content.len() <= 2 * self.unread.len() {
            let is_last = read_packet(&mut self.stream, &mut content);
            self.is_receiving = !is_last.map_err(|error| self.stream.sock.explain(&error))?;
        }
        self.unread = content.into();
        Ok(())
    }

    fn piece(&mut self, token: Token) -> Option<Piece> {
        match token {
            Token::ColMetaData(columns) => return Some(Piece::Columns(self.columns.insert(columns).columns.clone())),
            Token::Row(row) => return Some(Piece::Row(Row { nulls: Vec::new(), values: row.data })),
            Token::NbcRow(row) => return Some(Piece::Row(Row { nulls: row.null_bitmap, values: row.data })),
            Token::Done(Done { status, cur_cmd, row_count, .. })
            | Token::DoneProc(DoneProc { status, cur_cmd, row_count, .. })
            | Token::DoneInProc(DoneInProc { status, cur_cmd, row_count, .. }) => {
                return Some(Piece::Changed(if status.count && cur_cmd != SELECT { row_count } else { 0 }));
            }
            Token::Info(info) => return Some(Piece::Message(info.message)),
            Token::Error(ServerError { number, class, state, line, message, .. }) => {
                self.errors.push(format!("Msg {number}, Level {class}, State {state}, Line {line}: {message}"));
            }
            Token::EnvChange(change) => self.follow(change),
            _ => {}
        }
        None
    }

    fn follow(&mut self, change: EnvChange) {
        match (change.env_type, change.new_value) {
            (EnvChangeType::PacketSize, EnvChangeValue::String(size)) => {
                self.packet_bytes = size.parse().unwrap_or(PACKET_BYTES).clamp(512, 32_767);
            }
            (EnvChangeType::BeginTransaction, EnvChangeValue::Binary(mut id)) => {
                self.transaction = id.try_get_u64_le().unwrap_or_default();
            }
            (EnvChangeType::CommitTransaction | EnvChangeType::RollbackTransaction, _) => self.transaction = 0,
            (_, EnvChangeValue::Routing { host, port }) => self.redirection = Some((host, port)),
            _ => {}
        }
    }
}
