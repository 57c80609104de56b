//! The walk through queries, changes and expressions.

use super::{Reference, Role, Walk};
use crate::ast::{
    Alias, Assignment, Call, Change, ChangeAction, CommonTable, Condition, Expr, Grouping, InsertRows, JoinStep,
    MergeAction, ObjectName, OrderKey, Query, QueryBody, Select, SelectItem, TableSource, WindowSpec,
};

impl<'a> Walk<'a> {
    fn with(&mut self, tables: &'a [CommonTable], inside: impl FnOnce(&mut Self)) {
        let outer = self.hidden.len();
        for table in tables {
            self.hidden.push(&table.name);
            self.query(&table.query);
        }
        self.scopes.push(Vec::new());
        inside(self);
        self.scopes.pop();
        self.hidden.truncate(outer);
    }

    pub(super) fn query(&mut self, query: &'a Query) {
        self.with(&query.with, |walk| {
            walk.body(&query.body);
            walk.order(&query.order);
            walk.values(query.offset.iter().chain(&query.fetch));
        });
    }

    fn body(&mut self, body: &'a QueryBody) {
        match body {
            QueryBody::Select(select) => self.select(select),
            QueryBody::Nested(query) => self.query(query),
            QueryBody::Set { first, rest } => {
                for body in [&**first].into_iter().chain(rest.iter().map(|(_, body)| body)) {
                    self.with(&[], |walk| walk.body(body));
                }
            }
        }
    }

    fn select(&mut self, select: &'a Select) {
        select.from.iter().for_each(|source| self.source(source));
        select.into.iter().for_each(|table| self.note(table, Role::Created));
        self.values(select.top.as_ref().map(|top| &top.count));
        self.items(&select.items);
        self.conditions(select.filter.iter().chain(&select.having).chain(&select.qualify));
        self.groupings(&select.group);
        select.windows.iter().for_each(|(_, window)| self.window(window));
    }

    fn items(&mut self, items: &'a [SelectItem]) {
        for item in items {
            match item {
                SelectItem::Value { value, .. } | SelectItem::Assign { value, .. } => self.value(value),
                SelectItem::Star(table) => self.mark(table.as_ref(), |reference| reference.has_star = true),
            }
        }
    }

    fn groupings(&mut self, groupings: &'a [Grouping]) {
        for grouping in groupings {
            match grouping {
                Grouping::Values(values) => self.values(values),
                Grouping::Rollup(lists) | Grouping::Cube(lists) => self.values(lists.iter().flatten()),
                Grouping::Sets(sets) => sets.iter().for_each(|set| self.groupings(set)),
            }
        }
    }

    fn bring(&mut self, name: &'a str, index: Option<usize>) {
        self.scopes.last_mut().into_iter().for_each(|scope| scope.push((name, index)));
    }

    /// Marks the table that has this name, or with no name all those of the innermost query.
    fn mark(&mut self, table: Option<&ObjectName>, mark: impl Fn(&mut Reference)) {
        let mut scopes = self.scopes.iter().rev();
        let tables = match table {
            None => scopes.find(|scope| !scope.is_empty()).map(Vec::as_slice),
            Some(table) => {
                scopes.flatten().find(|(name, _)| name.eq_ignore_ascii_case(&table.name)).map(std::slice::from_ref)
            }
        };
        tables.into_iter().flatten().filter_map(|(_, index)| *index).for_each(|index| mark(&mut self.found[index]));
    }

    fn source(&mut self, source: &'a TableSource) {
        let called =
            |alias: &'a Option<Alias>, name: &'a ObjectName| alias.as_ref().map_or(&name.name, |alias| &alias.name);
        match source {
            TableSource::Named { name, alias, .. } => {
                let index = self.add(name, Role::Read);
                self.bring(called(alias, name), index);
            }
            TableSource::Function { call, alias, .. } => {
                self.values(&call.arguments);
                let index = self.add(&call.name, Role::Called);
                self.bring(called(alias, &call.name), index);
            }
            TableSource::Derived { query, alias } => {
                self.query(query);
                self.bring(&alias.name, None);
            }
            TableSource::Values { rows, alias } => {
                self.values(rows.iter().flatten());
                self.bring(&alias.name, None);
            }
            TableSource::Files { .. } => {}
            TableSource::Joined { first, rest } => {
                self.source(first);
                rest.iter().for_each(|step| self.join(step));
            }
        }
    }

    fn join(&mut self, step: &'a JoinStep) {
        match step {
            JoinStep::Join { source, on, .. } => {
                self.source(source);
                self.conditions(on);
            }
            JoinStep::Apply { source, .. } => self.source(source),
            JoinStep::Pivot { aggregate, column, .. } => {
                self.call(aggregate);
                self.value(column);
            }
            JoinStep::Unpivot { columns, .. } => {
                self.mark(None, |reference| reference.columns.extend_from_slice(columns))
            }
        }
    }

    pub(super) fn change(&mut self, change: &'a Change) {
        self.with(&change.with, |walk| {
            match &change.action {
                ChangeAction::Insert { columns, rows } => {
                    let target = walk.add(&change.target, Role::Changed);
                    walk.assign(target, columns);
                    match rows {
                        InsertRows::Values(rows) => walk.values(rows.iter().flatten()),
                        InsertRows::Query(query) => walk.query(query),
                        InsertRows::Executed => {}
                    }
                }
                ChangeAction::Update { assignments, from, filter } => {
                    let target = walk.target(&change.target, from);
                    walk.assignments(target, assignments);
                    walk.conditions(filter);
                }
                ChangeAction::Delete { from, filter } => {
                    walk.target(&change.target, from);
                    walk.conditions(filter);
                }
                ChangeAction::Merge { alias, source, on, clauses } => {
                    let target = walk.add(&change.target, Role::Changed);
                    walk.bring(alias.as_ref().unwrap_or(&change.target.name), target);
                    walk.source(source);
                    walk.condition(on);
                    for clause in clauses {
                        walk.conditions(&clause.condition);
                        match &clause.action {
                            MergeAction::Insert { columns, values } => {
                                walk.assign(target, columns);
                                walk.values(values);
                            }
                            MergeAction::Update(assignments) => walk.assignments(target, assignments),
                            MergeAction::Delete => {}
                        }
                    }
                }
            }
            for output in &change.outputs {
                walk.items(&output.items);
                output.into.iter().for_each(|(table, _)| walk.note(table, Role::Changed));
            }
        });
    }

    /// The target may be an alias in `from`.
    fn target(&mut self, target: &'a ObjectName, from: &'a [TableSource]) -> Option<usize> {
        from.iter().for_each(|source| self.source(source));
        let mut scope = self.scopes.last().into_iter().flatten();
        let Some(&(_, index)) = scope.find(|(name, _)| target.is_bare() && name.eq_ignore_ascii_case(&target.name))
        else {
            let index = self.add(target, Role::Changed);
            self.bring(&target.name, index);
            return index;
        };
        index.inspect(|index| self.found[*index].role = Role::Changed)
    }

    fn assign(&mut self, target: Option<usize>, columns: impl IntoIterator<Item = &'a String>) {
        if let Some(index) = target {
            self.found[index].assigned.extend(columns.into_iter().cloned());
        }
    }

    fn assignments(&mut self, target: Option<usize>, assignments: &'a [Assignment]) {
        self.assign(target, assignments.iter().filter_map(|it| it.column.as_ref()).map(|(_, name)| name));
        self.values(assignments.iter().map(|assignment| &assignment.value));
    }

    fn conditions(&mut self, conditions: impl IntoIterator<Item = &'a Condition>) {
        conditions.into_iter().for_each(|condition| self.condition(condition));
    }

    pub(super) fn condition(&mut self, condition: &'a Condition) {
        match condition {
            Condition::And(operands) | Condition::Or(operands) => self.conditions(operands),
            Condition::Not(operand) => self.condition(operand),
            Condition::Compare(_, left, right) => self.values([&**left, right]),
            Condition::Quantified { value, query, .. } => {
                self.value(value);
                self.query(query);
            }
            Condition::IsNull(value) => self.value(value),
            Condition::Between { value, low, high } => self.values([&**value, low, high]),
            Condition::In(value, list) => self.values([&**value].into_iter().chain(list)),
            Condition::Like { value, pattern, escape } => {
                self.values([&**value, pattern].into_iter().chain(escape.as_deref()))
            }
            Condition::Exists(query) => self.query(query),
            Condition::Call(call) => self.call(call),
        }
    }

    pub(super) fn values(&mut self, values: impl IntoIterator<Item = &'a Expr>) {
        values.into_iter().for_each(|value| self.value(value));
    }

    pub(super) fn value(&mut self, value: &'a Expr) {
        match value {
            Expr::Literal(_) | Expr::Variable(_) | Expr::Default | Expr::Identity { .. } => {}
            Expr::Column { table, name, .. } => {
                self.mark(table.as_ref(), |reference| reference.columns.push(name.clone()))
            }
            Expr::Unary(_, operand) | Expr::Collate(operand, _) => self.value(operand),
            Expr::Binary(_, left, right) | Expr::AtTimeZone(left, right) => {
                self.value(left);
                self.value(right);
            }
            Expr::SimpleCase { operand, branches, otherwise } => {
                self.value(operand);
                self.values(branches.iter().flat_map(|(when, then)| [when, then]).chain(otherwise.as_deref()));
            }
            Expr::SearchedCase { branches, otherwise } => {
                self.conditions(branches.iter().map(|(when, _)| when));
                self.values(branches.iter().map(|(_, then)| then).chain(otherwise.as_deref()));
            }
            Expr::Cast { value, style: other, .. } | Expr::Parse { value, culture: other, .. } => {
                self.values([&**value].into_iter().chain(other.as_deref()));
            }
            Expr::Call(call) => self.call(call),
            Expr::Subquery(query) => self.query(query),
            Expr::NextValue(sequence) => self.note(sequence, Role::Sequence),
        }
    }

    fn call(&mut self, call: &'a Call) {
        if !call.name.is_bare() {
            self.note(&call.name, Role::Called);
        }
        self.values(&call.arguments);
        self.order(&call.order);
        call.over.iter().for_each(|window| self.window(window));
    }

    fn window(&mut self, window: &'a WindowSpec) {
        self.values(&window.partition);
        self.order(&window.order);
    }

    fn order(&mut self, keys: &'a [OrderKey]) {
        self.values(keys.iter().map(|key| &key.value));
    }
}
