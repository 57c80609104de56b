//! Connects and signs in, with a password or an access token.

use super::connection::Connection;
use super::malformed;
use super::wire::{PACKET_BYTES, Socket, read_packet, write_message};
use crate::address::TRUSTS_CERTIFICATE;
use crate::{Address, Login};
use muslin_engine::Context;
use muslin_error::{Error, Result};
use tds_protocol::{EncryptionLevel, FeatureExtension, FeatureId, Login7, PacketType, PreLogin};
use url::Url;

const DEFAULT_PORT: u16 = 1433;

/// Azure's gateways hand a client on once. Any more would be a loop.
const MAX_REDIRECTIONS: usize = 2;

/// The library of a federated login that carries its token, shifted past the bit that echoes the server's demand.
const SECURITY_TOKEN: u8 = 1 << 1;

pub fn connect(
    cx: &Context,
    address: &Address,
    login: Option<&Login>,
    permit: impl Fn(&Url) -> Result<()>,
) -> Result<Connection> {
    let login = login.ok_or_else(|| Error::failed("the connection has no `auth`"))?;
    let (mut server, mut port) = (address.host.clone(), address.port.unwrap_or(DEFAULT_PORT));
    for _ in 0..=MAX_REDIRECTIONS {
        let mut connection = sign_in(cx, address, login, &server, port)?;
        let Some(next) = connection.redirection.take() else { return Ok(connection) };
        (server, port) = next;
        let url = Url::parse(&format!("sqlserver://{}:{port}", host_of(&server))).map_err(malformed)?;
        permit(&url).map_err(|error| error.within("the server hands the connection on"))?;
    }
    Err(Error::failed("the server keeps handing the connection on"))
}

/// Without the name of an instance.
fn host_of(server: &str) -> &str {
    server.split('\\').next().unwrap_or(server)
}

fn sign_in(cx: &Context, address: &Address, login: &Login, server: &str, port: u16) -> Result<Connection> {
    let (host, has_token) = (host_of(server).trim_matches(['[', ']']), login.username.is_empty());
    let mut socket = Socket::open(cx, host, port).map_err(Error::failed)?;
    let greeting = PreLogin::new().with_encryption(EncryptionLevel::On).with_fed_auth_required(has_token);
    let mut answer = Vec::new();
    write_message(&mut socket, PacketType::PreLogin, &greeting.encode(), PACKET_BYTES)
        .and_then(|()| read_packet(&mut socket, &mut answer))
        .map_err(|error| socket.explain(&error))?;
    let answer = PreLogin::decode(&answer[..]).map_err(malformed)?;
    if matches!(answer.encryption, EncryptionLevel::NotSupported) {
        return Err(Error::failed("the server does not encrypt"));
    }
    let trusts_any = address.parameters.get(TRUSTS_CERTIFICATE).is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let mut connection = Connection::new(socket.secure(host, trusts_any)?, address.to_string());

    let mut request = Login7::new().with_app_name("Muslin").with_server_name(server).with_database(&address.database);
    request = request.with_feature(FeatureExtension { feature_id: FeatureId::Utf8Support, data: bytes::Bytes::new() });
    request = if has_token {
        let token = Vec::from_iter(login.password.encode_utf16().flat_map(u16::to_le_bytes));
        let options = [SECURITY_TOKEN | u8::from(answer.fed_auth_required)];
        let data = [&options[..], &(token.len() as u32).to_le_bytes(), &token].concat();
        request.with_feature(FeatureExtension { feature_id: FeatureId::FedAuth, data: data.into() })
    } else {
        request.with_sql_auth(&login.username, &login.password)
    };
    connection.send(PacketType::Tds7Login, &request.encode())?;
    connection.finish().map(|()| connection)
}
