//! `muslin up`: serves until it is interrupted.

use crate::arguments::Up;
use crate::server::Server;
use crate::settings::Settings;
use crate::{data_dir, signals};
use muslin_error::{Error, Result};

pub async fn up(settings: &Settings, arguments: Up) -> Result<()> {
    let Up { folder, port, watch, serving } = arguments;
    data_dir::create(&settings.data_dir, folder.as_deref())?;
    let claim = data_dir::claim(&settings.data_dir).await?.ok_or_else(|| {
        Error::invalid(format!("a server is already running on `{}`", settings.data_dir.display()))
            .with_hint("stop it, or pass another --data-dir")
    })?;
    let stop = signals::interruption();
    let server = Server::start(settings, claim, (folder.as_deref(), watch), &serving, port, stop.clone()).await?;
    eprintln!("Muslin is serving at {}\nSend a client here with `muslin exec -- COMMAND`.", server.info.url);
    eprintln!("See runs, data and lineage at {}", server.portal.new_link());
    stop.cancelled().await;
    server.shut_down().await
}
