//! The plugins of `evaluate` that change a table's shape.

use crate::expressions::{Site, call, check_count};
use crate::{Binder, Column, Scalar, Scope, Table};
use kql_syntax::ast::{Kind, Named, Output};
use kql_values::{Error, Result, Sketch, Type, Value};
use relational::plan::JoinKind;
use std::collections::BTreeMap;

/// That `bag_unpack` or `pivot` may make.
const MAX_COLUMNS: usize = 10_000;

impl Binder<'_> {
    pub(super) fn evaluate(
        &mut self,
        table: Table,
        plugin: &str,
        arguments: &[Named],
        output: Option<&Output>,
        scope: &Scope,
    ) -> Result<Table> {
        let count = |allowed| check_count(plugin, arguments.len(), allowed);
        let before = table.columns.clone();
        let mut table = match plugin {
            "bag_unpack" => count(1..=4).and_then(|()| self.bag_unpack(table, arguments, output, scope)),
            "pivot" => count(1..=usize::MAX).and_then(|()| self.pivot(table, arguments, scope)),
            "narrow" => count(0..=0).map(|()| self.narrow(table)),
            "ipv4_lookup" | "ipv6_lookup" => {
                count(3..=usize::MAX).and_then(|()| self.address_lookup(table, &plugin[..4], arguments, scope))
            }
            "dcount_intersect" => count(2..=16).and_then(|()| self.intersections(table, arguments, scope)),
            _ => self.analytics(table, plugin, arguments, scope),
        }?;
        if let Some(Output { keeps_input, columns }) = output {
            let values = Vec::from_iter(
                columns.iter().map(|it| table.find(&it.0).map_or(Scalar::null(it.1), |own| own.scalar().convert(it.1))),
            );
            table.columns.retain(|own| *keeps_input && before.iter().any(|it| it.name == own.name));
            for ((name, _), value) in columns.iter().zip(values) {
                let column = self.define(&mut table, name, &value);
                table.put(column);
            }
        }
        Ok(table)
    }

    fn bag_unpack(
        &mut self,
        mut table: Table,
        arguments: &[Named],
        output: Option<&Output>,
        scope: &Scope,
    ) -> Result<Table> {
        let bag = self.typed(&arguments[0].value, Type::Dynamic, &mut Site::over(&mut table, scope))?;
        let mut settings = [
            ("OutputColumnPrefix", Value::Null),
            ("columnsConflict", "error".into()),
            ("ignoredProperties", Value::Null),
        ];
        for (position, Named { names, value }) in arguments[1..].iter().enumerate() {
            let place = names
                .first()
                .map_or(Some(position), |name| settings.iter().position(|it| it.0.eq_ignore_ascii_case(name)));
            let place =
                place.ok_or_else(|| Error::semantic(format_args!("bag_unpack() has no parameter '{}'", names[0])))?;
            settings[place].1 = self.scalar(value, &mut Site::of(scope))?.value()?;
        }
        let [prefix, conflict, ignored] = settings.map(|it| it.1);
        let prefix = prefix.text();
        let keys = match output {
            Some(output) => {
                output.columns.iter().filter_map(|it| Some((it.0.strip_prefix(&*prefix)?.to_owned(), it.1))).collect()
            }
            None => self.key_types(&table, &bag)?,
        };
        table.columns.retain(|it| Some(it.name.as_str()) != arguments[0].value.name());
        for (key, data_type) in keys.into_iter().filter(|it| !ignored.elements().contains(&it.0.as_str().into())) {
            let name = format!("{prefix}{key}");
            match (table.find(&name), conflict.as_str()) {
                (None, _) | (_, Some("replace_source")) => {
                    let column =
                        self.define(&mut table, &name, &bag.clone().index(Scalar::of(key))?.convert(data_type));
                    table.put(column);
                }
                (_, Some("keep_source")) => {}
                _ if output.is_some() => {}
                _ => {
                    return Err(Error::semantic(format_args!(
                        "bag_unpack(): the column '{name}' exists. Give a prefix, or columnsConflict"
                    )));
                }
            }
        }
        Ok(table)
    }

    /// Of all the bags' keys. A key whose values differ in type is `dynamic`.
    fn key_types(&mut self, table: &Table, bag: &Scalar) -> Result<BTreeMap<String, Type>> {
        let described = |(key, value): (&String, &Value)| {
            Value::array([key.as_str(), if value.is_null() { "" } else { value.data_type().name() }])
        };
        let shape = bag
            .clone()
            .map(Type::String, move |it| Value::array(it.as_bag().into_iter().flatten().map(described)).json().into());
        let mut shapes = table.clone();
        shapes.columns = vec![self.define(&mut shapes, "", &shape)];
        let mut all = BTreeMap::<String, Option<Type>>::new();
        for shape in self.distinct_values(shapes.into())? {
            for pair in Value::from_json(&shape.text()).unwrap_or_default().elements() {
                let [key, kind] = pair.elements() else { continue };
                let known = all.entry(key.text().into()).or_default();
                *known = match (*known, Type::named(&kind.text())) {
                    (Some(a), Some(b)) if a != b => {
                        Some(if a.is_number() && b.is_number() { Type::Real } else { Type::Dynamic })
                    }
                    (a, b) => a.or(b),
                };
            }
        }
        check_width(all.len())?;
        Ok(all.into_iter().map(|(key, known)| (key, known.unwrap_or(Type::Dynamic))).collect())
    }

    fn pivot(&mut self, mut table: Table, arguments: &[Named], scope: &Scope) -> Result<Table> {
        let subject = self.keys(&mut table, &arguments[..1], scope)?.remove(0);
        let (function, listed) = match &arguments[1..] {
            [first, rest @ ..] if matches!(first.value.kind, Kind::Call(..)) => (Some(first), rest),
            rest => (None, rest),
        };
        let mut keys = self.keys(&mut table, listed, scope)?;
        if listed.is_empty() {
            let operands =
                if let Some(Kind::Call(_, all)) = function.map(|it| &it.value.kind) { &all[..] } else { &[] };
            let is_left = |it: &&Column| {
                it.name != subject.name && operands.iter().all(|operand| operand.value.name() != Some(&it.name))
            };
            keys = table.columns.iter().filter(is_left).cloned().collect();
        }
        let mut values = self.distinct_values(Table { columns: vec![subject.clone()], ..table.clone() }.into())?;
        check_width(values.len())?;
        values.sort_by(Value::order);
        let count = Named { names: Vec::new(), value: kql_syntax::expression("count()")? };
        let (mut grouping, mut outputs) = self.aggregates(&mut table, &keys, [], scope)?;
        for value in values {
            let name = Some(value.text().into_owned()).filter(|it| !it.is_empty()).unwrap_or_else(|| "N/A".into());
            grouping.only = Some(self.condition(&subject.scalar().same_as(Scalar::constant(value, subject.data_type))));
            let mut site = Site { grouping: Some(&mut grouping), ..Site::over(&mut table, scope) };
            outputs.push((Some(name), self.scalar(&function.unwrap_or(&count).value, &mut site)?));
        }
        Ok(self.summarize(table, keys, grouping, outputs))
    }

    fn narrow(&mut self, mut table: Table) -> Table {
        let (names, values) =
            (table.schema(), Vec::from_iter(table.scalars().into_iter().map(|it| it.convert(Type::String))));
        let number = Scalar::column(self.number(&mut table), Type::Long);
        let row =
            self.define(&mut table, "Row", &number.of_one_type(relational::plan::Arithmetic::Subtract, Scalar::of(1)));
        let schema = vec![("Column".into(), Type::String), ("Value".into(), Type::String)];
        let added = self.expand(&mut table, &values, &schema, move |values, sink| {
            names.iter().zip(values).try_for_each(|(name, value)| sink.push([name.0.as_str().into(), value.clone()]))
        });
        Table { columns: [&[row], &added[..2]].concat(), ..table }
    }

    fn address_lookup(&mut self, mut table: Table, version: &str, arguments: &[Named], scope: &Scope) -> Result<Table> {
        let (mut ranges, mut keeps_all) = (self.table(&arguments[0].value, scope)?, false);
        let address = self.scalar(&arguments[1].value, &mut Site::over(&mut table, scope))?;
        let range = self.scalar(&arguments[2].value, &mut Site::over(&mut ranges, scope))?;
        let mut tests = vec![call(&format!("{version}_is_in_range"), vec![address, range])?];
        for Named { value, .. } in &arguments[3..] {
            match value.name().and_then(|it| table.find(it).zip(ranges.find(it))) {
                Some((ours, theirs)) => {
                    tests.push(ours.scalar().compare(relational::plan::Comparison::Equal, theirs.scalar())?)
                }
                None => keeps_all = self.constant(value, Type::Bool, scope)? == true.into(),
            }
        }
        let (on, mut added) = (self.condition(&Scalar::connect(tests, false)), ranges.columns.clone());
        table.join(if keeps_all { JoinKind::Left } else { JoinKind::Inner }, ranges, on);
        self.fill_null_strings(&mut table, &mut added);
        table.append(added);
        Ok(table)
    }

    fn intersections(&mut self, mut table: Table, arguments: &[Named], scope: &Scope) -> Result<Table> {
        let sketches = self.scalars(arguments, &mut Site::over(&mut table, scope))?;
        for last in 0..sketches.len() {
            let count = Scalar::apply(Type::Long, sketches[..=last].to_vec(), |all| {
                let sets = all.chunks(1).map(|it| Ok(Sketch::merged(it)?.0)).collect::<Result<Vec<_>>>()?;
                Ok(sets.into_iter().reduce(|a, b| &a & &b).map(|it| it.len()).into())
            });
            let column = self.define(&mut table, &format!("s{last}"), &count);
            table.put(column);
        }
        Ok(table)
    }
}

fn check_width(columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS {
        Err(Error::limit(format_args!("The plugin would make over {MAX_COLUMNS} columns")))
    } else {
        Ok(())
    }
}
