//! `connection`: what a call is told of the one connection that it was given.

use crate::Capability::Secrets;
use crate::bindings::wit::connection::{Credentials, Host, Target};
use crate::instance::State;
use muslin_catalog::Binding;
use muslin_error::Result;

impl Host for State {
    async fn current(&mut self) -> Result<Option<Target>> {
        Ok(self
            .connection()
            .await?
            .map(|given| given.url().map_or(Target::StandIn, |url| Target::Url(url.to_string()))))
    }

    async fn stand_in_item(&mut self) -> Result<Option<String>> {
        let given = self.connection().await?;
        Ok(given.and_then(|given| if let Binding::Item(id) = given.binding { Some(id.to_string()) } else { None }))
    }

    async fn reveal(&mut self) -> Result<Credentials> {
        let caller = self.granted(Secrets)?;
        match self.connection().await? {
            Some(given) => caller.credentials(&given).await,
            None => Ok(Credentials::Anonymous),
        }
    }
}
