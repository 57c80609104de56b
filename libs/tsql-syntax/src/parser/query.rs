//! `SELECT`, set operations and common tables.

use super::Parser;
use crate::Result;
use crate::ast::{
    CommonTable, Expr, ForClause, Grouping, Query, QueryBody, QueryOptions, Select, SelectItem, SetOperator, Top,
};
use crate::lexer::Kind;

/// Where a query stands decides which clauses it may have.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Place {
    /// It may have `INTO` and set variables.
    Statement,
    /// It gives the rows of an `INSERT` or a cursor.
    Rows,
    /// In a subquery or a view, each `SELECT TOP` of a union may have its own `ORDER BY`.
    Inner,
}

impl Parser<'_> {
    /// Empty unless `WITH` is next.
    pub(super) fn common_tables(&mut self) -> Result<Vec<CommonTable>> {
        if let Some(clause) = self.eat_any(&["WITH XMLNAMESPACES", "WITH CHANGE_TRACKING_CONTEXT"]) {
            return Err(self.unsupported(clause));
        }
        self.list_after("WITH", |parser| {
            let (name, columns) = (parser.name()?, parser.column_names()?);
            parser.expect("AS")?;
            Ok(CommonTable { name, columns, query: *parser.allowing_common_tables(Self::subquery)? })
        })
    }

    fn allowing_common_tables(&mut self, rule: impl FnOnce(&mut Self) -> Result<Box<Query>>) -> Result<Box<Query>> {
        let outer = std::mem::replace(&mut self.is_in_common_table, true);
        let query = rule(self);
        self.is_in_common_table = outer;
        query
    }

    /// With its brackets.
    pub(super) fn subquery(&mut self) -> Result<Box<Query>> {
        let cases = std::mem::take(&mut self.cases);
        let query = self.bracketed(|parser| {
            let with = if parser.is_in_common_table { parser.common_tables()? } else { Vec::new() };
            parser.query(with, Place::Inner)
        });
        self.cases = cases;
        query
    }

    /// What follows the `AS` of a view, a function or a table, or the `FOR` of a cursor.
    pub(super) fn defining_query(&mut self, place: Place) -> Result<Box<Query>> {
        if self.is("( WITH") {
            return self.allowing_common_tables(Self::subquery);
        }
        let with = self.common_tables()?;
        self.query(with, place)
    }

    /// All but `OPTION`, which belongs to the statement.
    pub(super) fn query(&mut self, with: Vec<CommonTable>, place: Place) -> Result<Box<Query>> {
        let body = self.set_chain(false, place)?;
        let mut query = self.ordered(body)?;
        query.format = self.for_clause()?;
        query.with = with;
        Ok(flattened(query))
    }

    fn ordered(&mut self, body: QueryBody) -> Result<Box<Query>> {
        let order = self.order_by()?;
        let rows = |parser: &mut Self| {
            let count = parser.expression()?;
            parser.expect_any(&["ROWS", "ROW"])?;
            Ok(count)
        };
        let offset = if order.is_empty() { None } else { self.after("OFFSET", rows)? };
        let is_fetch = (self.is("FETCH NEXT") || self.is("FETCH FIRST")) && self.ahead(2).key != "FROM";
        let mut fetch = None;
        if is_fetch && offset.is_none() {
            let message = format!("Invalid usage of the option {} in the FETCH statement.", self.ahead(1).text);
            return Err(self.error(153, message));
        } else if is_fetch {
            self.at += 2;
            fetch = Some(rows(self)?);
            self.expect("ONLY")?;
        }
        let options = QueryOptions::default();
        Ok(Box::new(Query { with: Vec::new(), body, order, offset, fetch, format: None, options }))
    }

    fn set_chain(&mut self, is_intersection: bool, place: Place) -> Result<QueryBody> {
        let operand =
            |parser: &mut Self| if is_intersection { parser.query_term(place) } else { parser.set_chain(true, place) };
        let operators: &[_] = if is_intersection { &["INTERSECT"] } else { &["UNION ALL", "UNION", "EXCEPT"] };
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some(words) = self.eat_any(operators) {
            let operator = match words {
                "UNION ALL" => SetOperator::UnionAll,
                "UNION" => SetOperator::Union,
                "EXCEPT" => SetOperator::Except,
                _ => SetOperator::Intersect,
            };
            if self.is("ALL") && operator != SetOperator::UnionAll {
                return Err(
                    self.error(324, format_args!("The 'ALL' version of the {words} operator is not supported."))
                );
            }
            let body = operand(self)?;
            if matches!(&body, QueryBody::Select(select) if select.into.is_some()) {
                let message = "SELECT INTO must be the first query in a statement containing a UNION, INTERSECT or \
                               EXCEPT operator.";
                return Err(self.error(196, message));
            }
            rest.push((operator, body));
        }
        Ok(if rest.is_empty() { first } else { QueryBody::Set { first: Box::new(first), rest } })
    }

    fn query_term(&mut self, place: Place) -> Result<QueryBody> {
        if self.is("(") && place == Place::Statement {
            return self.bracketed(|parser| parser.query(Vec::new(), place)).map(QueryBody::Nested);
        } else if self.is("(") {
            return self.subquery().map(QueryBody::Nested);
        }
        let select = self.select(place)?;
        if place == Place::Inner && select.top.is_some() && self.is("ORDER") {
            return self.ordered(QueryBody::Select(select)).map(QueryBody::Nested);
        }
        Ok(QueryBody::Select(select))
    }

    fn select(&mut self, place: Place) -> Result<Box<Select>> {
        self.expect("SELECT")?;
        let mut select = Box::<Select>::default();
        select.is_distinct = self.eat_any(&["DISTINCT", "ALL"]) == Some("DISTINCT");
        select.top = self.after("TOP", Self::top)?;
        select.items = self.list(|parser| parser.select_item(place))?;
        if place == Place::Statement && self.eat("INTO") {
            select.into = Some(self.object_name()?);
            self.storage()?;
        }
        select.from = self.list_after("FROM", Self::table_source)?;
        select.filter = self.after("WHERE", Self::condition)?;
        select.group = self.after("GROUP", Self::group_by)?.unwrap_or_default();
        select.having = self.after("HAVING", Self::condition)?;
        if !self.is_label() {
            select.windows = self.list_after("WINDOW", Self::named_window)?;
        }
        if !self.is_label() {
            select.qualify = self.after("QUALIFY", Self::condition)?;
        }
        Ok(select)
    }

    pub(super) fn top(&mut self) -> Result<Top> {
        let count = match self.kind() {
            Kind::Number => Expr::Literal(self.literal()?),
            _ if self.token().holds_query => Expr::Subquery(self.subquery()?),
            _ => self.bracketed(Self::expression)?,
        };
        Ok(Top { count, is_percent: self.eat("PERCENT"), with_ties: self.eat("WITH TIES") })
    }

    pub(super) fn select_item(&mut self, place: Place) -> Result<SelectItem> {
        if self.eat("*") {
            return Ok(SelectItem::Star(None));
        }
        if place == Place::Statement && self.kind() == Kind::Variable && self.assignment_at(1).is_some() {
            let (variable, operator) = (self.variable()?, self.assignment_operator()?);
            return Ok(SelectItem::Assign { variable, operator, value: self.expression()? });
        }
        if (self.is_name() || self.kind() == Kind::Text) && self.ahead(1).key == "=" {
            let alias = Some(self.name_or_text()?);
            self.advance();
            return Ok(SelectItem::Value { value: self.expression()?, alias });
        }
        if self.is_star_of_table() {
            let table = self.object_name()?;
            self.expect(". *")?;
            return Ok(SelectItem::Star(Some(table)));
        }
        let value = self.expression()?;
        let has_alias = self.eat("AS") || self.kind() == Kind::Text || self.is_bare_alias();
        Ok(SelectItem::Value { value, alias: if has_alias { Some(self.name_or_text()?) } else { None } })
    }

    fn is_star_of_table(&self) -> bool {
        let mut count = 0;
        loop {
            count += usize::from(matches!(self.ahead(count).kind, Kind::Word | Kind::Quoted));
            if self.ahead(count).key != "." {
                return false;
            }
            count += 1;
            if self.ahead(count).key == "*" {
                return true;
            }
        }
    }

    fn group_by(&mut self) -> Result<Vec<Grouping>> {
        self.expect("BY")?;
        if self.is("ALL") {
            return Err(self.unsupported("GROUP BY ALL"));
        }
        let group = self.list(|parser| {
            let grouping = parser.grouping(false)?;
            parser.eat("WITH ( DISTRIBUTED_AGG )");
            Ok(grouping)
        })?;
        let Some(suffix) = self.eat_any(&["WITH ROLLUP", "WITH CUBE"]) else { return Ok(group) };
        let message = "The WITH CUBE and WITH ROLLUP options are not permitted with a ROLLUP, CUBE, or GROUPING SETS \
                       specification.";
        let plain = |grouping| {
            if let Grouping::Values(values) = grouping { Ok(values) } else { Err(self.error(10702, message)) }
        };
        let values = group.into_iter().map(plain).collect::<Result<_>>()?;
        Ok(vec![if suffix == "WITH CUBE" { Grouping::Cube(values) } else { Grouping::Rollup(values) }])
    }

    fn grouping(&mut self, is_in_set: bool) -> Result<Grouping> {
        if !is_in_set && self.eat("GROUPING SETS") {
            return self.bracketed_list(Self::grouping_set).map(Grouping::Sets);
        }
        let function = if self.ahead(1).key == "(" { self.eat_any(&["ROLLUP", "CUBE"]) } else { None };
        match function {
            Some("ROLLUP") => self.bracketed_list(Self::grouped_values).map(Grouping::Rollup),
            Some(_) => self.bracketed_list(Self::grouped_values).map(Grouping::Cube),
            None if self.eat("( )") => Ok(Grouping::Values(Vec::new())),
            None if is_in_set => self.grouped_values().map(Grouping::Values),
            None => Ok(Grouping::Values(vec![self.expression()?])),
        }
    }

    fn grouping_set(&mut self) -> Result<Vec<Grouping>> {
        if self.is_bracketed_list() && !self.is("( )") {
            return self.bracketed_list(|parser| parser.grouping(true));
        }
        Ok(vec![self.grouping(true)?])
    }

    fn grouped_values(&mut self) -> Result<Vec<Expr>> {
        if self.is_bracketed_list() { self.bracketed_list(Self::expression) } else { Ok(vec![self.expression()?]) }
    }

    fn is_bracketed_list(&self) -> bool {
        self.is("(") && !self.token().holds_query && matches!(self.after_bracket().key, "," | ")")
    }

    fn for_clause(&mut self) -> Result<Option<ForClause>> {
        let bracketed_text =
            |parser: &mut Self| parser.is("(").then(|| parser.bracketed(|it| it.take(Kind::Text))).transpose();
        let root_named = |parser: &mut Self| Ok(Some(bracketed_text(parser)?.unwrap_or_else(|| "root".to_owned())));
        let (mut root, mut directives) = (None, Vec::new());
        let is_json = match self.eat_any(&["FOR JSON", "FOR XML", "FOR BROWSE"]) {
            Some("FOR BROWSE") => return Err(self.unsupported("FOR BROWSE")),
            Some(words) => words == "FOR JSON",
            None => return Ok(None),
        };
        let mode = self.expect_any(if is_json { &["PATH", "AUTO"] } else { &["PATH", "AUTO", "RAW", "EXPLICIT"] })?;
        let element = if is_json { None } else { bracketed_text(self)? };
        let known: &[_] = match is_json {
            true => &["ROOT", "INCLUDE_NULL_VALUES", "WITHOUT_ARRAY_WRAPPER"],
            false => &[
                "ROOT",
                "TYPE",
                "ELEMENTS XSINIL",
                "ELEMENTS ABSENT",
                "ELEMENTS",
                "BINARY BASE64",
                "XMLDATA",
                "XMLSCHEMA",
            ],
        };
        while self.eat(",") {
            match self.expect_any(known)? {
                "ROOT" => root = root_named(self)?,
                "XMLSCHEMA" => return Err(self.unsupported("FOR XML with XMLSCHEMA")),
                directive => directives.push(directive.to_owned()),
            }
        }
        if !is_json {
            return Ok(Some(ForClause::Xml { mode: mode.to_owned(), element, root, directives }));
        }
        let has = |directive: &str| directives.iter().any(|it| it == directive);
        let (includes_nulls, has_no_array) = (has("INCLUDE_NULL_VALUES"), has("WITHOUT_ARRAY_WRAPPER"));
        Ok(Some(ForClause::Json { is_auto: mode == "AUTO", root, includes_nulls, has_no_array }))
    }
}

/// Takes away brackets that are around a whole query, where the clauses inside and outside them do not meet.
fn flattened(mut query: Box<Query>) -> Box<Query> {
    match query.body {
        QueryBody::Nested(mut inner)
            if query.order.is_empty()
                && (query.with.is_empty() || inner.with.is_empty())
                && (query.format.is_none() || inner.format.is_none()) =>
        {
            inner.with.append(&mut query.with);
            inner.format = inner.format.or(query.format);
            inner
        }
        _ => query,
    }
}
