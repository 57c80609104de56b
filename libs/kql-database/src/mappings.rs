//! Ingestion mappings: where in a record each column's value is.

use kql_query::{Scalar, call};
use kql_values::{Error, Result, Type, Value};

pub struct Rule {
    pub column: String,
    /// For a column that the table lacks.
    pub data_type: Option<Type>,
    pub place: Place,
    transform: String,
}

pub enum Place {
    Ordinal(usize),
    /// As it was written, and its keys.
    Path(String, Vec<Value>),
    Constant(Value),
}

const UNIX_UNITS: [&str; 4] = ["seconds", "milliseconds", "microseconds", "nanoseconds"];

/// A rule's settings stand in it or in its `Properties`, in any letter case.
pub fn parse(text: &str) -> Result<Vec<Rule>> {
    let invalid = |what: &str| Error::semantic(format_args!("The ingestion mapping is invalid: {what}"));
    let all =
        Value::from_json(text).filter(|it| it.as_array().is_some()).ok_or_else(|| invalid("it is not a JSON array"))?;
    let rule = |rule: &Value| {
        let own = |bag: &Value, name: &str| {
            Some(bag.as_bag()?.iter().find(|it| it.0.eq_ignore_ascii_case(name) && !it.1.is_empty())?.1.clone())
        };
        let get = |name: &str| own(rule, name).or_else(|| own(&own(rule, "Properties")?, name));
        let text = |name: &str| get(name).map(|it| it.text().into_owned());
        let column = text("Column").or_else(|| text("Name")).ok_or_else(|| invalid("a rule names no column"))?;
        let transform = text("Transform").unwrap_or_default().to_lowercase();
        let place = match (get("ConstValue"), text("Path"), text("Field"), text("Ordinal")) {
            (Some(value), ..) => Place::Constant(value),
            (_, Some(path), ..) => Value::json_path(&path)
                .map(|keys| Place::Path(path, keys))
                .ok_or_else(|| invalid(&format!("the path of '{column}' is not one")))?,
            (_, _, Some(field), _) => Place::Path(format!("$['{field}']"), vec![field.into()]),
            (.., Some(ordinal)) => Place::Ordinal(
                ordinal.parse::<u16>().map_err(|_| invalid(&format!("'{ordinal}' is not an ordinal")))?.into(),
            ),
            _ if transform == "sourcelocation" => Place::Constant(Value::Null),
            _ => return Err(invalid(&format!("'{column}' has no path, ordinal or constant"))),
        };
        let is_unix = transform.strip_prefix("datetimefromunix").is_some_and(|it| UNIX_UNITS.contains(&it));
        if !is_unix && !["", "none", "sourcelocation", "dropmappedfields"].contains(&transform.as_str()) {
            return Err(Error::unsupported(format_args!(
                "the mapping transformation '{}'",
                text("Transform").unwrap_or_default()
            )));
        }
        Ok(Rule { column, data_type: text("DataType").and_then(|it| Type::named(&it)), place, transform })
    };
    all.elements().iter().map(rule).collect()
}

impl Rule {
    /// What a column has where there is no mapping.
    pub fn plain(column: &str, place: Place) -> Self {
        Self { column: column.into(), data_type: None, place, transform: String::new() }
    }

    /// `all` is the whole mapping, and `source` the data's URL.
    pub fn transformed(&self, value: Scalar, all: &[Self], source: &str) -> Result<Scalar> {
        Ok(match self.transform.as_str() {
            "sourcelocation" => Scalar::of(source.split(['?', ';']).next()),
            "dropmappedfields" => {
                let Place::Path(own, _) = &self.place else { return Ok(value) };
                let inner = |it: &Self| {
                    if let Place::Path(path, _) = &it.place {
                        Some(format!("${}", path.strip_prefix(own).filter(|it| it.starts_with(['.', '[']))?))
                    } else {
                        None
                    }
                };
                call("bag_remove_keys", vec![value, Scalar::of(Value::array(all.iter().filter_map(inner)))])?
            }
            other => match other.strip_prefix("datetimefromunix") {
                Some(unit) => call(
                    &format!("unixtime_{unit}_todatetime"),
                    vec![value.convert(if unit == "seconds" { Type::Real } else { Type::Long })],
                )?,
                None => value,
            },
        })
    }
}
