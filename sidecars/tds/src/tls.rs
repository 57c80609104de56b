//! The start of a connection, until it is encrypted: PRELOGIN, and TLS either before it or inside it.

use crate::fault::{Fault, Result};
use crate::handover::Description;
use crate::packets::{Wire, kind};
use crate::tokens::VERSION;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::NoServerSessionStorage;
use rustls::{ServerConfig, ServerConnection, SupportedProtocolVersion, version};
use std::io;
use std::sync::Arc;
use tokio::io::BufWriter;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

pub type Secure = Wire<TlsStream<BufWriter<TcpStream>>>;

/// The first byte of a TLS handshake. No packet starts with it.
const HANDSHAKE: u8 = 0x16;

/// Several packets, so that a large result takes few system calls.
const WRITE_BYTES: usize = 64 << 10;

mod option {
    pub const VERSION: u8 = 0;
    pub const ENCRYPTION: u8 = 1;
    pub const INSTANCE: u8 = 2;
    pub const THREAD: u8 = 3;
    pub const MARS: u8 = 4;
    pub const FEDERATED: u8 = 6;
    pub const END: u8 = 0xFF;
}

mod encryption {
    pub const OFF: u8 = 0;
    pub const ON: u8 = 1;
    pub const UNAVAILABLE: u8 = 2;
    pub const REQUIRED: u8 = 3;
}

pub struct Acceptors {
    /// TDS 7. Clients cannot carry TLS 1.3's handshake in packets.
    inside: TlsAcceptor,
    /// TDS 8, which is `Encrypt=strict`.
    before: TlsAcceptor,
}

impl Acceptors {
    pub fn new(host: &Description) -> io::Result<Self> {
        let configure = |versions: &[&'static SupportedProtocolVersion]| {
            let certificate = CertificateDer::from_pem_slice(host.certificate.as_bytes()).map_err(io::Error::other)?;
            let key = PrivateKeyDer::from_pem_slice(host.key.as_bytes()).map_err(io::Error::other)?;
            let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
            let builder = builder.with_protocol_versions(versions).map_err(io::Error::other)?.with_no_client_auth();
            let mut configuration = builder.with_single_cert(vec![certificate], key).map_err(io::Error::other)?;
            // A resumed handshake ends with the client's message, which TDS 7 does not allow for.
            configuration.session_storage = Arc::new(NoServerSessionStorage {});
            configuration.send_tls13_tickets = 0;
            io::Result::Ok(configuration)
        };
        let (inside, mut before) = (configure(&[&version::TLS12])?, configure(&[&version::TLS13, &version::TLS12])?);
        before.alpn_protocols = vec![b"tds/8.0".into()];
        Ok(Self { inside: Arc::new(inside).into(), before: Arc::new(before).into() })
    }

    /// As on Fabric, nothing is served unencrypted.
    pub async fn secure(&self, socket: TcpStream) -> Result<Secure> {
        let mut first = [0];
        socket.peek(&mut first).await?;
        let stream = BufWriter::with_capacity(WRITE_BYTES, socket);
        if first == [HANDSHAKE] {
            let mut wire = Wire::new(self.before.accept(stream).await?);
            let prelogin = Prelogin::read(&wire.expect(kind::PRELOGIN).await?)?;
            wire.respond(&prelogin.answer(encryption::UNAVAILABLE)).await?;
            return Ok(wire);
        }
        let mut wire = Wire::new(stream);
        let prelogin = Prelogin::read(&wire.expect(kind::PRELOGIN).await?)?;
        let is_unasked = matches!(prelogin.encryption, encryption::OFF | encryption::UNAVAILABLE);
        wire.respond(&prelogin.answer(if is_unasked { encryption::REQUIRED } else { encryption::ON })).await?;
        if prelogin.encryption == encryption::UNAVAILABLE {
            return Err(Fault::Broken("the client cannot encrypt".into()));
        }
        let mut tls = ServerConnection::new(self.inside.config().clone()).map_err(io::Error::other)?;
        while tls.is_handshaking() {
            let (received, mut answer) = (wire.expect(kind::PRELOGIN).await?, Vec::new());
            let mut records = &received[..];
            while !records.is_empty() && tls.read_tls(&mut records)? > 0 {
                tls.process_new_packets().map_err(io::Error::other)?;
            }
            while tls.wants_write() {
                tls.write_tls(&mut answer)?;
            }
            wire.send(kind::PRELOGIN, &answer, true).await?;
        }
        Ok(Wire::new(self.inside.accept_with(wire.into_stream()?, |fresh| *fresh = tls).await?))
    }
}

pub struct Prelogin {
    encryption: u8,
    is_federated: bool,
}

impl Prelogin {
    pub fn read(body: &[u8]) -> Result<Self> {
        let (mut prelogin, mut entries) = (Self { encryption: encryption::UNAVAILABLE, is_federated: false }, body);
        while entries.first() != Some(&option::END) {
            let malformed = || Fault::malformed("an option of PRELOGIN is outside it");
            let (&[option, a, b, c, d], rest) = entries.split_first_chunk().ok_or_else(malformed)?;
            let [offset, length] = [[a, b], [c, d]].map(u16::from_be_bytes).map(usize::from);
            match (option, body.get(offset..offset + length).ok_or_else(malformed)?) {
                // The other bits offer a client certificate, for which we never ask.
                (option::ENCRYPTION, [wish]) => prelogin.encryption = wish & 3,
                (option::FEDERATED, [wish]) => prelogin.is_federated = *wish == 1,
                _ => {}
            }
            entries = rest;
        }
        Ok(prelogin)
    }

    fn answer(&self, encryption: u8) -> Vec<u8> {
        let mut options = vec![
            (option::VERSION, [&VERSION[..], &[0, 0]].concat()),
            (option::ENCRYPTION, vec![encryption]),
            (option::INSTANCE, vec![0]),
            (option::THREAD, vec![]),
            (option::MARS, vec![0]),
        ];
        options.extend(self.is_federated.then(|| (option::FEDERATED, vec![1])));
        let (mut entries, mut values, start) = (Vec::new(), Vec::new(), 5 * options.len() + 1);
        for (option, value) in options {
            entries.push(option);
            entries.extend([start + values.len(), value.len()].into_iter().flat_map(|it| (it as u16).to_be_bytes()));
            values.extend(value);
        }
        [entries, vec![option::END], values].concat()
    }
}
