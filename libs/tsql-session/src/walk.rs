//! Visits the variables, hints and other names that one statement mentions.

use tsql_syntax::ast::{
    Assignment, Call, Change, ChangeAction, CommonTable, Condition, CursorStatement, Definition, Execute,
    ExecuteTarget, Expr, Grouping, InsertRows, JoinStep, MergeAction, ObjectName, Query, QueryBody, SelectItem,
    SetOption, Statement, StatementKind, TableSource, WindowSpec,
};

pub enum Mention<'a> {
    Variable(&'a str),
    Column(&'a str),
    /// With its hints.
    Table(&'a ObjectName, &'a [String]),
    Function(&'a ObjectName),
    Sequence,
}

pub type Visit<'v, 'a> = &'v mut dyn FnMut(Mention<'a>);

/// The statements directly inside it.
pub fn children(kind: &StatementKind) -> Vec<&Statement> {
    match kind {
        StatementKind::Block(statements) => statements.iter().collect(),
        StatementKind::If { branches, otherwise } => {
            branches.iter().map(|(_, branch)| branch).chain(otherwise.as_deref()).collect()
        }
        StatementKind::While(_, body) => vec![body],
        StatementKind::Try { body, handler } => body.iter().chain(handler).collect(),
        _ => Vec::new(),
    }
}

/// Leaves out its [`children`].
pub fn statement<'a>(kind: &'a StatementKind, visit: Visit<'_, 'a>) {
    match kind {
        StatementKind::Select(it) => query(it, visit),
        StatementKind::Change(it) => change(it, visit),
        StatementKind::InsertExecute(insert, call) => {
            change(insert, visit);
            execute(call, visit);
        }
        StatementKind::Execute(call) => execute(call, visit),
        StatementKind::Define(definition) => {
            if let Definition::CreateTableAs { query: it, .. } = &**definition {
                query(it, visit);
            }
        }
        StatementKind::Declare(declarations) => values(declarations.iter().filter_map(|it| it.value.as_ref()), visit),
        StatementKind::SetVariable { variable, value: it, .. } => {
            visit(Mention::Variable(variable));
            value(it, visit);
        }
        StatementKind::If { branches, .. } => branches.iter().for_each(|(it, _)| condition(it, visit)),
        StatementKind::While(it, _) => condition(it, visit),
        StatementKind::Set(SetOption::Value(_, it))
        | StatementKind::Return(Some(it))
        | StatementKind::Print(it)
        | StatementKind::WaitFor { time: it, .. } => value(it, visit),
        StatementKind::Throw(Some(arguments)) => values(arguments.iter(), visit),
        StatementKind::RaiseError { arguments, .. } | StatementKind::Dbcc { arguments, .. } => values(arguments, visit),
        StatementKind::Transaction { name: Some(name), .. } if name.starts_with('@') => visit(Mention::Variable(name)),
        StatementKind::Cursor(cursor) => match &**cursor {
            CursorStatement::Declare { query: it, .. } => query(it, visit),
            CursorStatement::Fetch { offset, into, .. } => {
                values(offset, visit);
                into.iter().for_each(|it| visit(Mention::Variable(it)));
            }
            _ => {}
        },
        _ => {}
    }
}

fn execute<'a>(call: &'a Execute, visit: Visit<'_, 'a>) {
    call.return_to.iter().for_each(|it| visit(Mention::Variable(it)));
    match &call.target {
        ExecuteTarget::Variable(it) => visit(Mention::Variable(it)),
        ExecuteTarget::Text(pieces) => values(pieces, visit),
        ExecuteTarget::Procedure(_) => {}
    }
    values(call.arguments.iter().map(|it| &it.value), visit);
}

fn change<'a>(change: &'a Change, visit: Visit<'_, 'a>) {
    common_tables(&change.with, visit);
    values(change.top.iter().map(|it| &it.count), visit);
    visit(Mention::Table(&change.target, &change.hints));
    match &change.action {
        ChangeAction::Insert { rows: InsertRows::Values(rows), .. } => values(rows.iter().flatten(), visit),
        ChangeAction::Insert { rows: InsertRows::Query(it), .. } => query(it, visit),
        ChangeAction::Insert { rows: InsertRows::Executed, .. } => {}
        ChangeAction::Update { assignments: set, from, filter } => {
            assignments(set, visit);
            from_where(from, filter, visit);
        }
        ChangeAction::Delete { from, filter } => from_where(from, filter, visit),
        ChangeAction::Merge { source: it, on, clauses, .. } => {
            source(it, visit);
            condition(on, visit);
            for clause in clauses {
                clause.condition.iter().for_each(|it| condition(it, visit));
                match &clause.action {
                    MergeAction::Insert { values: row, .. } => values(row, visit),
                    MergeAction::Update(set) => assignments(set, visit),
                    MergeAction::Delete => {}
                }
            }
        }
    }
    for output in &change.outputs {
        items(&output.items, visit);
        output.into.iter().for_each(|(name, _)| visit(Mention::Table(name, &[])));
    }
}

fn assignments<'a>(assignments: &'a [Assignment], visit: Visit<'_, 'a>) {
    for assignment in assignments {
        assignment.variable.iter().for_each(|it| visit(Mention::Variable(it)));
        value(&assignment.value, visit);
    }
}

fn common_tables<'a>(tables: &'a [CommonTable], visit: Visit<'_, 'a>) {
    tables.iter().for_each(|it| query(&it.query, visit));
}

pub fn query<'a>(query: &'a Query, visit: Visit<'_, 'a>) {
    common_tables(&query.with, visit);
    body(&query.body, visit);
    values(query.order.iter().map(|it| &it.value).chain(&query.offset).chain(&query.fetch), visit);
}

fn body<'a>(it: &'a QueryBody, visit: Visit<'_, 'a>) {
    match it {
        QueryBody::Select(select) => {
            values(select.top.iter().map(|it| &it.count), visit);
            items(&select.items, visit);
            from_where(&select.from, &select.filter, visit);
            groups(&select.group, visit);
            select.having.iter().chain(&select.qualify).for_each(|it| condition(it, visit));
            select.windows.iter().for_each(|(_, it)| window(it, visit));
        }
        QueryBody::Set { first, rest } => {
            body(first, visit);
            rest.iter().for_each(|(_, it)| body(it, visit));
        }
        QueryBody::Nested(it) => query(it, visit),
    }
}

fn items<'a>(items: &'a [SelectItem], visit: Visit<'_, 'a>) {
    for item in items {
        match item {
            SelectItem::Value { value: it, .. } => value(it, visit),
            SelectItem::Assign { variable, value: it, .. } => {
                visit(Mention::Variable(variable));
                value(it, visit);
            }
            SelectItem::Star(_) => {}
        }
    }
}

fn groups<'a>(all: &'a [Grouping], visit: Visit<'_, 'a>) {
    for group in all {
        match group {
            Grouping::Values(it) => values(it, visit),
            Grouping::Rollup(it) | Grouping::Cube(it) => values(it.iter().flatten(), visit),
            Grouping::Sets(sets) => sets.iter().for_each(|it| groups(it, visit)),
        }
    }
}

fn from_where<'a>(from: &'a [TableSource], filter: &'a Option<Condition>, visit: Visit<'_, 'a>) {
    from.iter().for_each(|it| source(it, visit));
    filter.iter().for_each(|it| condition(it, visit));
}

fn source<'a>(it: &'a TableSource, visit: Visit<'_, 'a>) {
    match it {
        TableSource::Named { name, hints, .. } => visit(Mention::Table(name, hints)),
        TableSource::Derived { query: it, .. } => query(it, visit),
        TableSource::Values { rows, .. } => values(rows.iter().flatten(), visit),
        TableSource::Function { call: it, .. } => call(it, visit),
        TableSource::Files { .. } => {}
        TableSource::Joined { first, rest } => {
            source(first, visit);
            for step in rest {
                match step {
                    JoinStep::Join { source: it, on, .. } => from_where(std::slice::from_ref(it), on, visit),
                    JoinStep::Apply { source: it, .. } => source(it, visit),
                    JoinStep::Pivot { aggregate, .. } => call(aggregate, visit),
                    JoinStep::Unpivot { .. } => {}
                }
            }
        }
    }
}

fn window<'a>(window: &'a WindowSpec, visit: Visit<'_, 'a>) {
    values(window.partition.iter().chain(window.order.iter().map(|it| &it.value)), visit);
}

fn call<'a>(call: &'a Call, visit: Visit<'_, 'a>) {
    visit(Mention::Function(&call.name));
    values(call.arguments.iter().chain(call.order.iter().map(|it| &it.value)), visit);
    call.over.iter().for_each(|it| window(it, visit));
}

fn values<'a>(all: impl IntoIterator<Item = &'a Expr>, visit: Visit<'_, 'a>) {
    all.into_iter().for_each(|it| value(it, visit));
}

pub fn value<'a>(it: &'a Expr, visit: Visit<'_, 'a>) {
    match it {
        Expr::Variable(name) => visit(Mention::Variable(name)),
        Expr::Column { name, .. } => visit(Mention::Column(name)),
        Expr::Unary(_, it) | Expr::Collate(it, _) => value(it, visit),
        Expr::Binary(_, left, right) | Expr::AtTimeZone(left, right) => {
            value(left, visit);
            value(right, visit);
        }
        Expr::SimpleCase { operand, branches, otherwise } => {
            value(operand, visit);
            values(branches.iter().flat_map(|(when, then)| [when, then]).chain(otherwise.as_deref()), visit);
        }
        Expr::SearchedCase { branches, otherwise } => {
            branches.iter().for_each(|(when, _)| condition(when, visit));
            values(branches.iter().map(|(_, then)| then).chain(otherwise.as_deref()), visit);
        }
        Expr::Cast { value: it, style: more, .. } | Expr::Parse { value: it, culture: more, .. } => {
            value(it, visit);
            values(more.as_deref(), visit);
        }
        Expr::Call(it) => call(it, visit),
        Expr::Subquery(it) => query(it, visit),
        Expr::NextValue(_) => visit(Mention::Sequence),
        Expr::Literal(_) | Expr::Identity { .. } | Expr::Default => {}
    }
}

pub fn condition<'a>(it: &'a Condition, visit: Visit<'_, 'a>) {
    match it {
        Condition::And(all) | Condition::Or(all) => all.iter().for_each(|it| condition(it, visit)),
        Condition::Not(it) => condition(it, visit),
        Condition::Compare(_, left, right) => values([&**left, right], visit),
        Condition::Quantified { value: left, query: it, .. } => {
            value(left, visit);
            query(it, visit);
        }
        Condition::IsNull(it) => value(it, visit),
        Condition::Between { value: it, low, high } => values([&**it, low, high], visit),
        Condition::In(it, list) => values([&**it].into_iter().chain(list), visit),
        Condition::Like { value: it, pattern, escape } => {
            values([&**it, pattern].into_iter().chain(escape.as_deref()), visit);
        }
        Condition::Exists(it) => query(it, visit),
        Condition::Call(it) => call(it, visit),
    }
}
