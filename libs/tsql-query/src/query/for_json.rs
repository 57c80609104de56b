//! `FOR JSON`: each row becomes an object, and the objects are joined in the query's order.

use super::{Bound, first_select};
use crate::binder::{Binder, fail};
use crate::lowering::wrap;
use crate::scope::Named;
use crate::typed::Typed;
use relational::plan::{Aggregate, AggregateFunction, Plan};
use std::rc::Rc;
use tsql_syntax::ast::{ForClause, Query, TableSource};
use tsql_values::{Result, SqlError, TableFunction, Value};

/// A client gets a document in rows of this many characters, and joins them.
const PIECE_LENGTH: usize = 2033;

pub(super) const COLUMN_SUFFIX: &str = "F52E2B61-18A1-11d1-B105-00805F49916B";

/// A property, by its key in quotes.
enum Property {
    Column(String, usize),
    Object(String, Vec<Property>),
}

impl Binder {
    pub(super) fn for_json(
        &mut self,
        bound: Bound,
        query: &Query,
        format: &ForClause,
        is_statement: bool,
    ) -> Result<Bound> {
        let ForClause::Json { is_auto, ref root, includes_nulls, has_no_array } = *format else { return Ok(bound) };
        if !is_statement {
            self.require_sql_database("FOR JSON in a subquery")?;
        }
        if root.is_some() && has_no_array {
            return fail(
                13620,
                "ROOT option and WITHOUT_ARRAY_WRAPPER option cannot be used together in FOR JSON. Remove one of these options.",
            );
        }
        match &first_select(&query.body).from[..] {
            [] if is_auto => {
                return fail(
                    13600,
                    "FOR JSON AUTO requires at least one table for generating JSON objects. Use FOR JSON PATH or add a FROM clause with a table name.",
                );
            }
            [TableSource::Joined { .. }] | [_, _, ..] if is_auto => {
                return Err(SqlError::unsupported("FOR JSON AUTO over more than one table"));
            }
            _ => {}
        }
        let (mut properties, mut texts) = (Vec::new(), Vec::new());
        for (position, Named { name, value }) in bound.columns.iter().enumerate() {
            if name.is_empty() {
                return fail(
                    13605,
                    "Column expressions and data sources without names or aliases cannot be formatted as JSON text \
                     using FOR JSON clause. Add alias to the unnamed column or table.",
                );
            }
            let path = if is_auto { vec![name.as_str()] } else { name.split('.').collect() };
            if path.contains(&"") {
                let rule = "Column name must not start or end with '.', or contain '..'";
                return fail(
                    13603,
                    format_args!(
                        "Property '{name}' cannot be generated in JSON output due to an invalid character in the column name or alias. {rule}."
                    ),
                );
            }
            let keys = path.into_iter().map(|key| self.quoted(key)).collect::<Result<Vec<_>>>()?;
            if !add(&mut properties, &keys, position) {
                return fail(
                    13601,
                    format_args!(
                        "Property '{name}' cannot be generated in JSON output due to a conflict with another column name \
                         or alias. Use different names and aliases for each column in SELECT list."
                    ),
                );
            }
            texts.push(Typed::apply(
                "JSON",
                tsql_values::json_text(&value.operand(), &self.names.settings)?,
                vec![value.clone()],
            ));
        }
        let object = Typed::computed("OBJECT", self.nvarchar(None), texts, move |values| {
            Ok(format!("{{{}}}", members(&properties, values, includes_nulls)).into())
        });
        let ends = match root {
            _ if has_no_array => Default::default(),
            Some(root) => [format!("{{{}:[", self.quoted(root)?), "]}".to_owned()],
            None => ["[".to_owned(), "]".to_owned()],
        };
        let mut document =
            self.document(bound, &object, ",", ends, is_statement.then(|| format!("JSON_{COLUMN_SUFFIX}")));
        document.columns[0].value.is_json = !has_no_array;
        Ok(document)
    }

    fn quoted(&self, key: &str) -> Result<String> {
        let key = self.text(key);
        match (tsql_values::json_text(&key.operand(), &self.names.settings)?.run)(&Vec::from_iter(
            key.value().cloned(),
        ))? {
            Value::Text(quoted) => Ok(quoted),
            _ => Ok(String::new()),
        }
    }

    /// Joins the text of each row. With a `name`, the result is for a client and comes in pieces.
    pub(super) fn document(
        &mut self,
        bound: Bound,
        row: &Typed,
        separator: &str,
        ends: [String; 2],
        name: Option<String>,
    ) -> Bound {
        let (Bound { mut plan, order, .. }, id) = (bound, self.new_id());
        let (function, arguments) = (AggregateFunction::Concatenate(separator.to_owned()), vec![self.lower(row)]);
        let aggregates = vec![(id, Aggregate { function, arguments, distinct: None, order })];
        wrap(&mut plan, |input| Plan::Aggregate { input, groups: Vec::new(), aggregates });
        let value = Typed::computed("ENCLOSE", row.data_type, vec![row.held_in(id)], move |values| match values {
            [Value::Text(inside)] => Ok(ends.join(inside.as_str()).into()),
            _ => Ok(Value::Null),
        });
        let Some(name) = name else { return Bound::new(plan, vec![Named { name: String::new(), value }]) };
        let run = Rc::new(|values: &[Value]| {
            let characters = if let [Value::Text(text)] = values { Vec::from_iter(text.chars()) } else { Vec::new() };
            Ok(characters.chunks(PIECE_LENGTH).map(|piece| vec![String::from_iter(piece).into()]).collect())
        });
        let pieces = self.expansion(TableFunction { columns: vec![(name, row.data_type)], run }, &[value]);
        Bound::new(self.join(relational::plan::JoinKind::Inner, plan, pieces.plan, &Typed::truth(true)), pieces.columns)
    }
}

/// The columns of one object must be next to each other. Says whether they are.
fn add(properties: &mut Vec<Property>, keys: &[String], position: usize) -> bool {
    let Some((key, rest)) = keys.split_first() else { return false };
    if let Some(Property::Object(last, inner)) = properties.last_mut()
        && last == key
    {
        return add(inner, rest, position);
    }
    if properties.iter().any(|(Property::Column(own, _) | Property::Object(own, _))| own == key) {
        return false;
    }
    if rest.is_empty() {
        properties.push(Property::Column(key.clone(), position));
        return true;
    }
    properties.push(Property::Object(key.clone(), Vec::new()));
    add(properties, keys, position)
}

fn members(properties: &[Property], values: &[Value], includes_nulls: bool) -> String {
    let member = |property: &Property| match property {
        Property::Column(key, position) => match &values[*position] {
            Value::Text(json) => Some(format!("{key}:{json}")),
            _ => includes_nulls.then(|| format!("{key}:null")),
        },
        Property::Object(key, inner) => {
            Some(members(inner, values, includes_nulls)).filter(|it| !it.is_empty()).map(|it| format!("{key}:{{{it}}}"))
        }
    };
    Vec::from_iter(properties.iter().filter_map(member)).join(",")
}
