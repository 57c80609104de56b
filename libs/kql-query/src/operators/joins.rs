//! `join`, `lookup` and `partition`.

use crate::aggregates::{Grouping, comparable};
use crate::expressions::common_type;
use crate::naming::unique;
use crate::table::aggregate;
use crate::{Binder, Column, Scope, Table};
use kql_syntax::ast::{self, Binary, Kind, Options};
use kql_values::{Error, Result, Type};
use relational::plan::{AggregateFunction, Comparison, Expr, JoinKind, Plan};

impl Table {
    /// It still shows only its own columns.
    pub(crate) fn join(&mut self, kind: JoinKind, right: Self, on: Expr) {
        if !matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            self.order.extend(right.order);
            self.is_small &= right.is_small;
            self.origin = None;
        }
        self.steps += right.steps;
        self.then(|left| Plan::Join { kind, left, right: Box::new(right.plan), on });
    }
}

impl Binder<'_> {
    pub(super) fn join(
        &mut self,
        mut left: Table,
        right: &ast::Expr,
        on: &[ast::Expr],
        is_lookup: bool,
        options: &Options,
        scope: &Scope,
    ) -> Result<Table> {
        let (mut right, mut names) = (self.table(right, scope)?.without_graph()?, Vec::new());
        on.iter().try_for_each(|it| key_names(it, &mut names).map_err(|error| error.at(it.at)))?;
        let written = options.text("kind").unwrap_or(if is_lookup { "leftouter" } else { "innerunique" });
        let (kind, is_swapped) = match written {
            "inner" => (JoinKind::Inner, false),
            "leftouter" => (JoinKind::Left, false),
            _ if is_lookup => return Err(Error::semantic("The kind of a lookup is leftouter or inner")),
            "innerunique" => (JoinKind::Inner, false),
            "rightouter" => (JoinKind::Left, true),
            "fullouter" => (JoinKind::Full, false),
            "leftsemi" | "rightsemi" => (JoinKind::Semi, written.starts_with("right")),
            "anti" | "leftanti" | "leftantisemi" | "rightanti" | "rightantisemi" => {
                (JoinKind::Anti, written.starts_with("right"))
            }
            other => return Err(Error::semantic(format_args!("There is no kind of join '{other}'"))),
        };
        if written == "innerunique" && !names.is_empty() {
            left = self.first_of_each(left, &Vec::from_iter(names.iter().map(|it| it.0)))?;
        }
        let mut tests = Vec::new();
        for (ours, theirs) in &names {
            let pair = [comparable(left.column(ours)?.scalar())?, comparable(right.column(theirs)?.scalar())?];
            let common =
                common_type(&pair).map_err(|it| it.within(format_args!("The join keys '{ours}' and '{theirs}'")))?;
            let [ours, theirs] = pair.map(|it| it.convert(common));
            let (ours, theirs) = (self.define(&mut left, "", &ours), self.define(&mut right, "", &theirs));
            let comparison = if common == Type::String { Comparison::Equal } else { Comparison::Same };
            tests.push(Expr::Column(ours.id).compare(comparison, Expr::Column(theirs.id)));
        }
        right.columns.retain(|column| !is_lookup || names.iter().all(|it| it.1 != column.name));
        let (mut ours, mut theirs) = (left.columns.clone(), right.columns.clone());
        let (mut table, other) = if is_swapped { (right, left) } else { (left, right) };
        table.join(kind, other, if tests.is_empty() { Expr::TRUE } else { Expr::And(tests) });
        table.is_serialized = false;
        if matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            return Ok(table);
        }
        if kind == JoinKind::Full || is_swapped {
            self.fill_null_strings(&mut table, &mut ours);
        }
        if kind != JoinKind::Inner && !is_swapped {
            self.fill_null_strings(&mut table, &mut theirs);
        }
        table.columns = ours;
        table.append(theirs);
        Ok(table)
    }

    fn first_of_each(&mut self, table: Table, names: &[&str]) -> Result<Table> {
        let keys = names.iter().map(|it| table.column(it).cloned()).collect::<Result<Vec<_>>>()?;
        let (mut grouping, mut columns) = (Grouping::default(), table.columns.clone());
        for column in &mut columns {
            let source = std::mem::replace(&mut column.id, self.id(column.data_type.stored()));
            grouping
                .aggregates
                .push((column.id, aggregate(AggregateFunction::Pick, Expr::Column(source), table.kept_order())));
        }
        Ok(Table { columns, ..self.summarize(table, keys, grouping, Vec::new()) })
    }

    /// Runs `each` on the rows of each value of a column.
    pub(super) fn partition(
        &mut self,
        mut table: Table,
        name: &str,
        each: impl FnOnce(&mut Self, Table) -> Result<Table>,
    ) -> Result<Table> {
        let all = self.copy(&table);
        let key = comparable(table.column(name)?.scalar()).and(all.column(name).cloned())?;
        let mut values = self.summarize(all, vec![key], Grouping::default(), Vec::new());
        let belongs = table.column(name)?.scalar().same_as(values.columns[0].scalar());
        self.filter(&mut table, &belongs);
        self.partition_values.push(values.columns[0].clone());
        let part = each(self, Table { origin: None, ..table });
        self.partition_values.pop();
        let part = part?;
        let (columns, ingested_at) = (part.columns.clone(), part.ingested_at);
        values.join(JoinKind::Inner, part, Expr::TRUE);
        Ok(Table { columns, ingested_at, ..values })
    }
}

impl Table {
    /// A name that is taken gets a number.
    pub(super) fn append(&mut self, columns: Vec<Column>) {
        let mut taken = [&self.columns[..], &columns].concat();
        for mut column in columns {
            if self.find(&column.name).is_some() {
                column.name = unique(Some(&column.name), &taken);
                taken.push(column.clone());
            }
            self.columns.push(column);
        }
    }
}

fn key_names<'a>(rule: &'a ast::Expr, all: &mut Vec<(&'a str, &'a str)>) -> Result<()> {
    let side = |expr: &'a ast::Expr| match &expr.kind {
        Kind::Member(owner, key) => owner.name().zip(key.name()),
        Kind::Index(owner, key) => {
            owner.name().zip(if let Kind::Literal(key, _) = &key.kind { key.as_str() } else { None })
        }
        _ => None,
    };
    let pair = match &rule.kind {
        Kind::Name(name) => Some((name.as_str(), name.as_str())),
        Kind::And(rules) => return rules.iter().try_for_each(|it| key_names(it, all)),
        // `1 == 1` joins every row to every row.
        Kind::Binary(Binary::Compare(Comparison::Equal), a, b) if matches!((&a.kind, &b.kind), (Kind::Literal(a, _), Kind::Literal(b, _)) if a == b) =>
        {
            return Ok(());
        }
        Kind::Binary(Binary::Compare(Comparison::Equal), a, b) => match side(a).zip(side(b)) {
            Some((("$left", ours), ("$right", theirs)) | (("$right", theirs), ("$left", ours))) => Some((ours, theirs)),
            _ => None,
        },
        _ => None,
    };
    all.push(pair.ok_or_else(|| Error::semantic("A join's rule is a column, or `$left.a == $right.b`"))?);
    Ok(())
}
