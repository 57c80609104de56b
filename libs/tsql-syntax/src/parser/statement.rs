//! Batches, control flow and transactions.

use super::Parser;
use super::expression::text;
use super::query::Place;
use crate::Result;
use crate::ast::{Expr, Statement, StatementKind, TransactionVerb};
use crate::lexer::Kind;

const TRANSACTION: [&str; 2] = ["TRANSACTION", "TRAN"];

impl Parser<'_> {
    /// `keep` gets each statement with its text.
    pub fn batch<T>(&mut self, keep: fn(Statement, &str) -> T) -> Result<Vec<T>> {
        let mut statements = Vec::new();
        self.skip_semicolons();
        let (start, line) = (self.at, self.line());
        if let Some(kind) = self.first_statement()? {
            statements.push(keep(Statement { kind, line }, self.text_from(start)));
        }
        while self.has_statement(statements.is_empty())? {
            let start = self.at;
            statements.push(keep(self.statement()?, self.text_from(start)));
        }
        Ok(statements)
    }

    /// Those that only the first statement can be.
    fn first_statement(&mut self) -> Result<Option<StatementKind>> {
        let is_name = self.is_optional_name() || self.is(".");
        if is_name && !self.is("THROW") && self.unsupported_statement_name().is_none() {
            return Ok(Some(StatementKind::Execute(self.execute()?)));
        }
        if self.eat("CREATE SCHEMA") {
            return self.create_schema().map(Some);
        }
        self.lone_module()
    }

    /// Up to an `END`, or the end of the batch.
    pub(super) fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while self.has_statement(statements.is_empty())? {
            statements.push(self.statement()?);
        }
        Ok(statements)
    }

    fn has_statement(&mut self, is_first: bool) -> Result<bool> {
        self.skip_semicolons();
        if self.kind() == Kind::End || (self.is("END") && !self.is("END CONVERSATION")) {
            return Ok(false);
        }
        if !is_first && !matches!(self.previous().key, ";" | ":" | "END" | "CATCH") {
            self.refuse_unterminated()?;
        }
        Ok(true)
    }

    /// These could go on with the statement before them, so that one needs its semicolon.
    fn refuse_unterminated(&self) -> Result<()> {
        let message = "Incorrect syntax near the keyword 'with'. If this statement is a common table expression, an \
                       xmlnamespaces clause or a change tracking context clause, the previous statement must be \
                       terminated with a semicolon.";
        match self.key() {
            "WITH" => Err(self.error(319, message)),
            "THROW" if !self.is_label() => Err(self.unexpected()),
            _ => Ok(()),
        }
    }

    pub(super) fn skip_semicolons(&mut self) {
        while self.is(";") {
            self.advance();
        }
    }

    /// After `BEGIN`: one or more, and the words that end them.
    pub(super) fn block(&mut self, end: &str) -> Result<Vec<Statement>> {
        let statements = self.nested(Self::statements)?;
        if statements.is_empty() {
            return Err(self.error(102, format_args!("Incorrect syntax near '{}'.", self.near())));
        }
        self.expect(end)?;
        Ok(statements)
    }

    pub(super) fn statement(&mut self) -> Result<Statement> {
        Ok(Statement { line: self.line(), kind: self.statement_kind()? })
    }

    fn statement_kind(&mut self) -> Result<StatementKind> {
        if self.is_label() {
            let label = self.name()?;
            self.advance();
            return Ok(StatementKind::Label(label));
        }
        match self.key() {
            "INSERT" if self.eat("INSERT BULK") => self.insert_bulk(),
            "UPDATE" if self.eat("UPDATE STATISTICS") => self.update_statistics(),
            "SELECT" | "(" | "WITH" | "INSERT" | "UPDATE" | "DELETE" | "MERGE" => self.data_statement(),
            "CREATE" | "ALTER" | "DROP" => self.definition(),
            "GRANT" | "DENY" | "REVOKE" => self.permit(),
            "ENABLE" | "DISABLE" if self.ahead(1).key == "TRIGGER" => self.switch_triggers(),
            "OPEN" | "CLOSE" | "FETCH" | "DEALLOCATE" if self.unsupported_statement_name().is_none() => {
                self.cursor_statement()
            }
            "{" => self.odbc_call(),
            _ => match self.unsupported_statement_name() {
                Some(name) => Ok(self.skip_statement(name)),
                None => self.command(),
            },
        }
    }

    fn data_statement(&mut self) -> Result<StatementKind> {
        let with = self.common_tables()?;
        if matches!(self.key(), "INSERT" | "UPDATE" | "DELETE" | "MERGE") {
            return self.change(with);
        }
        let mut query = self.query(with, Place::Statement)?;
        query.options = self.query_options()?;
        Ok(StatementKind::Select(query))
    }

    /// The statements that their first word tells apart.
    fn command(&mut self) -> Result<StatementKind> {
        let start = self.at;
        match self.advance().key {
            "DECLARE" => self.declare(),
            "SET" => self.set(),
            "IF" => self.nested(Self::branching),
            "WHILE" => {
                self.nested(|parser| Ok(StatementKind::While(parser.condition()?, Box::new(parser.statement()?))))
            }
            "BEGIN" => self.begin(),
            "BREAK" => Ok(StatementKind::Break),
            "CONTINUE" => Ok(StatementKind::Continue),
            "GOTO" => self.name().map(StatementKind::Goto),
            "RETURN" => self.starts_expression().then(|| self.expression()).transpose().map(StatementKind::Return),
            "PRINT" => self.expression().map(StatementKind::Print),
            "THROW" => self.throw(),
            "RAISERROR" => self.raise_error(),
            "WAITFOR" => self.wait_for(),
            "EXEC" | "EXECUTE" if self.eat("AS") => self.impersonate(),
            "EXEC" | "EXECUTE" => self.execute().map(StatementKind::Execute),
            "REVERT" if self.is("WITH COOKIE") => Ok(self.skip_rest("REVERT WITH COOKIE")),
            "REVERT" => Ok(StatementKind::Revert),
            "COMMIT" => self.transaction(TransactionVerb::Commit),
            "ROLLBACK" => self.transaction(TransactionVerb::RollBack),
            "SAVE" => self.transaction(TransactionVerb::Save),
            "USE" => self.name().map(StatementKind::Use),
            "TRUNCATE" => self.truncate(),
            "COPY" if self.eat("INTO") => self.copy_into(),
            "DBCC" => self.dbcc(),
            _ => {
                self.at = start;
                Err(self.unexpected())
            }
        }
    }

    fn branching(&mut self) -> Result<StatementKind> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.condition()?, self.statement()?));
            self.skip_semicolons();
            if !self.eat("ELSE IF") {
                return Ok(StatementKind::If {
                    branches,
                    otherwise: self.after("ELSE", Self::statement)?.map(Box::new),
                });
            }
        }
    }

    fn begin(&mut self) -> Result<StatementKind> {
        if TRANSACTION.contains(&self.key()) {
            return self.transaction(TransactionVerb::Begin);
        }
        if self.is("ATOMIC") {
            return Err(self.unsupported("BEGIN ATOMIC"));
        }
        if self.is_label() || !self.eat("TRY") {
            return self.block("END").map(StatementKind::Block);
        }
        let body = self.block("END TRY")?;
        self.expect("BEGIN CATCH")?;
        let handler = self.nested(Self::statements)?;
        self.expect("END CATCH")?;
        Ok(StatementKind::Try { body, handler })
    }

    fn transaction(&mut self, verb: TransactionVerb) -> Result<StatementKind> {
        let mut name = None;
        if self.eat_any(&TRANSACTION).is_some() {
            let is_named = verb == TransactionVerb::Save || self.is_optional_name() || self.kind() == Kind::Variable;
            name = is_named.then(|| self.name_or_variable()).transpose()?;
        } else if verb == TransactionVerb::Save {
            return Err(self.unexpected());
        } else {
            self.eat("WORK");
        }
        let is_marked = verb == TransactionVerb::Begin && self.eat("WITH MARK");
        if is_marked && matches!(self.kind(), Kind::Text | Kind::Variable) {
            self.advance();
        }
        if verb == TransactionVerb::Commit && self.eat("WITH ( DELAYED_DURABILITY =") {
            self.expect_any(&["ON )", "OFF )"])?;
        }
        Ok(StatementKind::Transaction { verb, name, is_marked })
    }

    fn next_constant(&mut self) -> Result<Expr> {
        self.expect(",")?;
        self.constant()
    }

    fn throw(&mut self) -> Result<StatementKind> {
        if !matches!(self.kind(), Kind::Number | Kind::Variable) && !self.is("-") {
            return Ok(StatementKind::Throw(None));
        }
        Ok(StatementKind::Throw(Some(Box::new([self.constant()?, self.next_constant()?, self.next_constant()?]))))
    }

    fn raise_error(&mut self) -> Result<StatementKind> {
        let arguments = self.bracketed(|parser| {
            let mut arguments = vec![parser.constant()?, parser.next_constant()?, parser.next_constant()?];
            arguments.extend(parser.list_after(",", Self::constant)?);
            Ok(arguments)
        })?;
        let mut options = Vec::new();
        if matches!(self.ahead(1).key, "LOG" | "NOWAIT" | "SETERROR") {
            options =
                self.list_after("WITH", |parser| Ok(parser.expect_any(&["LOG", "NOWAIT", "SETERROR"])?.to_owned()))?;
        }
        Ok(StatementKind::RaiseError { arguments, options })
    }

    fn wait_for(&mut self) -> Result<StatementKind> {
        if self.is("(") {
            return Ok(self.skip_rest("WAITFOR with a statement"));
        }
        let is_delay = self.expect_any(&["DELAY", "TIME"])? == "DELAY";
        Ok(StatementKind::WaitFor { is_delay, time: self.constant()? })
    }

    fn truncate(&mut self) -> Result<StatementKind> {
        self.expect("TABLE")?;
        let table = self.object_name()?;
        Ok(if self.is("WITH (") {
            self.skip_rest("TRUNCATE TABLE WITH PARTITIONS")
        } else {
            StatementKind::Truncate(table)
        })
    }

    fn dbcc(&mut self) -> Result<StatementKind> {
        let command = self.keyword()?;
        let argument = |parser: &mut Self| match parser.kind() {
            Kind::Word | Kind::Quoted if parser.ahead(1).key != "." => parser.name().map(text),
            Kind::Word | Kind::Quoted => Ok(text(parser.written(Self::object_name)?.text)),
            _ => parser.constant(),
        };
        let has_arguments = !self.eat("( )") && self.is("(") && !self.token().holds_query;
        let arguments = if has_arguments { self.bracketed_list(argument)? } else { Vec::new() };
        Ok(StatementKind::Dbcc { command, arguments, options: self.list_after("WITH", Self::keyword)? })
    }
}
