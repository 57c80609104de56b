//! The management commands. One that is not read here is refused by its first words.

use crate::ast::Options;
use crate::command::{Action, Class, Command, Fill, Verb};
use crate::cursor::Parser;
use kql_values::{Error, ErrorKind, Result};

const VERBS: [(&str, Verb); 5] = [
    ("create", Verb::Create),
    ("create-merge", Verb::CreateMerge),
    ("create-or-alter", Verb::CreateOrAlter),
    ("alter", Verb::Alter),
    ("alter-merge", Verb::AlterMerge),
];
const FILLS: [(&str, Fill); 4] = [
    ("set", Fill::Set),
    ("append", Fill::Append),
    ("set-or-append", Fill::SetOrAppend),
    ("set-or-replace", Fill::SetOrReplace),
];
const CLASSES: [(&str, Class); 5] = [
    ("database", Class::Database),
    ("table", Class::Table),
    ("column", Class::Column),
    ("function", Class::Function),
    ("materialized-view", Class::View),
];

impl Parser<'_> {
    pub fn script(&mut self) -> Result<Vec<Command>> {
        self.is_script = true;
        let mut all = Vec::new();
        while !self.is_done() {
            let before = self.clone();
            all.push(self.command().or_else(|error| {
                *self = before;
                if error.kind == ErrorKind::Unsupported { Ok(self.refused(error)) } else { Err(error) }
            })?);
        }
        Ok(all)
    }

    /// Passes over a command that Muslin lacks, so that it alone fails.
    fn refused(&mut self, error: Error) -> Command {
        let start = self.at;
        while self.at == start || !self.is_at_next_command() {
            self.advance(self.rest().find('\n').unwrap_or(self.rest().len()));
        }
        Command { span: start..self.end, properties: Options::default(), action: Action::Refused(error), then: None }
    }

    pub fn command(&mut self) -> Result<Command> {
        let (start, mut properties) = (self.at, Options::default());
        let verb = self.then(".", |it| Ok(it.advance(it.keyword().len())))?;
        let Some(action) = self.nested(|it| it.action(verb, &mut properties))? else {
            let read = self.text[start..self.at + self.keyword().len()].split_whitespace().take(6);
            return Err(
                Error::unsupported(format_args!("the command '{:.80}'", Vec::from_iter(read).join(" "))).at(start)
            );
        };
        self.properties(&mut properties)?;
        let then = self.after("|", Self::stages)?;
        let span = start..self.end;
        self.eat(";");
        Ok(Command { span, properties, action, then })
    }

    fn action(&mut self, verb: &str, properties: &mut Options) -> Result<Option<Action>> {
        let is_async = self.eat("async");
        if let Some((_, verb)) = VERBS.iter().find(|it| it.0 == verb) {
            return self.definition_of(*verb, properties);
        }
        if let Some((_, how)) = FILLS.iter().find(|it| it.0 == verb).filter(|_| !self.is_at("stored_query_result")) {
            let table = self.name()?;
            self.properties(properties)?;
            return Ok(Some(Action::Fill { how: *how, table, is_async, query: self.then("<|", Self::statements)? }));
        }
        match verb {
            "show" | "get" => self.words().map(|it| Some(Action::Show(it))),
            "ingest" => self.ingestion(properties).map(Some),
            "execute" if self.eat("database") => {
                self.expect("script")?;
                self.properties(properties)?;
                Ok(Some(Action::Script(self.then("<|", Self::script)?)))
            }
            _ => match self.class() {
                Some((class, is_plural)) => self.change(verb, class, is_plural, properties),
                None => Ok(None),
            },
        }
    }

    /// With whether it is plural.
    fn class(&mut self) -> Option<(Class, bool)> {
        if self.attempt(|it| (it.eat("external") && it.eat("table")).then_some(())).is_some() {
            return Some((Class::ExternalTable, false));
        }
        let word = self.keyword();
        let class = CLASSES.iter().find(|it| it.0 == word.strip_suffix('s').unwrap_or(word))?.1;
        Some((class, self.advance(word.len()).ends_with('s')))
    }

    fn entity(&mut self, class: Class) -> Result<String> {
        match class {
            Class::Column => self.table_column().map(|(table, column)| format!("{table}.{column}")),
            Class::Database if self.is_at("policy") => Ok(String::new()),
            _ => self.name(),
        }
    }

    fn table_column(&mut self) -> Result<(String, String)> {
        Ok((self.name()?, self.then(".", Self::name)?))
    }

    fn mapping_name(&mut self) -> Result<(String, String)> {
        Ok((self.name()?.to_lowercase(), self.then("mapping", Self::one_string)?))
    }

    fn change(
        &mut self,
        verb: &str,
        class: Class,
        is_plural: bool,
        properties: &mut Options,
    ) -> Result<Option<Action>> {
        Ok(Some(match (verb, class) {
            ("drop", Class::Column) => {
                let (table, column) = self.table_column()?;
                Action::DropColumns { table, columns: vec![column], may_be_missing: self.eat("ifexists") }
            }
            ("drop", Class::Table | Class::Function | Class::View | Class::ExternalTable) => {
                let mut names = if is_plural { self.enclosed("()", Self::name)? } else { vec![self.name()?] };
                if !is_plural && self.eat("ingestion") {
                    let (kind, name) = self.mapping_name()?;
                    Action::DropMapping { table: names.remove(0), kind, name }
                } else if !is_plural && self.eat("columns") {
                    let columns = self.enclosed("()", Self::name)?;
                    Action::DropColumns { table: names.remove(0), columns, may_be_missing: self.eat("ifexists") }
                } else {
                    Action::Drop { class, names, may_be_missing: self.eat("ifexists") }
                }
            }
            ("rename", Class::Column) if !is_plural => {
                let (table, column) = self.table_column()?;
                Action::RenameColumn { table, column, to: self.then("to", Self::name)? }
            }
            ("rename", Class::Table) if is_plural => {
                Action::Rename(class, self.list(|it| it.name().and_then(|new| Ok((it.then("=", Self::name)?, new))))?)
            }
            ("rename", Class::Table | Class::View) => {
                Action::Rename(class, vec![(self.name()?, self.then("to", Self::name)?)])
            }
            ("enable" | "disable", Class::View) => Action::EnableView(self.name()?, verb == "enable"),
            ("clear", Class::Table | Class::View) => {
                let name = self.name()?;
                return Ok(self.eat("data").then_some(Action::Clear(class, name)));
            }
            ("delete", _) => {
                let name = self.entity(class)?;
                if class == Class::Table && self.eat("records") {
                    self.properties(properties)?;
                    Action::DeleteRecords { table: name, query: self.then("<|", Self::statements)? }
                } else {
                    Action::DeletePolicy { class, name, policy: self.then("policy", Self::name)? }
                }
            }
            ("update", Class::Table) => {
                let (table, delete, append) =
                    (self.name()?, self.then("delete", Self::name)?, self.then("append", Self::name)?);
                self.properties(properties)?;
                Action::UpdateRecords { table, delete, append, query: self.then("<|", Self::statements)? }
            }
            _ => return Ok(None),
        }))
    }

    fn definition_of(&mut self, verb: Verb, properties: &mut Options) -> Result<Option<Action>> {
        let is_optional = self.eat("ifnotexists");
        let Some((class, is_plural)) = self.class() else { return Ok(None) };
        let verb = if is_optional || self.eat("ifnotexists") { Verb::CreateIfMissing } else { verb };
        if is_plural && self.is_at("(") {
            let names = self.enclosed("()", Self::name)?;
            return self.then("policy", |it| it.policy(verb, class, names, properties)).map(Some);
        }
        if is_plural && class == Class::Table {
            return Ok(Some(Action::DefineTables(verb, self.list(|it| Ok((it.name()?, it.schema()?)))?)));
        }
        if class == Class::Column {
            let retyped = self.attempt(|it| it.table_column().ok().filter(|_| it.eat("type")));
            if let Some((table, column)) = retyped {
                return Ok(Some(Action::RetypeColumn { table, column, to: self.then("=", Self::data_type)? }));
            }
        }
        self.properties(properties)?;
        let name = self.entity(class)?;
        if self.eat("policy") {
            return self.policy(verb, class, vec![name], properties).map(Some);
        }
        if let Some(property) = self.eat_any(&["docstring", "folder"]) {
            properties.0.push((property.into(), self.string()?.into()));
            return Ok(Some(Action::Describe(class, name)));
        }
        Ok(Some(match class {
            Class::Table if self.is_at("(") => Action::DefineTables(verb, vec![(name, self.schema()?)]),
            Class::Table if self.eat("based-on") => Action::CopyTable { name, source: self.name()? },
            Class::Table if self.eat("ingestion") => {
                let (table, (kind, name)) = (name, self.mapping_name()?);
                Action::DefineMapping { verb, table, kind, name, text: self.string()? }
            }
            Class::Table if self.eat("column-docstrings") => {
                properties.0 = self.enclosed("()", |it| Ok((it.name()?, it.then(":", Self::string)?.into())))?;
                Action::DescribeColumns(verb, name)
            }
            Class::Function => {
                let start = self.at;
                self.parameters()?;
                let body_at = self.at - start;
                self.block()?;
                Action::DefineFunction { verb, name, text: self.text[start..self.end].into(), body_at }
            }
            Class::View if self.eat("on") => {
                if self.eat_any(&["table", "materialized-view"]).is_none() {
                    return self.expected("'table'");
                }
                let (source, start) = (self.name()?, self.at);
                self.block()?;
                Action::DefineView { verb, name, source, query: self.text[start + 1..self.end - 1].trim().into() }
            }
            Class::ExternalTable => {
                let columns = if self.is_at("(") { self.schema()? } else { Vec::new() };
                if self.then("kind", |it| it.then("=", |it| Ok(!it.eat("delta"))))? {
                    return Err(Error::unsupported("an external table of any kind but 'delta'"));
                }
                let location = self.enclosed("()", Self::string)?.concat();
                Action::DefineExternalTable { verb, name, columns, location }
            }
            _ => return Ok(None),
        }))
    }

    fn policy(&mut self, verb: Verb, class: Class, names: Vec<String>, properties: &mut Options) -> Result<Action> {
        let policy = self.name()?;
        while let Some(name) = self.attempt(|it| it.name().ok()) {
            properties.0.push((name, self.after("=", Self::setting_value)?.unwrap_or(true.into())));
            self.eat(",");
        }
        let text = self.is_at_string().then(|| self.string()).transpose()?;
        Ok(Action::SetPolicy { verb, class, names, policy, text })
    }

    fn ingestion(&mut self, properties: &mut Options) -> Result<Action> {
        let is_inline = self.eat("inline");
        self.expect("into")?;
        self.eat("table");
        let table = self.name()?;
        if !is_inline {
            let locations = if self.is_at("(") { self.enclosed("()", Self::string)? } else { vec![self.string()?] };
            return Ok(Action::IngestFiles { table, locations });
        }
        self.properties(properties)?;
        let mut data = String::new();
        if self.is_at("<|") {
            let rest = &self.rest()[2..];
            let next_command = rest
                .match_indices("\n.")
                .find(|it| self.is_script && rest[it.0 + 2..].starts_with(char::is_alphabetic));
            data = self.advance(2 + next_command.map_or(rest.len(), |it| it.0))[2..].trim_start().into();
        } else if !self.is_at("[") {
            return self.expected("'<|' or '['");
        }
        while self.is_at("[") {
            let mut is_quoted = false;
            let closes = |it: char| {
                is_quoted ^= it == '"';
                it == ']' && !is_quoted
            };
            let Some(end) = self.rest().find(closes) else { return self.expected("a record and ']'") };
            data.extend([&self.advance(end + 1)[1..end], "\n"]);
        }
        Ok(Action::IngestInline { table, data })
    }

    fn words(&mut self) -> Result<Vec<String>> {
        let mut all = Vec::new();
        while !self.is_at_next_command() && !["|", ";", "with"].iter().any(|it| self.is_at(it)) {
            match self.keyword() {
                "" if self.eat_any(&["(", ")", ",", "."]).is_some() => {}
                "" if self.is_at_string() => all.push(self.string()?),
                "" => all.push(self.pattern()?),
                word => all.push(self.advance(word.len()).into()),
            }
        }
        Ok(all)
    }
}
