//! From LOGIN7 to an open session.
//!
//! Invariant: no login is acknowledged until the host has accepted a token for it.

use crate::exchange::{Exchange, Received};
use crate::fault::{Fault, Result, error};
use crate::handover::Description;
use crate::login::{self, Credentials, Login, feature};
use crate::packets::kind;
use crate::response::Response;
use crate::tls::Secure;
use crate::tokens::Tokens;
use relational::exchange::Up;
use serde::Deserialize;
use std::fmt::Display;
use tonic::Code;

const RESOURCE: &str = "https://database.windows.net/";

/// TDS 7.3, in its two forms, 7.4 and 8.0. Earlier ones lack the types of date and time.
const VERSIONS: [u32; 4] = [0x730A_0003, 0x730B_0003, 0x7400_0004, 0x0800_0000];

/// The largest is SQL Server's limit for an encrypted connection.
const PACKET_BYTES: std::ops::RangeInclusive<usize> = 512..=16_383;
const DEFAULT_PACKET_BYTES: usize = 8_000;

/// Whatever it has to say of a failure, it leaves in `response`.
pub async fn sign_in(
    wire: &mut Secure,
    response: &mut Response,
    host: &Description,
    workspace_id: String,
) -> Result<Exchange> {
    let Login { version, packet_bytes, database, client, credentials, reads_utf8, unsupported } =
        Login::read(&wire.expect(kind::LOGIN).await?)?;
    let (user, is_federated) = match &credentials {
        Credentials::Password { user, .. } => (user.clone(), false),
        _ => ("<token-identified principal>".to_owned(), true),
    };
    let refuse = |why: &dyn Display| {
        Fault::Fatal(error(18456, 14, format_args!("Login failed for user '{user}'. Reason: {why}")))
    };
    if let Some(wish) = unsupported.or((!VERSIONS.contains(&version)).then_some("This version of TDS")) {
        return Err(refuse(&format_args!("{wish} is not supported by Muslin.")));
    }
    let token = match credentials {
        Credentials::Token(token) => token,
        Credentials::Password { user, password } => {
            fetch_token(host, &user, &password).await.map_err(|it| refuse(&it))?
        }
        Credentials::Federated => {
            let mut tokens = Tokens::default();
            tokens.authority(&format!("https://login.microsoftonline.com/{}", host.tenant_id), RESOURCE);
            wire.respond(&tokens.0).await?;
            login::read_token(&wire.expect(kind::TOKEN).await?)?
        }
    };
    let opening = Up::Open { workspace_id, database: database.clone(), client };
    let mut exchange = Exchange::open(&host.url, &token, &opening).await.map_err(|status| {
        if status.code() != Code::NotFound {
            return refuse(&status.message());
        }
        let text = format!("Cannot open database \"{database}\" requested by the login. The login failed.");
        response.fail(&error(4060, 11, &text));
        refuse(&format_args!("{text} {}", status.message()))
    })?;

    response.dialect.reads_utf8 = reads_utf8;
    while let Received::Event(event) = exchange.next().await? {
        response.event(event)?;
    }
    let agreed = match packet_bytes as usize {
        0 => DEFAULT_PACKET_BYTES,
        wished => wished.clamp(*PACKET_BYTES.start(), *PACKET_BYTES.end()),
    };
    let features = [(is_federated, feature::FEDERATED, &[][..]), (reads_utf8, feature::UTF8, &[1])];
    let features = Vec::from_iter(features.into_iter().filter_map(|(is_on, id, data)| is_on.then_some((id, data))));
    response.tokens().login_accepted(version, agreed, &features);
    wire.respond(&response.finish()).await?;
    wire.packet_bytes = agreed;
    Ok(exchange)
}

/// The user is a client id, which some tools follow with `@` and the tenant, and the password is its secret.
async fn fetch_token(host: &Description, user: &str, password: &str) -> Result<String, String> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Answer {
        Granted { access_token: String },
        Refused { error_description: String },
    }
    let client_id = user.split('@').next().unwrap_or(user);
    let form = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("grant_type", "client_credentials"), ("resource", RESOURCE)])
        .extend_pairs([("client_id", client_id), ("client_secret", password)])
        .finish();
    let asking = async {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        let request = client.post(format!("{}/{}/oauth2/token", host.url, host.tenant_id));
        request.header("content-type", "application/x-www-form-urlencoded").body(form).send().await?.bytes().await
    };
    match serde_json::from_slice(&asking.await.map_err(|error| error.to_string())?) {
        Ok(Answer::Granted { access_token }) => Ok(access_token),
        Ok(Answer::Refused { error_description }) => {
            Err(format!("a user name and password must be a client id and its secret. {error_description}"))
        }
        Err(_) => Err("the host's answer cannot be read".to_owned()),
    }
}
