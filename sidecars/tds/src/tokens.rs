//! The tokens of a response, each as bytes.

use crate::collation::{Collation, Dialect, Encoding};
use crate::encoding::{self, Cell};
use crate::login::feature;
use crate::types::WireType;
use relational::session::{Column, Message, TransactionChange};

/// 12.0.2000, which is what Fabric and Azure SQL say that they are.
pub const VERSION: [u8; 4] = [12, 0, 0x07, 0xD0];

pub mod token {
    pub const RETURN_CODE: u8 = 0x79;
    pub const COLUMNS: u8 = 0x81;
    pub const ERROR: u8 = 0xAA;
    pub const INFO: u8 = 0xAB;
    pub const OUTPUT: u8 = 0xAC;
    pub const LOGIN_ACCEPTED: u8 = 0xAD;
    pub const FEATURES: u8 = 0xAE;
    pub const ROW: u8 = 0xD1;
    pub const SPARSE_ROW: u8 = 0xD2;
    pub const CHANGE: u8 = 0xE3;
    pub const AUTHORITY: u8 = 0xEE;
    pub const DONE: u8 = 0xFD;
    pub const DONE_PROCEDURE: u8 = 0xFE;
    pub const DONE_IN_PROCEDURE: u8 = 0xFF;
}

mod change {
    pub const DATABASE: u8 = 1;
    pub const PACKET_SIZE: u8 = 4;
    pub const COLLATION: u8 = 7;
    pub const BEGAN: u8 = 8;
    pub const COMMITTED: u8 = 9;
    pub const ROLLED_BACK: u8 = 10;
    pub const RESET: u8 = 18;
}

/// A token has at most 64 kB, and a message's is mostly its text.
const MAX_MESSAGE_UNITS: usize = 30_000;

#[derive(Clone, Copy)]
pub struct Done {
    pub token: u8,
    pub status: u16,
    pub command: u16,
    pub count: u64,
}

/// A column of a result, as it is sent.
pub struct Described {
    pub column: Column,
    pub wire_type: WireType,
    fixed_id: Option<u8>,
}

impl Described {
    pub fn new(column: Column, dialect: Dialect) -> Self {
        let wire_type = WireType::of(&column, dialect);
        Self { fixed_id: wire_type.fixed_id().filter(|_| !column.is_nullable), wire_type, column }
    }
}

#[derive(Default)]
pub struct Tokens(pub Vec<u8>);

impl Tokens {
    pub fn done(&mut self, Done { token, status, command, count }: Done) {
        self.0.push(token);
        self.0.extend(status.to_le_bytes());
        self.0.extend(command.to_le_bytes());
        self.0.extend(count.to_le_bytes());
    }

    pub fn message(&mut self, token: u8, message: &Message) {
        self.sized(token, |it| {
            it.0.extend(message.number.to_le_bytes());
            it.0.extend([message.state, message.severity]);
            let (units, text) = utf16(&message.text, MAX_MESSAGE_UNITS);
            it.0.extend((units as u16).to_le_bytes());
            it.0.extend(text);
            it.short_text("localhost");
            it.short_text(message.procedure.as_deref().unwrap_or_default());
            it.0.extend(message.line.to_le_bytes());
        });
    }

    pub fn columns(&mut self, columns: &[Described]) {
        self.0.push(token::COLUMNS);
        self.0.extend((columns.len() as u16).to_le_bytes());
        for Described { column, wire_type, fixed_id } in columns {
            let is_case_sensitive =
                matches!(wire_type, WireType::Text { collation, .. } if collation.is_case_sensitive());
            // Of any other column it is unknown whether it can be written.
            let role = if column.is_identity { 0x10 } else { 0x08 };
            self.0.extend([0, 0, 0, 0, role | u8::from(is_case_sensitive) << 1 | u8::from(column.is_nullable), 0]);
            match fixed_id {
                Some(id) => self.0.push(*id),
                None => wire_type.write(&mut self.0),
            }
            self.short_text(&column.name);
        }
    }

    /// Fails with the index of a cell that does not fit its type, and has then written nothing.
    pub fn row<'a>(&mut self, columns: &[Described], cells: impl Iterator<Item = Cell<'a>>) -> Result<(), usize> {
        let start = self.0.len();
        self.0.push(token::ROW);
        let mut written = columns.iter().zip(cells).map(|(column, cell)| match column.fixed_id {
            Some(_) => encoding::short(column.wire_type, cell, &mut self.0),
            None => encoding::encode(column.wire_type, cell, &mut self.0),
        });
        let Some(index) = written.position(|it| it.is_none()) else { return Ok(()) };
        self.0.truncate(start);
        Err(index)
    }

    pub fn return_code(&mut self, code: i32) {
        self.0.push(token::RETURN_CODE);
        self.0.extend(code.to_le_bytes());
    }

    /// `None`, with nothing written, if the cell does not fit the type.
    pub fn output(&mut self, position: u16, name: &str, wire_type: WireType, cell: Cell) -> Option<()> {
        let mut value = Vec::new();
        encoding::encode(wire_type, cell, &mut value)?;
        self.0.push(token::OUTPUT);
        self.0.extend(position.to_le_bytes());
        self.short_text(name);
        // That it is a parameter, then no user type and no flags.
        self.0.extend([1, 0, 0, 0, 0, 0, 0]);
        wire_type.write(&mut self.0);
        self.0.extend(value);
        Some(())
    }

    pub fn database(&mut self, name: &str, before: &str, collation: Collation) {
        self.text_changed(change::DATABASE, name, before);
        self.bytes_changed(change::COLLATION, &collation.0, &[]);
    }

    pub fn transaction(&mut self, what: TransactionChange, descriptor: u64) {
        let descriptor = descriptor.to_le_bytes();
        match what {
            TransactionChange::Began => self.bytes_changed(change::BEGAN, &descriptor, &[]),
            TransactionChange::Committed => self.bytes_changed(change::COMMITTED, &[], &descriptor),
            TransactionChange::RolledBack => self.bytes_changed(change::ROLLED_BACK, &[], &descriptor),
        }
    }

    pub fn connection_reset(&mut self) {
        self.bytes_changed(change::RESET, &[], &[]);
    }

    /// FEDAUTHINFO: where a token comes from, and what it must be for.
    pub fn authority(&mut self, url: &str, resource: &str) {
        let [url, resource] = [url, resource].map(|text| utf16(text, usize::MAX).1);
        let (mut options, mut offset) = (2_u32.to_le_bytes().to_vec(), 4 + 2 * 9);
        for (id, length) in [(1, url.len() as u32), (2, resource.len() as u32)] {
            options.push(id);
            options.extend([length, offset].map(u32::to_le_bytes).as_flattened());
            offset += length;
        }
        self.0.push(token::AUTHORITY);
        self.0.extend([&offset.to_le_bytes()[..], &options, &url, &resource].concat());
    }

    pub fn login_accepted(&mut self, version: u32, packet_bytes: usize, features: &[(u8, &[u8])]) {
        self.sized(token::LOGIN_ACCEPTED, |it| {
            // The language is T-SQL.
            it.0.push(1);
            it.0.extend(version.to_be_bytes());
            it.short_text("Microsoft SQL Server");
            it.0.extend(VERSION);
        });
        self.text_changed(change::PACKET_SIZE, &packet_bytes.to_string(), "4096");
        if !features.is_empty() {
            self.0.push(token::FEATURES);
            for (id, data) in features {
                self.0.extend([&[*id][..], &(data.len() as u32).to_le_bytes(), data].concat());
            }
            self.0.push(feature::END);
        }
    }

    fn text_changed(&mut self, what: u8, new: &str, old: &str) {
        self.sized(token::CHANGE, |it| {
            it.0.push(what);
            it.short_text(new);
            it.short_text(old);
        });
    }

    fn bytes_changed(&mut self, what: u8, new: &[u8], old: &[u8]) {
        self.sized(token::CHANGE, |it| it.0.extend([&[what, new.len() as u8], new, &[old.len() as u8], old].concat()));
    }

    fn sized(&mut self, token: u8, write: impl FnOnce(&mut Self)) {
        self.0.extend([token, 0, 0]);
        let start = self.0.len();
        write(self);
        let length = (self.0.len() - start) as u16;
        self.0[start - 2..start].copy_from_slice(&length.to_le_bytes());
    }

    fn short_text(&mut self, text: &str) {
        let (units, text) = utf16(text, u8::MAX.into());
        self.0.push(units as u8);
        self.0.extend(text);
    }
}

fn utf16(text: &str, max_units: usize) -> (usize, Vec<u8>) {
    let mut bytes = Vec::new();
    Encoding::Utf16.encode(text, &mut bytes);
    bytes.truncate(max_units.saturating_mul(2));
    (bytes.len() / 2, bytes)
}
