//! What the operating systems spell differently: a file's identity, and its extended attributes.

#[cfg(not(unix))]
pub use other::*;
#[cfg(unix)]
pub use unix::*;

#[cfg(unix)]
mod unix {
    use cap_std::fs::{Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
    use rustix::fs::{OFlags, XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
    use std::{fs::File, io};

    pub fn inode(metadata: &Metadata) -> u64 {
        metadata.ino()
    }

    pub fn has_one_name(file: &File) -> bool {
        Metadata::from_file(file).is_ok_and(|metadata| metadata.nlink() == 1)
    }

    /// Opens files and folders alike, and does not wait for the other end of a named pipe.
    pub fn for_reading() -> OpenOptions {
        OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).clone()
    }

    pub fn attribute<'a>(file: &File, name: &str, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        fgetxattr(file, name, &mut *buffer).ok().map(|length| &buffer[..length])
    }

    pub fn set_attribute(file: &File, name: &str, value: Option<&[u8]>) -> io::Result<()> {
        Ok(match value {
            Some(value) => fsetxattr(file, name, value, XattrFlags::empty()),
            None => fremovexattr(file, name),
        }?)
    }

    /// Those of the user's namespace. A file system that has none lists none.
    pub fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
        let mut names = [0; 4096];
        let length = flistxattr(from, &mut names).unwrap_or(0);
        let mut names =
            str::from_utf8(&names[..length]).unwrap_or_default().split('\0').filter(|it| it.starts_with("user."));
        names.try_for_each(|name| set_attribute(to, name, attribute(from, name, &mut vec![0; 1 << 16])))
    }
}

#[cfg(not(unix))]
mod other {
    use cap_std::fs::{Metadata, OpenOptions};
    use std::{fs::File, io};

    pub fn inode(_: &Metadata) -> u64 {
        0
    }

    pub fn has_one_name(_: &File) -> bool {
        false
    }

    pub fn for_reading() -> OpenOptions {
        OpenOptions::new().read(true).clone()
    }

    pub fn attribute<'a>(_: &File, _: &str, _: &'a mut [u8]) -> Option<&'a [u8]> {
        None
    }

    pub fn set_attribute(_: &File, _: &str, _: Option<&[u8]>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn copy_attributes(_: &File, _: &File) -> io::Result<()> {
        Ok(())
    }
}
