//! The columns of a batch's results, found by binding it and running nothing.
//!
//! Every branch counts as taken. Temporary tables are created, empty, and end with the description.

use crate::call::no_such_procedure;
use crate::compile::Declarations;
use crate::flow::Flow;
use crate::modules::body_of;
use crate::names::is_temporary;
use crate::scope::{Kind, Scope};
use crate::transaction::Work;
use crate::walk;
use tsql_catalog::Column;
use tsql_syntax::ast::{Definition, Execute, ExecuteTarget, Expr, Parameter, Statement, StatementKind};
use tsql_system::Listing;
use tsql_values::{Result, SqlError, Value};

struct Results {
    all: Vec<Vec<Column>>,
    wants_first_only: bool,
}

impl Scope {
    pub fn describe_text(&self, text: &str, declared: &str, wants_first_only: bool) -> Result<Vec<Vec<Column>>> {
        let mut results = Results { all: Vec::new(), wants_first_only };
        self.state.atomically(Work::Read, || self.describe_dynamic(text, declared, &mut results))?;
        Ok(results.all)
    }

    /// Stands in for a statement under `FMTONLY`, `NOEXEC`, `PARSEONLY` or `SHOWPLAN_XML`.
    pub fn rehearse(&self, statement: &Statement) -> Flow {
        let options = self.state.options.borrow().clone();
        if matches!(statement.kind, StatementKind::Set(_)) {
            return self.perform(statement);
        }
        if options.parse_only || options.no_execution {
            return Ok(());
        }
        let (scope, mut results) = (self.shared(), Results { all: Vec::new(), wants_first_only: false });
        self.state.atomically(Work::Read, || scope.describe(statement, &mut results))?;
        if options.shows_plan {
            let column = Column::new(1, "Microsoft SQL Server 2005 XML Showplan", self.long_text(), true);
            let plan = "<ShowPlanXML xmlns=\"http://schemas.microsoft.com/sqlserver/2004/07/showplan\">\
                        <BatchSequence><Batch><Statements><StmtSimple/></Statements></Batch></BatchSequence></ShowPlanXML>";
            return Ok(self.state.send_listing(Listing { columns: vec![column], rows: vec![vec![plan.into()]] })?);
        }
        let mut results = results.all.into_iter();
        Ok(results.try_for_each(|columns| self.state.send_listing(Listing { columns, rows: Vec::new() }))?)
    }

    /// Binds a statement, and creates any temporary table that it would.
    pub fn make_temporary(&self, statement: &Statement) -> Result<()> {
        self.describe(statement, &mut Results { all: Vec::new(), wants_first_only: false })
    }

    fn describe_dynamic(&self, text: &str, declared: &str, results: &mut Results) -> Result<()> {
        let (parameters, program) = self.compile_text(text, declared)?;
        self.child(Kind::Call, None)?.describe_all(&parameters, &program.declarations, &program.statements, results)
    }

    fn describe_all(
        &self,
        parameters: &[Parameter],
        declarations: &Declarations,
        statements: &[Statement],
        results: &mut Results,
    ) -> Result<()> {
        self.declare_parameters(parameters)?;
        self.declare(declarations)?;
        let outcome = statements.iter().try_for_each(|it| self.describe(it, results));
        self.leave();
        outcome
    }

    fn describe(&self, statement: &Statement, results: &mut Results) -> Result<()> {
        if results.wants_first_only && !results.all.is_empty() {
            return Ok(());
        }
        self.describe_kind(&statement.kind, results).map_err(|error| error.at(statement.line))
    }

    fn describe_kind(&self, kind: &StatementKind, results: &mut Results) -> Result<()> {
        // What ends with a batch lasts for the session, so a batch's own are not created.
        let is_new =
            |name| Ok::<_, SqlError>(self.kind != Kind::Batch && is_temporary(name) && self.find(name)?.is_none());
        match kind {
            StatementKind::Select(query) => {
                let prepared = tsql_query::prepare(&self.env(), query, false)?;
                match &prepared.into {
                    Some(name) if is_new(name)? => _ = self.create_like(name, &[], &prepared, true)?,
                    None if !prepared.is_assignment => results.all.push(prepared.columns),
                    _ => {}
                }
            }
            StatementKind::Change(change) => {
                let has_result = change.outputs.iter().any(|it| it.into.is_none());
                if has_result || self.state.options.borrow().shows_plan {
                    results.all.extend(tsql_query::describe_change(&self.env(), change)?);
                }
            }
            StatementKind::Define(definition) => match &**definition {
                Definition::CreateTable { name, .. } if is_new(name)? => _ = self.define(definition)?,
                Definition::CreateTableAs { name, columns, query, .. } if is_new(name)? => {
                    self.create_like(name, columns, &tsql_query::prepare(&self.env(), query, false)?, false)?;
                }
                _ => {}
            },
            StatementKind::Execute(call) => self.describe_call(call, results)?,
            _ => walk::children(kind).into_iter().try_for_each(|it| self.describe(it, results))?,
        }
        Ok(())
    }

    fn describe_call(&self, call: &Execute, results: &mut Results) -> Result<()> {
        let literal = |value: &Expr| match (value, self.text_of(value)?) {
            (Expr::Literal(_), text) => Ok(text.unwrap_or_default()),
            // The batch has run until now, so its variables hold their values. Drivers' bulk loads rely on that.
            (_, text) if self.kind == Kind::Batch && self.state.options.borrow().format_only => {
                Ok(text.unwrap_or_default())
            }
            _ => Err(SqlError::new(
                11_514,
                "The metadata could not be determined because a statement contains dynamic SQL. Consider using the \
                 WITH RESULT SETS clause to explicitly describe the result set.",
            )),
        };
        if let ExecuteTarget::Text(pieces) = &call.target {
            return self.describe_dynamic(&pieces.iter().map(literal).collect::<Result<String>>()?, "", results);
        }
        let name = self.procedure_name(&call.target)?;
        if name.name.eq_ignore_ascii_case("sp_executesql") {
            let mut texts = call.arguments.iter().take(2).map(|it| literal(&it.value));
            let (text, declared) = (texts.next().transpose()?, texts.next().transpose()?);
            return self.describe_dynamic(&text.unwrap_or_default(), &declared.unwrap_or_default(), results);
        }
        if let Some((found, _)) = self.find_through_synonym(&name)? {
            let (parsed, scope) = (self.state.modules.parsed(&found)?, self.child(Kind::Call, Some(&found))?);
            self.require(&found, "EXECUTE")?;
            return scope.describe_all(
                &parsed.syntax.parameters,
                &parsed.declarations,
                body_of(&parsed.syntax),
                results,
            );
        }
        if crate::procedures::is_own(&name.name) {
            return Ok(());
        }
        let arguments = call.arguments.iter().map(|it| {
            let (data_type, value): (_, Value) = self.evaluate(&it.value)?;
            Ok((it.name.clone(), data_type, value))
        });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let listings = tsql_system::procedure(&*self.inspector(), &name.name.to_lowercase(), &arguments)?;
        results.all.extend(listings.ok_or_else(|| no_such_procedure(&name))?.into_iter().map(|it| it.columns));
        Ok(())
    }
}
