//! The socket, its packets, and the TLS whose handshake travels inside them.

use muslin_engine::Context;
use muslin_error::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme, StreamOwned};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tds_protocol::PacketType;

pub const PACKET_BYTES: usize = 4096;

const HEADER_BYTES: usize = 8;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// How soon a cancellation is noticed.
const GLANCE: Duration = Duration::from_millis(100);

pub type Secured = StreamOwned<ClientConnection, Socket>;

pub struct Socket {
    stream: TcpStream,
    cx: Context,
    pub timeout: Duration,
}

impl Socket {
    pub fn open(cx: &Context, host: &str, port: u16) -> io::Result<Self> {
        let mut outcome = Err(io::Error::other("the name has no address"));
        for address in (host, port).to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
        }
        let stream = outcome?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(GLANCE))?;
        stream.set_write_timeout(Some(GLANCE))?;
        Ok(Self { stream, cx: cx.clone(), timeout: CONNECT_TIMEOUT })
    }

    pub fn explain(&self, error: &io::Error) -> Error {
        self.cx.check().err().unwrap_or_else(|| match error.kind() {
            ErrorKind::TimedOut => {
                Error::failed(format!("the server did not answer within {} s", self.timeout.as_secs_f64()))
                    .with_hint("look for a lock that it waits on, or raise the timeout")
            }
            ErrorKind::UnexpectedEof => Error::failed("the server closed the connection"),
            _ => Error::failed(error),
        })
    }

    fn patiently(&mut self, mut attempt: impl FnMut(&mut TcpStream) -> io::Result<usize>) -> io::Result<usize> {
        let started = Instant::now();
        loop {
            self.cx.check().map_err(|_| ErrorKind::ConnectionAborted)?;
            match attempt(&mut self.stream) {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                outcome => return outcome,
            }
            if started.elapsed() >= self.timeout {
                return Err(ErrorKind::TimedOut.into());
            }
        }
    }

    /// Only TLS 1.2 can be wrapped in packets, since the end of a later handshake cannot be told.
    pub fn secure(mut self, host: &str, trusts_any: bool) -> Result<Secured> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone());
        let builder = builder.with_protocol_versions(&[&rustls::version::TLS12]).map_err(Error::failed)?;
        let builder = if trusts_any {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyCertificate(provider)))
        } else {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            builder.with_root_certificates(roots)
        };
        let name = ServerName::try_from(host.to_owned()).map_err(Error::failed)?;
        let mut tls = ClientConnection::new(Arc::new(builder.with_no_client_auth()), name).map_err(Error::failed)?;
        while tls.is_handshaking() {
            self.exchange_flight(&mut tls).map_err(|error| self.explain(&error))?.map_err(|error| match error {
                rustls::Error::InvalidCertificate(_) => Error::failed(error).with_hint(
                    "point SSL_CERT_FILE at its authority, or add `?trustServerCertificate=true` to the connection's URL",
                ),
                _ => Error::failed(error),
            })?;
        }
        Ok(StreamOwned::new(tls, self))
    }

    fn exchange_flight(&mut self, tls: &mut ClientConnection) -> io::Result<Result<(), rustls::Error>> {
        let (mut outgoing, mut incoming) = (Vec::new(), Vec::new());
        while tls.wants_write() {
            tls.write_tls(&mut outgoing)?;
        }
        if !outgoing.is_empty() {
            write_message(self, PacketType::PreLogin, &outgoing, PACKET_BYTES)?;
        }
        read_packet(self, &mut incoming)?;
        let mut unread = &incoming[..];
        while !unread.is_empty() && tls.read_tls(&mut unread)? > 0 {
            if let Err(error) = tls.process_new_packets() {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patiently(|stream| stream.read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.patiently(|stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn write_message(stream: &mut impl Write, kind: PacketType, message: &[u8], packet_bytes: usize) -> io::Result<()> {
    let room = packet_bytes - HEADER_BYTES;
    for (index, piece) in message.chunks(room).enumerate() {
        let is_last = (index + 1) * room >= message.len();
        let [high, low] = ((piece.len() + HEADER_BYTES) as u16).to_be_bytes();
        let header = [kind as u8, is_last.into(), high, low, 0, 0, (index + 1) as u8, 0];
        stream.write_all(&[&header, piece].concat())?;
    }
    stream.flush()
}

/// Appends one packet's content, and says whether it ends its message.
pub fn read_packet(stream: &mut impl Read, content: &mut Vec<u8>) -> io::Result<bool> {
    let mut header = [0; HEADER_BYTES];
    stream.read_exact(&mut header)?;
    let length = usize::from(u16::from_be_bytes([header[2], header[3]])).checked_sub(HEADER_BYTES);
    let (start, length) = (content.len(), length.ok_or_else(|| io::Error::other("the server does not speak TDS"))?);
    content.resize(start + length, 0);
    stream.read_exact(&mut content[start..])?;
    Ok(header[1] & 1 == 1)
}

/// For a server with a certificate of its own making, which is what SQL Server starts with.
#[derive(Debug)]
struct AnyCertificate(Arc<CryptoProvider>);

type Verified = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verified {
        verify_tls12_signature(message, signer, signed, &self.0.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verified {
        verify_tls13_signature(message, signer, signed, &self.0.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
