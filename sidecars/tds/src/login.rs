//! LOGIN7, and the token that may follow it.

use crate::fault::{Fault, Result};
use crate::reading::{Reader, utf16};
use relational::session::Client;

pub mod feature {
    pub const FEDERATED: u8 = 0x02;
    pub const UTF8: u8 = 0x0A;
    pub const END: u8 = 0xFF;
}

/// Where the fixed part has each field, or that one's offset and length.
mod at {
    pub const VERSION: usize = 4;
    pub const INTEGRATED: usize = 25;
    pub const EXTENDED: usize = 27;
    pub const HOST_NAME: usize = 36;
    pub const USER: usize = 40;
    pub const PASSWORD: usize = 44;
    pub const APPLICATION: usize = 48;
    pub const EXTENSION: usize = 56;
    pub const LANGUAGE: usize = 64;
    pub const DATABASE: usize = 68;
    pub const ATTACHED_FILE: usize = 82;
    pub const NEW_PASSWORD: usize = 86;
}

pub struct Login {
    pub version: u32,
    /// 0 leaves it to us.
    pub packet_bytes: u32,
    pub database: String,
    pub client: Client,
    pub credentials: Credentials,
    pub reads_utf8: bool,
    /// The first thing that it asks for and cannot have.
    pub unsupported: Option<&'static str>,
}

pub enum Credentials {
    Token(String),
    /// The client fetches a token once it has been told where.
    Federated,
    Password {
        user: String,
        password: String,
    },
}

impl Login {
    pub fn read(body: &[u8]) -> Result<Self> {
        let from = |offset| {
            let mut reader = Reader(body);
            reader.bytes(offset).map(|_| reader)
        };
        let field = |position| {
            let mut place = from(position)?;
            match (place.u16()?, place.u16()?) {
                (_, 0) => Ok(&[][..]),
                (offset, units) => from(offset.into())?.bytes(2 * usize::from(units)),
            }
        };
        let text = |position| utf16(field(position)?);

        let password = Vec::from_iter(field(at::PASSWORD)?.iter().map(|byte| (byte ^ 0xA5).rotate_left(4)));
        let mut credentials = Credentials::Password { user: text(at::USER)?, password: utf16(&password)? };
        let mut reads_utf8 = false;
        if from(at::EXTENDED)?.u8()? & 0x10 != 0 {
            let pointer = from(at::EXTENSION)?.u16()?;
            let mut features = from(from(pointer.into())?.u32()? as usize)?;
            while features.skip_any(&[feature::END]).is_none() {
                match (features.u8()?, features.counted()?) {
                    (feature::FEDERATED, data) => credentials = federated(Reader(data))?,
                    (feature::UTF8, data) => reads_utf8 = data != [0],
                    _ => {}
                }
            }
        }
        let wishes = [
            (from(at::INTEGRATED)?.u8()? & 0x80 != 0, "Windows authentication"),
            (!field(at::ATTACHED_FILE)?.is_empty(), "Attaching a database file"),
            (!field(at::NEW_PASSWORD)?.is_empty(), "Changing a password"),
        ];
        let language = Some(text(at::LANGUAGE)?).filter(|it| !it.is_empty());
        let mut numbers = from(at::VERSION)?;
        Ok(Self {
            version: numbers.u32()?,
            packet_bytes: numbers.u32()?,
            database: text(at::DATABASE)?,
            client: Client { application: text(at::APPLICATION)?, host_name: text(at::HOST_NAME)?, language },
            credentials,
            reads_utf8,
            unsupported: wishes.into_iter().find_map(|(is_wished, name)| is_wished.then_some(name)),
        })
    }
}

fn federated(mut data: Reader) -> Result<Credentials> {
    match data.u8()? >> 1 {
        1 => Ok(Credentials::Token(utf16(data.counted()?)?)),
        2 => Ok(Credentials::Federated),
        other => Err(Fault::malformed(format_args!("there is no authentication library {other}"))),
    }
}

/// The answer to FEDAUTHINFO.
pub fn read_token(body: &[u8]) -> Result<String> {
    utf16(Reader(Reader(body).counted()?).counted()?)
}
