//! Flight SQL's commands, which arrive inside descriptors and tickets.

use crate::call::Call;
use crate::statement::Statement;
use crate::status::unsupported;
use crate::{encoding, metadata};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow_flight::sql::{Any, Command, DoPutUpdateResult, ProstMessageExt, TicketStatementQuery};
use arrow_flight::{FlightDescriptor, FlightEndpoint, FlightInfo, Ticket};
use muslin_error::{Error, Result};
use prost::Message;

pub fn decode(bytes: &[u8]) -> Result<Command> {
    let command = Any::decode(bytes).ok().filter(|any| !any.type_url.is_empty()).and_then(|any| any.try_into().ok());
    command.ok_or_else(|| Error::invalid("the request does not hold a Flight SQL command"))
}

/// Names what a command asks for.
pub fn refusal(command: &Command) -> Error {
    match command {
        Command::CommandStatementUpdate(_) | Command::CommandPreparedStatementUpdate(_) => {
            unsupported("updates of this item").with_hint("write tables through OneLake")
        }
        Command::CommandStatementIngest(_) => unsupported("ingestion").with_hint("write tables through OneLake"),
        Command::CommandPreparedStatementQuery(_) => unsupported("parameters"),
        Command::CommandStatementSubstraitPlan(_) => unsupported("Substrait plans"),
        other => unsupported(format_args!("`{}`", other.type_url().rsplit('.').next().unwrap_or_default())),
    }
}

impl Call {
    /// `None` for a command that asks for metadata.
    pub fn statement(&self, command: &Command) -> Result<Option<Statement>> {
        let statement = match command {
            Command::CommandStatementQuery(it) => Statement::new(self, it.query.clone(), it.transaction_id.clone()),
            Command::CommandPreparedStatementQuery(it) => Statement::of_handle(self, &it.prepared_statement_handle),
            Command::TicketStatementQuery(it) => Statement::of_handle(self, &it.statement_handle),
            _ => return Ok(None),
        };
        statement.map(Some)
    }

    pub async fn schema(&self, command: Command) -> Result<SchemaRef> {
        if let Some(statement) = self.statement(&command)? {
            return statement.schema(self).await;
        }
        Ok(match command {
            Command::CommandGetDbSchemas(command) => command.into_builder().schema(),
            Command::CommandGetTables(command) => command.into_builder().schema(),
            cheap => self.metadata(cheap).await?.schema(),
        })
    }

    pub async fn flight_info(&self, descriptor: FlightDescriptor) -> Result<FlightInfo> {
        let command = decode(&descriptor.cmd)?;
        let statement = self.statement(&command)?;
        let ticket = match &statement {
            Some(it) => Ticket::new(TicketStatementQuery { statement_handle: it.handle() }.as_any().encode_to_vec()),
            None => Ticket::new(descriptor.cmd.clone()),
        };
        let schema = match (command, statement) {
            // It was planned when it was prepared, and its stream starts with its columns.
            (Command::CommandPreparedStatementQuery(_), _) => Default::default(),
            (_, Some(statement)) => statement.announced_schema(self).await?,
            (command, None) => encoding::schema_bytes(&*self.schema(command).await?)?,
        };
        let info = FlightInfo { schema, ..FlightInfo::new() };
        Ok(info.with_endpoint(FlightEndpoint::new().with_ticket(ticket)).with_descriptor(descriptor).with_ordered(true))
    }

    /// Only an item with sessions takes updates.
    pub async fn update(&self, command: &Command) -> Result<DoPutUpdateResult> {
        let statement = match command {
            Command::CommandStatementUpdate(it) => Statement::new(self, it.query.clone(), it.transaction_id.clone())?,
            Command::CommandPreparedStatementUpdate(it) => Statement::of_handle(self, &it.prepared_statement_handle)?,
            other => return Err(refusal(other)),
        };
        if !self.host.has_sessions(&statement.item) {
            return Err(refusal(command));
        }
        Ok(DoPutUpdateResult { record_count: statement.update(self).await? })
    }

    pub async fn metadata(&self, command: Command) -> Result<RecordBatch> {
        match command {
            Command::CommandGetCatalogs(command) => self.list_catalogs(command),
            Command::CommandGetDbSchemas(command) => self.list_schemas(command).await,
            Command::CommandGetTables(command) => self.list_tables(command).await,
            Command::CommandGetTableTypes(command) => metadata::table_types(command),
            Command::CommandGetSqlInfo(it) => it.into_builder(&metadata::server()?).build().map_err(Error::failed),
            other => Err(refusal(&other)),
        }
    }
}
