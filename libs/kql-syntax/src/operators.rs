//! The tabular operators.

use crate::ast::{Expansion, Expr, Kind, Level, Named, Operator, Options, Output, Piece, Series, SortKey, Stage, Step};
use crate::cursor::Parser;
use kql_values::{Error, Result, Type};

/// The settings that may follow an operator's name, besides hints.
fn option_names(operator: &str) -> &'static [&'static str] {
    match operator {
        "join" | "lookup" | "search" | "make-series" | "reduce" => &["kind"],
        "union" => &["kind", "withsource", "isfuzzy"],
        "find" => &["withsource"],
        "mv-expand" | "mvexpand" => &["kind", "bagexpansion", "with_itemindex"],
        "mv-apply" | "mvapply" => &["with_itemindex"],
        "parse" | "parse-where" => &["kind", "flags"],
        "scan" => &["with_match_id", "with_step_name"],
        "consume" => &["decodeblocks"],
        "graph-match" | "graph-shortest-paths" => &["cycles", "output"],
        "graph-mark-components" => &["kind", "with_component_id"],
        _ => &[],
    }
}

impl Parser<'_> {
    /// Such a word is a name where no operator's arguments could follow.
    pub fn is_at_source(&self) -> bool {
        let mut ahead = self.clone();
        let sources = [
            "print",
            "range",
            "union",
            "search",
            "find",
            "evaluate",
            "externaldata",
            "external_data",
            "inline_external_table",
            "macro-expand",
        ];
        ahead.eat_any(&sources).is_some_and(|word| {
            !ahead.rest().starts_with([',', ')', '=', '|', '.', ';', '<', '>', '!'])
                && (word != "range" || ahead.name().is_ok() && ahead.is_at("from"))
        })
    }

    pub fn stage_list(&mut self) -> Result<Vec<Stage>> {
        let mut all = vec![self.stage()?];
        while self.eat("|") {
            all.push(self.stage()?);
        }
        Ok(all)
    }

    pub fn stage(&mut self) -> Result<Stage> {
        let (before, mut options) = (self.clone(), Options::default());
        let name = self.advance(self.keyword().len());
        self.options(option_names(name), &mut options)?;
        match self.nested(|it| it.operator(name, &mut options))? {
            Some(operator) => Ok(Stage { at: before.at, options, operator }),
            None if ["inline_external_table", "macro-expand", "assert-schema", "project-smart"].contains(&name) => {
                Err(Error::unsupported(format_args!("the operator '{name}'")).at(before.at))
            }
            None => before.expected("a query operator"),
        }
    }

    fn operator(&mut self, name: &str, options: &mut Options) -> Result<Option<Operator>> {
        Ok(Some(match name {
            "print" => Operator::Print(self.list(Self::named)?),
            "range" => {
                let name = self.name()?;
                let from = self.then("from", Self::expression)?;
                Operator::Range(
                    name,
                    Box::new([from, self.then("to", Self::expression)?, self.then("step", Self::expression)?]),
                )
            }
            "datatable" => Operator::DataTable(self.schema()?, self.enclosed("[]", Self::expression)?),
            "externaldata" | "external_data" => {
                let operator = Operator::ExternalData(self.schema()?, self.enclosed("[]", Self::expression)?);
                self.properties(options)?;
                operator
            }
            "where" | "filter" => Operator::Where(self.expression()?),
            "extend" => Operator::Extend(self.list(Self::named)?),
            "project" => Operator::Project(self.any_named()?),
            "project-away" => Operator::ProjectAway(self.list(Self::pattern)?),
            "project-keep" => Operator::ProjectKeep(self.list(Self::pattern)?),
            "project-rename" => Operator::ProjectRename(self.list(Self::named)?),
            "project-reorder" => Operator::ProjectReorder(
                self.list(|it| Ok((it.pattern()?, it.eat_any(&["asc", "desc", "granny-asc", "granny-desc"]))))?,
            ),
            "project-by-names" => Operator::ProjectByNames(self.list(Self::expression)?),
            "summarize" => Operator::Summarize { aggregates: self.any_named()?, by: self.groups()? },
            "distinct" => Operator::Distinct(self.list(Self::named)?),
            "count" => Operator::Count(self.after("as", Self::name)?.unwrap_or_else(|| "Count".into())),
            "take" | "limit" => Operator::Take(self.expression()?),
            "sample" => Operator::Sample(self.expression()?),
            "sample-distinct" => {
                Operator::SampleDistinct { count: self.expression()?, of: self.then("of", Self::named)? }
            }
            "sort" | "order" => Operator::Sort(self.sort_keys()?),
            "top" => Operator::Top(self.expression()?, self.sort_keys()?),
            "top-hitters" => Operator::TopHitters {
                count: self.expression()?,
                of: self.then("of", Self::named)?,
                by: self.after("by", Self::named)?,
            },
            "top-nested" => Operator::TopNested(self.list(Self::level)?),
            "serialize" => Operator::Serialize(self.any_named()?),
            "join" | "lookup" => Operator::Join {
                is_lookup: name == "lookup",
                right: self.postfix(false)?,
                on: self.then("on", |it| it.list(Self::expression))?,
            },
            "union" => Operator::Union(self.list(|it| it.postfix(true))?),
            "mv-expand" | "mvexpand" => Operator::MvExpand(self.expansion()?),
            "mv-apply" | "mvapply" => Operator::MvApply(self.expansion()?, self.then("on", Self::subquery)?),
            "parse" | "parse-where" => Operator::Parse {
                is_filter: name != "parse",
                subject: self.expression()?,
                pattern: self.then("with", Self::pieces)?,
            },
            "parse-kv" => {
                let operator = Operator::ParseKv(self.expression()?, self.then("as", Self::schema)?);
                self.properties(options)?;
                operator
            }
            "make-series" => Operator::MakeSeries(Box::new(self.series(options)?)),
            "partition" => {
                let by = self.then("by", Self::name)?;
                if self.is_at("{") {
                    return Err(Error::unsupported("the legacy form of 'partition', with a subquery in braces"));
                }
                Operator::Partition(by, self.subquery()?)
            }
            "scan" => self.scan()?,
            "search" => {
                let tables = self.after("in", Self::tables)?.unwrap_or_default();
                self.is_search = true;
                let predicate = self.expression()?;
                self.is_search = false;
                Operator::Search { tables, predicate }
            }
            "find" => {
                let tables = self.after("in", Self::tables)?.unwrap_or_default();
                self.eat("where");
                let predicate = self.expression()?;
                let project = if self.eat("project-smart") {
                    None
                } else {
                    self.after("project", |it| it.list(Self::found_column))?
                };
                Operator::Find { tables, predicate, project }
            }
            "evaluate" => Operator::Evaluate {
                plugin: self.name()?,
                arguments: self.arguments()?,
                output: self
                    .after(":", Self::open_schema)?
                    .map(|(columns, keeps_input)| Output { keeps_input, columns }),
            },
            "invoke" => Operator::Invoke(self.postfix(false)?),
            "as" => Operator::As(self.name()?),
            "render" => {
                options.0.push(("Visualization".into(), self.advance(self.keyword().len()).into()));
                self.options(&["kind", "title", "accumulate"], options)?;
                self.properties(options)?;
                Operator::Render
            }
            "getschema" => Operator::GetSchema,
            "consume" => Operator::Consume,
            "fork" => {
                let mut branches = Vec::new();
                while !self.is_at_stage_end() {
                    branches.push(Named { names: self.names(), value: self.subquery()? });
                }
                Operator::Fork(branches)
            }
            "facet" => Operator::Facet(self.then("by", |it| it.list(Self::name))?, self.after("with", Self::subquery)?),
            "reduce" => {
                let by = self.then("by", Self::expression)?;
                let mut has_more = self.eat("with");
                while has_more {
                    self.options(&["threshold", "characters"], options)?;
                    has_more = self.eat(",");
                }
                Operator::Reduce(by)
            }
            _ => return self.graph_operator(name, options),
        }))
    }

    /// A type after it becomes a conversion.
    fn found_column(&mut self) -> Result<Named> {
        let value = self.expression()?;
        let Some(data_type) = self.after(":", Self::data_type)? else { return Ok(Named { names: Vec::new(), value }) };
        let (at, names) = (value.at, Vec::from_iter(value.name().map(Into::into)));
        Ok(Named {
            names,
            value: Expr { at, kind: Kind::Call(format!("to{data_type}"), vec![Named { names: Vec::new(), value }]) },
        })
    }

    fn is_at_stage_end(&self) -> bool {
        self.is_at_next_command() || self.rest().starts_with(['|', ')', ';', '}'])
    }

    fn any_named(&mut self) -> Result<Vec<Named>> {
        if self.is_at_stage_end() || self.is_at("by") { Ok(Vec::new()) } else { self.list(Self::named) }
    }

    fn groups(&mut self) -> Result<Vec<Named>> {
        Ok(self.after("by", |it| it.list(Self::named))?.unwrap_or_default())
    }

    fn tables(&mut self) -> Result<Vec<Expr>> {
        self.enclosed("()", |it| it.postfix(true))
    }

    pub fn subquery(&mut self) -> Result<Expr> {
        let inner = self.then("(", Self::stages)?;
        self.expect(")")?;
        Ok(inner)
    }

    fn sort_keys(&mut self) -> Result<Vec<SortKey>> {
        self.then("by", |it| it.list(Self::sort_key))
    }

    fn sort_key(&mut self) -> Result<SortKey> {
        let (value, is_descending) = (self.named()?, self.eat_any(&["asc", "desc"]) != Some("asc"));
        let has_nulls_first =
            self.after("nulls", |it| if it.eat("first") { Ok(true) } else { it.expect("last").map(|()| false) })?;
        Ok(SortKey { value, is_descending, has_nulls_first: has_nulls_first.unwrap_or(!is_descending) })
    }

    fn level(&mut self) -> Result<Level> {
        self.eat("top-nested");
        Ok(Level {
            count: (!self.is_at("of")).then(|| self.expression()).transpose()?,
            of: self.then("of", Self::named)?,
            others: self.after("with", |it| it.then("others", |it| it.then("=", Self::expression)))?,
            by: self.then("by", Self::sort_key)?,
        })
    }

    fn expansion(&mut self) -> Result<Expansion> {
        let data_type = |it: &mut Self| {
            let data_type = it.then("typeof", |it| it.then("(", Self::data_type))?;
            it.expect(")").map(|()| data_type)
        };
        let items = self.list(|it| Ok((it.named()?, it.after("to", data_type)?)))?;
        Ok(Expansion { items, limit: self.after("limit", Self::expression)? })
    }

    fn pieces(&mut self) -> Result<Vec<Piece>> {
        let mut all = Vec::new();
        while !self.is_at_stage_end() {
            all.push(if self.eat("*") {
                Piece::Anything
            } else if self.is_at_string() {
                Piece::Text(self.string()?)
            } else {
                Piece::Column(self.name()?, self.after(":", Self::data_type)?.unwrap_or(Type::String))
            });
        }
        Ok(all)
    }

    fn series(&mut self, options: &mut Options) -> Result<Series> {
        let aggregates =
            self.list(|it| Ok((it.named()?, it.after("default", |it| it.then("=", Self::expression))?)))?;
        let on = self.then("on", Self::named)?;
        let includes_end = self.eat("in");
        let (from, to, step) = if includes_end {
            let from = self.then("range", |it| it.then("(", Self::expression))?;
            let all = (Some(from), Some(self.then(",", Self::expression)?), self.then(",", Self::expression)?);
            self.expect(")")?;
            all
        } else {
            (
                self.after("from", Self::expression)?,
                self.after("to", Self::expression)?,
                self.then("step", Self::expression)?,
            )
        };
        let by = self.groups()?;
        self.options(&[], options)?;
        Ok(Series { aggregates, on, from, to, step, includes_end, by })
    }

    fn scan(&mut self) -> Result<Operator> {
        let declared = self.after("declare", Self::parameters)?.unwrap_or_default();
        self.then("with", |it| it.expect("("))?;
        let mut steps = Vec::new();
        while !self.eat(")") {
            let (name, mut options) = (self.then("step", Self::name)?, Options::default());
            self.options(&["output"], &mut options)?;
            let condition = self.then(":", Self::expression)?;
            let assignments = self.after("=>", |it| it.list(Self::named))?.unwrap_or_default();
            steps.push(Step { name, options, condition, assignments });
            self.eat(";");
        }
        Ok(Operator::Scan { declared, steps })
    }
}
