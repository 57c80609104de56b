//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use super::Parser;
use super::hints::canonical;
use super::query::Place;
use crate::ast::{
    Assignment, Change, ChangeAction, CommonTable, Condition, InsertRows, MergeAction, MergeClause, MergeMatch, Output,
    StatementKind,
};
use crate::lexer::Kind;
use crate::{Result, SyntaxError};

impl Parser<'_> {
    /// Its verb is next.
    pub(super) fn change(&mut self, with: Vec<CommonTable>) -> Result<StatementKind> {
        let verb = self.advance().key;
        let top = self.after("TOP", |parser| if parser.is("(") { parser.top() } else { Err(parser.unexpected()) })?;
        if verb != "UPDATE" {
            self.eat(if verb == "DELETE" { "FROM" } else { "INTO" });
        }
        let target = self.table_name()?;
        let takes_no_hints = target.name.starts_with('@') || (verb == "INSERT" && self.is("("));
        let hints = if takes_no_hints { Vec::new() } else { self.table_hints()? };
        if hints.iter().any(|hint| canonical(hint) == "NOLOCK") {
            let message = "The NOLOCK and READUNCOMMITTED lock hints are not allowed for target tables of INSERT, UPDATE, \
                           DELETE or MERGE statements.";
            return Err(SyntaxError::new(1065, message, self.previous().line));
        }
        let mut outputs = Vec::new();
        let action = match verb {
            "INSERT" => self.insert(&mut outputs)?,
            "UPDATE" => {
                let assignments = self.assignments()?;
                outputs = self.outputs()?;
                ChangeAction::Update {
                    assignments,
                    from: self.list_after("FROM", Self::table_source)?,
                    filter: self.change_filter()?,
                }
            }
            "DELETE" => {
                outputs = self.outputs()?;
                ChangeAction::Delete {
                    from: self.list_after("FROM", Self::table_source)?,
                    filter: self.change_filter()?,
                }
            }
            _ => {
                let merge = self.merge()?;
                outputs = self.outputs()?;
                merge
            }
        };
        let change = Box::new(Change { with, top, target, hints, action, outputs, options: self.query_options()? });
        if let ChangeAction::Insert { rows: InsertRows::Executed, .. } = change.action {
            self.advance();
            return Ok(StatementKind::InsertExecute(change, self.execute()?));
        }
        if verb == "MERGE" && !self.is(";") {
            let message = "A MERGE statement must be terminated by a semi-colon (;).";
            return Err(SyntaxError::new(10713, message, self.previous().line));
        }
        Ok(StatementKind::Change(change))
    }

    fn change_filter(&mut self) -> Result<Option<Condition>> {
        if self.is("WHERE CURRENT OF") {
            return Err(self.unsupported("WHERE CURRENT OF"));
        }
        self.after("WHERE", Self::condition)
    }

    fn insert(&mut self, outputs: &mut Vec<Output>) -> Result<ChangeAction> {
        let columns = self.inserted_columns()?;
        *outputs = self.outputs()?;
        let rows = match self.key() {
            "VALUES" => InsertRows::Values(self.rows(Self::expression_or_default)?),
            "EXEC" | "EXECUTE" => InsertRows::Executed,
            _ if self.eat("DEFAULT VALUES") => InsertRows::Values(vec![Vec::new()]),
            _ => InsertRows::Query(self.query(Vec::new(), Place::Rows)?),
        };
        Ok(ChangeAction::Insert { columns, rows })
    }

    /// SQL Server ignores any prefixes that they have.
    fn inserted_columns(&mut self) -> Result<Vec<String>> {
        if !self.is("(") || self.token().holds_query {
            return Ok(Vec::new());
        }
        self.bracketed_list(|parser| Ok(parser.column_name()?.1))
    }

    fn outputs(&mut self) -> Result<Vec<Output>> {
        let mut outputs = Vec::<Output>::new();
        while outputs.len() < 2 && outputs.iter().all(|output| output.into.is_some()) && self.eat("OUTPUT") {
            let items = self.list(|parser| parser.select_item(Place::Rows))?;
            let target = |parser: &mut Self| Ok((parser.table_name()?, parser.column_names()?));
            let into = if outputs.is_empty() { self.after("INTO", target)? } else { None };
            outputs.push(Output { items, into });
        }
        Ok(outputs)
    }

    fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.expect("SET")?;
        self.list(Self::assignment)
    }

    fn assignment(&mut self) -> Result<Assignment> {
        let mut variable = None;
        if self.kind() == Kind::Variable {
            variable = Some(self.variable()?);
            let operator = self.assignment_operator()?;
            if operator.is_some() || !self.is_column_assignment() {
                return Ok(Assignment { variable, column: None, operator, value: self.expression()? });
            }
        }
        let (table, name) = self.column_name()?;
        if table.is_some() && self.is("(") {
            return Err(self.unsupported(format_args!("The method '{name}'")));
        }
        let operator = self.assignment_operator()?;
        Ok(Assignment { variable, column: Some((table, name)), operator, value: self.expression_or_default()? })
    }

    fn is_column_assignment(&self) -> bool {
        let mut count = 0;
        while matches!(self.ahead(count).kind, Kind::Word | Kind::Quoted) {
            if self.ahead(count + 1).key != "." {
                return self.assignment_at(count + 1).is_some();
            }
            count += 2;
        }
        false
    }

    fn merge(&mut self) -> Result<ChangeAction> {
        let alias = if self.is("USING") { None } else { self.alias_name()? };
        self.expect("USING")?;
        let source = Box::new(self.table_source()?);
        self.expect("ON")?;
        let on = self.condition()?;
        let mut clauses = vec![self.merge_clause()?];
        while self.is("WHEN") {
            clauses.push(self.merge_clause()?);
        }
        Ok(ChangeAction::Merge { alias, source, on, clauses })
    }

    fn merge_clause(&mut self) -> Result<MergeClause> {
        self.expect("WHEN")?;
        let is_matched = !self.eat("NOT");
        self.expect("MATCHED")?;
        let (when, words) = match is_matched {
            true => (MergeMatch::Matched, "MATCHED"),
            false if self.eat_any(&["BY SOURCE", "BY TARGET"]) == Some("BY SOURCE") => {
                (MergeMatch::NotMatchedBySource, "NOT MATCHED BY SOURCE")
            }
            false => (MergeMatch::NotMatchedByTarget, "NOT MATCHED"),
        };
        let condition = self.after("AND", Self::condition)?;
        self.expect("THEN")?;
        let verb = self.expect_any(&["INSERT", "UPDATE", "DELETE"])?;
        if (verb == "INSERT") != (when == MergeMatch::NotMatchedByTarget) {
            let message =
                format!("An action of type '{verb}' is not allowed in the 'WHEN {words}' clause of a MERGE statement.");
            return Err(self.error(10711, message));
        }
        let action = match verb {
            "UPDATE" => MergeAction::Update(self.assignments()?),
            "DELETE" => MergeAction::Delete,
            _ => {
                let columns = self.inserted_columns()?;
                let has_values = self.expect_any(&["VALUES", "DEFAULT VALUES"])? == "VALUES";
                let values = if has_values { self.bracketed_list(Self::expression_or_default)? } else { Vec::new() };
                MergeAction::Insert { columns, values }
            }
        };
        Ok(MergeClause { when, condition, action })
    }
}
