//! Management commands. Each runs in the transaction that is open.

mod data;
mod definitions;
mod show;
mod tables;

use crate::{Data, Report, Session};
use kql_query::Row;
use kql_syntax::command::{Action, Class, Command};
use kql_values::{Error, ErrorKind, Result};

/// Among a function's policies, it says that `union *` reads it.
pub const AS_VIEW: &str = "view";

impl Session<'_> {
    /// `text` is what the command was read from.
    pub(crate) fn perform(&self, command: &Command, text: &str) -> Result<Report> {
        self.act(command, text).map_err(|it| it.at(command.span.start))
    }

    fn act(&self, Command { properties, action, span, .. }: &Command, text: &str) -> Result<Report> {
        match action {
            Action::DefineTables(verb, tables) => {
                tables.iter().try_for_each(|(name, schema)| self.define_table(*verb, name, schema, properties))?;
                if let [(name, _)] = &tables[..] {
                    self.show(&["table", name, "schema", "as", "json"])
                } else {
                    self.show(&["tables"])
                }
            }
            Action::CopyTable { name, source } => self.copy_table(name, source, properties),
            Action::DefineFunction { verb, name, text: own, body_at } => {
                let start = text[span.clone()].find(own).map_or(0, |it| span.start + it);
                self.define_function(*verb, name, own, *body_at, properties)
                    .map_err(|it| Error { offset: it.offset.map(|it| start + it), ..it })
            }
            Action::DefineView { verb, name, source, query } => {
                let report = self.define_view(*verb, name, source, query, properties)?;
                let is_async = text[span.clone()].split_whitespace().nth(1) == Some("async");
                Ok(if is_async { self.finished("MaterializedViewCreateOrAlter", name) } else { report })
            }
            Action::DefineExternalTable { verb, name, columns, location } => {
                self.define_external(*verb, name, columns, location, properties)
            }
            Action::DefineMapping { verb, table, kind, name, text } => {
                self.define_mapping(*verb, table, kind, name, Some(text))
            }
            Action::DropMapping { table, kind, name } => {
                self.define_mapping(kql_syntax::command::Verb::Alter, table, kind, name, None)
            }
            Action::Drop { class, names, may_be_missing } => self.drop_all(*class, names, *may_be_missing),
            Action::Rename(class, pairs) => self.rename(*class, pairs),
            Action::DropColumns { table, .. }
            | Action::RenameColumn { table, .. }
            | Action::RetypeColumn { table, .. }
            | Action::DescribeColumns(_, table) => self.change_columns(table, action, properties),
            Action::Describe(class, name) => {
                let mut entity = self.get(*class, name)?;
                entity.describe(properties);
                self.save(&entity)?;
                self.list(*class, vec![entity])
            }
            Action::EnableView(name, is_enabled) => self.enable_view(name, *is_enabled),
            Action::SetPolicy { verb, class, names, policy, text } => {
                let each = names
                    .iter()
                    .map(|name| self.set_policy(*verb, (*class, name), policy, text.as_deref(), properties));
                let all = each.collect::<Result<Vec<_>>>()?.into_iter();
                let joined = all.reduce(|a, b| Report { rows: [a.rows, b.rows].concat(), ..a });
                joined.ok_or_else(|| Error::semantic("The command names no entity"))
            }
            Action::DeletePolicy { class, name, policy } => self.delete_policy(*class, name, policy),
            Action::Clear(Class::Table, name) => {
                self.clear(name).map(|()| Report::new("Status", [vec!["Success".into()]]))
            }
            Action::Clear(_, name) => self.clear_view(name),
            Action::IngestInline { table, data } => {
                self.load(table, &[Data::Bytes { content: data.as_bytes(), is_gzip: false }], properties)
            }
            Action::IngestFiles { table, locations } => {
                self.load(table, &Vec::from_iter(locations.iter().map(|it| Data::File(it))), properties)
            }
            Action::Fill { how, table, is_async: false, query } => self.fill(*how, table, query, properties),
            Action::Fill { how, table, query, .. } => {
                let failure =
                    self.attempt(|| self.fill(*how, table, query, properties)).err().map(|it| it.located(text));
                Ok(Report::new(
                    "OperationId:guid",
                    [vec![self.log(&format!("Table{how:?}"), table, "", failure.as_ref()).into()]],
                ))
            }
            Action::DeleteRecords { table, query } => self.delete_records(table, query, properties),
            Action::UpdateRecords { table, delete, append, query } => {
                self.update_records(table, [delete, append], query, properties)
            }
            Action::Script(commands) => {
                let mut rows = Vec::new();
                self.script(commands, properties, text, &mut rows)?;
                Ok(Report::new("OperationId:guid CommandType CommandText Result Reason", rows))
            }
            Action::Refused(error) => Err(error.clone()),
            Action::Show(words) => self.show(&Vec::from_iter(words.iter().map(String::as_str))),
        }
    }

    fn finished(&self, kind: &str, name: &str) -> Report {
        Report::new("OperationId:guid", [vec![self.log(kind, name, "", None).into()]])
    }

    /// An inner script has a row of its own, before those of its commands.
    fn script(
        &self,
        commands: &[Command],
        properties: &kql_syntax::ast::Options,
        text: &str,
        rows: &mut Vec<Row>,
    ) -> Result<()> {
        let [continues, throws] = ["ContinueOnErrors", "ThrowOnErrors"].map(|it| properties.flag(it) == Some(true));
        if continues && throws {
            return Err(Error::semantic("ContinueOnErrors and ThrowOnErrors cannot both be true"));
        }
        let mut has_stopped = false;
        for command in commands {
            let (place, written) = (rows.len(), &text[command.span.clone()]);
            let outcome = match &command.action {
                _ if has_stopped => None,
                Action::Script(inner) => Some(self.script(inner, &command.properties, text, rows)),
                _ => Some(self.attempt(|| self.perform(command, text)).map(drop)),
            };
            let (result, reason) = match outcome {
                Some(Err(error)) if throws || error.kind == ErrorKind::Cancelled => return Err(error),
                Some(Err(error)) => ("Failed", error.located(text).to_string()),
                Some(Ok(())) => ("Completed", String::new()),
                None => ("Skipped", String::new()),
            };
            has_stopped |= result == "Failed" && !continues;
            rows.insert(
                place,
                vec![
                    self.new_id().into(),
                    command_type(&command.action).into(),
                    written.into(),
                    result.into(),
                    reason.into(),
                ],
            );
        }
        Ok(())
    }
}

fn command_type(action: &Action) -> String {
    match action {
        Action::DefineTables(verb, _) => format!("Table{verb:?}"),
        Action::DefineFunction { verb, .. } => format!("Function{verb:?}"),
        Action::DefineView { verb, .. } => format!("MaterializedView{verb:?}"),
        Action::DefineMapping { verb, .. } => format!("TableIngestionMapping{verb:?}"),
        Action::SetPolicy { verb, class, policy, .. } => {
            format!("{class:?}{}{verb:?}", crate::policies::shown_name(policy).unwrap_or_default())
        }
        Action::Drop { class, .. } => format!("{class:?}Drop"),
        Action::Script(_) => "DatabaseScriptExecute".into(),
        other => format!("{other:.1?}").split(|it: char| !it.is_alphabetic()).next().unwrap_or_default().into(),
    }
}
