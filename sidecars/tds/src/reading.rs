//! Reads the fields of a message. Every length is checked against what is there before anything is allocated.

use crate::fault::{Fault, Result};

pub struct Reader<'a>(pub &'a [u8]);

macro_rules! numbers {
    ($($name:ident),+) => {$(
        pub fn $name(&mut self) -> Result<$name> {
            self.array().map($name::from_le_bytes)
        }
    )+};
}

impl<'a> Reader<'a> {
    numbers!(u8, u16, u32, u64);

    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| Fault::malformed("a message ends too soon"))
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(N)?);
        Ok(array)
    }

    /// Takes the next byte if it is one of these.
    pub fn skip_any(&mut self, bytes: &[u8]) -> Option<u8> {
        self.0.first().filter(|next| bytes.contains(next))?;
        self.0.split_off_first().copied()
    }

    pub fn text(&mut self, units: usize) -> Result<String> {
        utf16(self.bytes(2 * units)?)
    }

    /// B_VARCHAR.
    pub fn short_text(&mut self) -> Result<String> {
        let units = self.u8()?;
        self.text(units.into())
    }

    /// Bytes that follow their length, in four.
    pub fn counted(&mut self) -> Result<&'a [u8]> {
        let length = self.u32()?;
        self.bytes(length as usize)
    }
}

/// Half a surrogate pair becomes U+FFFD.
pub fn utf16(bytes: &[u8]) -> Result<String> {
    if !bytes.len().is_multiple_of(2) {
        return Err(Fault::malformed("a text has an odd number of bytes"));
    }
    Ok(encoding_rs::UTF_16LE.decode_without_bom_handling(bytes).0.into_owned())
}
