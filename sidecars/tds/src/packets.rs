//! Packets: messages in, and a stream of bytes out.

use crate::fault::{Fault, Result};
use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub mod kind {
    pub const BATCH: u8 = 1;
    pub const CALLS: u8 = 3;
    pub const RESPONSE: u8 = 4;
    pub const ATTENTION: u8 = 6;
    pub const BULK_LOAD: u8 = 7;
    pub const TOKEN: u8 = 8;
    pub const TRANSACTION: u8 = 14;
    pub const LOGIN: u8 = 16;
    pub const PRELOGIN: u8 = 18;
}

pub mod status {
    pub const LAST: u8 = 0x01;
    pub const IGNORE: u8 = 0x02;
    pub const RESET: u8 = 0x08;
    pub const RESET_BUT_TRANSACTION: u8 = 0x10;
}

const HEADER_BYTES: usize = 8;
const MAX_PACKET_BYTES: usize = 32_767;

/// What holds until a login has agreed on a size.
const FIRST_PACKET_BYTES: usize = 4096;

/// [MS-TDS] allows no larger LOGIN7.
const MAX_LOGIN_BYTES: usize = 128 << 10;

#[derive(Default)]
pub struct Message {
    pub kind: u8,
    /// The flags of all its packets.
    pub status: u8,
    pub body: Vec<u8>,
}

pub struct Wire<S> {
    stream: S,
    unread: BytesMut,
    partial: Option<Message>,
    pub max_message_bytes: usize,
    pub packet_bytes: usize,
    /// Of the last packet sent, within its message.
    sequence: u8,
    packet: Vec<u8>,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Wire<S> {
    pub fn new(stream: S) -> Self {
        let (unread, partial, sequence, packet) = Default::default();
        let (max_message_bytes, packet_bytes) = (MAX_LOGIN_BYTES, FIRST_PACKET_BYTES);
        Self { stream, unread, partial, max_message_bytes, packet_bytes, sequence, packet }
    }

    pub fn into_stream(self) -> Result<S> {
        if self.unread.is_empty() { Ok(self.stream) } else { Err(Fault::Broken("data came out of turn".into())) }
    }

    /// Dropping the future loses nothing.
    pub async fn receive(&mut self) -> Result<Message> {
        loop {
            if let Some(message) = self.assemble()? {
                return Ok(message);
            }
            self.unread.reserve(self.packet_bytes);
            if self.stream.read_buf(&mut self.unread).await? == 0 {
                return Err(Fault::Broken("the client has gone".into()));
            }
        }
    }

    pub async fn expect(&mut self, kind: u8) -> Result<Vec<u8>> {
        let message = self.receive().await?;
        if message.kind == kind { Ok(message.body) } else { Err(Fault::malformed("a message came out of turn")) }
    }

    fn assemble(&mut self) -> Result<Option<Message>> {
        use kind::*;
        while let Some(&[kind, flags, high, low, ..]) = self.unread.first_chunk::<HEADER_BYTES>() {
            let length = usize::from(u16::from_be_bytes([high, low]));
            if ![BATCH, CALLS, ATTENTION, BULK_LOAD, TOKEN, TRANSACTION, LOGIN, PRELOGIN].contains(&kind) {
                return Err(Fault::malformed(format_args!("no packet has the type {kind}")));
            }
            if !(HEADER_BYTES..=MAX_PACKET_BYTES).contains(&length) {
                return Err(Fault::malformed(format_args!("a packet has {length} bytes")));
            }
            let Some(body) = self.unread.get(HEADER_BYTES..length) else { break };
            let mut message = match self.partial.take().filter(|_| kind != ATTENTION) {
                Some(begun) if begun.kind != kind => return Err(Fault::malformed("a message changes its type")),
                begun => begun.unwrap_or_else(|| Message { kind, ..Message::default() }),
            };
            if message.body.len() + body.len() > self.max_message_bytes {
                return Err(Fault::malformed(format_args!("a message is over {} bytes", self.max_message_bytes)));
            }
            message.status |= flags;
            message.body.extend_from_slice(body);
            self.unread.advance(length);
            if flags & status::LAST != 0 {
                return Ok(Some(message));
            }
            self.partial = Some(message);
        }
        Ok(None)
    }

    /// Takes as much of a response as fills packets, and leaves at least a byte for the packet that ends it.
    pub async fn send_full_packets(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        let room = self.packet_bytes - HEADER_BYTES;
        let taken = bytes.len().saturating_sub(1) / room * room;
        if taken > 0 {
            self.send(kind::RESPONSE, &bytes[..taken], false).await?;
            bytes.drain(..taken);
        }
        Ok(())
    }

    pub async fn respond(&mut self, bytes: &[u8]) -> Result<()> {
        self.send(kind::RESPONSE, bytes, true).await
    }

    /// A packet is one write, and so one TLS record, as clients expect. The stream gathers them until it is flushed.
    pub async fn send(&mut self, kind: u8, bytes: &[u8], ends_message: bool) -> Result<()> {
        let mut bodies = bytes.chunks(self.packet_bytes - HEADER_BYTES).peekable();
        while let Some(body) = bodies.next() {
            let is_last = ends_message && bodies.peek().is_none();
            let [high, low] = ((HEADER_BYTES + body.len()) as u16).to_be_bytes();
            let sequence = self.sequence.wrapping_add(1);
            self.sequence = if is_last { 0 } else { sequence };
            self.packet.clear();
            self.packet.extend([kind, u8::from(is_last), high, low, 0, 0, sequence, 0]);
            self.packet.extend_from_slice(body);
            self.stream.write_all(&self.packet).await?;
        }
        Ok(self.stream.flush().await?)
    }

    /// A socket that is closed with data unread is reset, and the client may then lose our last message.
    pub async fn close(mut self) {
        let draining = async {
            self.stream.shutdown().await?;
            tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await
        };
        tokio::time::timeout(std::time::Duration::from_secs(2), draining).await.ok();
    }
}
