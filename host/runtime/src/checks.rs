//! What a plugin finds in a definition without running it.

use crate::bindings::call;
use crate::bindings::exports::checker;
use crate::instance::Caller;
use crate::{Actor, Host};
use muslin_catalog::Item;
use muslin_error::Result;
use std::sync::Arc;

pub use checker::{Finding, Need, Reference, Report, Step};

impl Host {
    pub async fn check(self: &Arc<Self>, actor: &Actor, item: &Arc<Item>) -> Result<Report> {
        let check = async |caller: Caller| {
            let mut instance = caller.provider(&caller.job.item).await?;
            Ok(call!(instance, checker.call_check(&caller.job.item.as_ref().into()))??)
        };
        self.visit(actor, item, check).await
    }

    pub async fn check_query(self: &Arc<Self>, actor: &Actor, item: &Arc<Item>, text: String) -> Result<Vec<Finding>> {
        let check = |caller: Caller| async move {
            caller.properties(&caller.job.item).await?;
            let mut instance = caller.provider(&caller.job.item).await?;
            Ok(call!(instance, checker.call_check_query(&caller.job.item.as_ref().into(), &text))??)
        };
        self.visit(actor, item, check).await
    }

    pub async fn steps(self: &Arc<Self>, actor: &Actor, item: &Arc<Item>) -> Result<Vec<Step>> {
        let list = async |caller: Caller| {
            let mut instance = caller.provider(&caller.job.item).await?;
            Ok(call!(instance, checker.call_steps(&caller.job.item.as_ref().into()))??)
        };
        self.visit(actor, item, list).await
    }
}
