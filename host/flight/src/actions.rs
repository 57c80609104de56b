//! Flight's actions: prepared statements and sessions.

use crate::call::Call;
use crate::statement::Statement;
use crate::status::unsupported;
use crate::{commands, session};
use arrow_flight::sql::{ActionCreatePreparedStatementResult, Command, ProstMessageExt};
use arrow_flight::{Action, ActionType};
use muslin_error::{Error, Result};
use prost::Message;

const PREPARE: &str = "CreatePreparedStatement";
const UNPREPARE: &str = "ClosePreparedStatement";
const GET_OPTIONS: &str = "GetSessionOptions";
const SET_OPTIONS: &str = "SetSessionOptions";
const CLOSE: &str = "CloseSession";

#[derive(Default)]
pub struct Answer {
    pub body: Option<Vec<u8>>,
    pub cookie: Option<String>,
}

pub fn all() -> [ActionType; 5] {
    [PREPARE, UNPREPARE, GET_OPTIONS, SET_OPTIONS, CLOSE]
        .map(|name| ActionType { r#type: name.to_owned(), description: String::new() })
}

impl Call {
    pub async fn act(&self, Action { r#type: name, body }: Action) -> Result<Answer> {
        let (body, cookie) = match name.as_str() {
            PREPARE => (self.prepare(commands::decode(&body)?).await?, None),
            UNPREPARE => return Ok(Answer::default()),
            GET_OPTIONS => (self.options()?.encode_to_vec(), None),
            // An empty result lists no errors.
            SET_OPTIONS => (Vec::new(), self.set_options(Message::decode(body).map_err(Error::invalid)?)?),
            CLOSE => (session::CLOSED.encode_to_vec(), Some(session::cleared())),
            "BeginTransaction" | "EndTransaction" | "BeginSavepoint" | "EndSavepoint" => {
                return Err(unsupported("transactions"));
            }
            "CancelQuery" | "CancelFlightInfo" => {
                return Err(unsupported(format_args!("`{name}`")).with_hint("close the query's stream to cancel it"));
            }
            "CreatePreparedSubstraitPlan" => return Err(unsupported("Substrait plans")),
            _ => return Err(unsupported(format_args!("the action `{name}`"))),
        };
        Ok(Answer { body: Some(body), cookie })
    }

    async fn prepare(&self, command: Command) -> Result<Vec<u8>> {
        let Command::ActionCreatePreparedStatementRequest(request) = command else {
            return Err(Error::invalid(format!("`{PREPARE}` was given another action's request")));
        };
        let statement = Statement::new(self, request.query, request.transaction_id)?;
        let result = ActionCreatePreparedStatementResult {
            prepared_statement_handle: statement.handle(),
            dataset_schema: statement.announced_schema(self).await?,
            parameter_schema: Default::default(),
        };
        Ok(result.as_any().encode_to_vec())
    }
}
