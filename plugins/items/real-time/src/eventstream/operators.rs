//! Writes a node as a KQL query over `T`, the topic. It has the columns `e`, an event, and `t`, its time.
//!
//! Invariant: a name or a value of the definition is only ever written as a string literal.

use super::definition::{Node, Topology};
use super::windows;
use plugin_sdk::{Error, Result};
use serde_json::{Value, json};

/// Of nodes on the way to a destination, which also stops a circle.
const MAX_NODES: usize = 200;

pub struct Query<'a> {
    topology: &'a Topology,
    nodes: usize,
    /// How long after an event's arrival it may still change what comes out, in ticks.
    pub reach: i64,
    /// The shortest step between the ends of windows.
    pub step: Option<i64>,
}

/// After the first time, and up to the second.
pub type Span = (i64, i64);

pub fn time(ticks: i64) -> String {
    format!("datetime({})", kql_values::time::date_time_text(ticks))
}

impl<'a> Query<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        Self { topology, nodes: 0, reach: 0, step: None }
    }

    /// All that reaches the node in a span of time.
    pub fn input(&mut self, node: &Node, span: Span) -> Result<String> {
        let all = node
            .input_nodes
            .iter()
            .map(|it| Ok(format!("({})", self.output(&it.name, span)?)))
            .collect::<Result<Vec<_>>>()?;
        if all.is_empty() {
            return Err(Error::invalid(format!("`{}` has no input", node.name)));
        }
        Ok(format!("union {}", all.join(", ")))
    }

    fn output(&mut self, name: &str, span: Span) -> Result<String> {
        let Topology { sources, streams, operators, .. } = self.topology;
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return Err(Error::invalid(format!(
                "more than {MAX_NODES} nodes lead to a destination, or some form a circle"
            )));
        }
        if sources.iter().any(|it| it.name == name) {
            return Ok(format!(
                "T | where arrival > {} and arrival <= {} and source == {} | project e = event, t = arrival",
                time(span.0),
                time(span.1),
                json!(name)
            ));
        }
        let node = streams
            .iter()
            .chain(operators)
            .find(|it| it.name == name)
            .ok_or_else(|| Error::invalid(format!("there is no node `{name}`")))?;
        let properties = &node.properties;
        let stage = match node.kind.as_str() {
            "DefaultStream" | "DerivedStream" | "Union" => Ok(String::new()),
            "Filter" => {
                list(&properties["conditions"]).iter().map(|it| Ok(format!(" | where {}", condition(it)?))).collect()
            }
            "ManageFields" => fields(list(&properties["columns"])),
            "Expand" => Ok(expansion(properties)),
            "GroupBy" => return windows::group_by(self, node, span),
            "Aggregate" => return windows::aggregate(self, node, span),
            other => Err(Error::unsupported(format!("the operator `{other}` is not supported"))),
        };
        Ok(self.input(node, span)? + &stage.map_err(|error| error.within(format_args!("`{name}`")))?)
    }
}

/// One thing stands for a list of it.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(if value.is_null() { &[] } else { std::slice::from_ref(value) }, Vec::as_slice)
}

fn path(column: &Value) -> impl Iterator<Item = &str> {
    let rest = ["columnPathSegments", "columnPath"].into_iter().flat_map(|it| list(&column[it]));
    [&column["columnName"]].into_iter().chain(rest).filter_map(|it| it.as_str().or(it["field"].as_str()))
}

pub fn last_name(column: &Value) -> Value {
    path(column).last().unwrap_or_default().into()
}

pub fn field(column: &Value) -> String {
    match Vec::from_iter(path(column))[..] {
        ["EventEnqueuedUtcTime" | "EventProcessedUtcTime"] => "todynamic(t)".into(),
        ref keys => keys.iter().fold("e".into(), |all, key| format!("{all}[{}]", json!(key))),
    }
}

fn cast(value: &str, data_type: &Value) -> Result<String> {
    let function = match data_type.as_str().unwrap_or("Nvarchar(max)").to_lowercase().as_str() {
        "bigint" => "tolong",
        "float" => "toreal",
        "nvarchar(max)" => "tostring",
        "datetime" => "todatetime",
        "bit" => "tobool",
        "record" | "array" | "any" => "todynamic",
        _ => return Err(Error::invalid(format!("there is no data type {data_type}"))),
    };
    Ok(format!("{function}({value})"))
}

fn literal(given: &Value) -> Result<String> {
    let text = given["value"].as_str().map_or_else(|| given["value"].to_string(), Into::into);
    cast(&json!(text).to_string(), &given["dataType"])
}

/// As in SQL, a missing value meets no comparison. Text is compared in its own letter case.
fn condition(given: &Value) -> Result<String> {
    let (column, value) = (field(list(&given["column"]).first().unwrap_or(&Value::Null)), &given["value"]);
    let operator = match given["operatorType"].as_str().or(given["operator"].as_str()).unwrap_or_default() {
        "IsNull" => return Ok(format!("isnull({column})")),
        "IsNotNull" => return Ok(format!("isnotnull({column})")),
        "IsEmpty" => return Ok(format!("isnotnull({column}) and isempty({column})")),
        "IsNotNullOrEmpty" => return Ok(format!("isnotempty({column})")),
        "Equals" => "==",
        "NotEquals" => "!=",
        "GreaterThan" => ">",
        "GreaterThanOrEquals" => ">=",
        "LessThan" => "<",
        "LessThanOrEquals" => "<=",
        "Contains" => "contains_cs",
        "DoesNotContain" => "!contains_cs",
        "StartsWith" => "startswith_cs",
        "DoesNotStartWith" => "!startswith_cs",
        "EndsWith" => "endswith_cs",
        "DoesNotEndWith" => "!endswith_cs",
        other => return Err(Error::unsupported(format!("the condition `{other}` is not supported"))),
    };
    let value = literal(value)?;
    let is_ordering_text = value.starts_with("tostring") && operator.starts_with(['<', '>']);
    Ok(format!(
        "isnotnull({column}) and {}",
        if is_ordering_text {
            format!("strcmp({column}, {value}) {operator} 0")
        } else {
            format!("{column} {operator} {value}")
        }
    ))
}

fn fields(columns: &[Value]) -> Result<String> {
    let entry = |given: &Value| {
        let properties = given.get("properties").unwrap_or(given);
        let value = match given["type"].as_str().unwrap_or("Rename") {
            "Rename" => field(&properties["column"]),
            "Cast" => unless_null(
                &field(&properties["column"]),
                &cast(&field(&properties["column"]), &properties["targetDataType"])?,
            ),
            "FunctionCall" => function(properties)?,
            other => return Err(Error::unsupported(format!("the operation `{other}` is not supported"))),
        };
        Ok(format!(
            "{}, {value}",
            given["alias"].as_str().map_or_else(|| last_name(&properties["column"]), Value::from)
        ))
    };
    Ok(format!(" | project e = bag_pack({}), t", columns.iter().map(entry).collect::<Result<Vec<_>>>()?.join(", ")))
}

/// KQL has no null string.
fn unless_null(subject: &str, value: &str) -> String {
    format!("iff(isnull({subject}), dynamic(null), pack_array({value})[0])")
}

/// Stream Analytics' functions, in which a text's first character is 1.
fn function(call: &Value) -> Result<String> {
    let argument = |it: &Value| if it.get("columnName").is_some() { Ok(field(it)) } else { literal(it) };
    let (name, all) = (
        call["functionName"].as_str().unwrap_or_default(),
        list(&call["arguments"]).iter().map(argument).collect::<Result<Vec<_>>>()?,
    );
    let value = match (name.to_lowercase().as_str(), &all[..]) {
        (same @ ("abs" | "ceiling" | "exp" | "sign" | "sqrt"), [x]) => format!("{same}(toreal({x}))"),
        ("floor", [x]) => format!("bin(toreal({x}), 1)"),
        ("square", [x]) => format!("pow({x}, 2)"),
        ("power", [x, y]) => format!("pow({x}, {y})"),
        ("round", [x, digits]) => format!("round(toreal({x}), {digits})"),
        (case @ ("lower" | "upper"), [text]) => format!("to{case}({text})"),
        ("len", [text]) => format!("strlen(trim_end(' +', tostring({text})))"),
        ("ltrim", [text]) => format!("trim_start(' +', tostring({text}))"),
        ("rtrim", [text]) => format!("trim_end(' +', tostring({text}))"),
        ("trim", [text]) => format!("trim(' +', tostring({text}))"),
        ("reverse", [text]) => format!("reverse({text})"),
        ("left", [text, count]) => format!("substring({text}, 0, {count})"),
        ("right", [text, count]) => format!("reverse(substring(reverse({text}), 0, {count}))"),
        ("substring", [text, start, count]) => format!("substring({text}, tolong({start}) - 1, {count})"),
        ("replace", [text, old, new]) => format!("replace_string({text}, {old}, {new})"),
        ("concat", [_, ..]) => return Ok(format!("strcat({})", all.join(", "))),
        (part @ ("year" | "month" | "day"), [time]) => format!("datetime_part('{part}', todatetime({time}))"),
        _ => {
            return Err(Error::unsupported(format!(
                "the function `{name}` of {} arguments is not supported",
                all.len()
            )));
        }
    };
    Ok(unless_null(&all[0], &value))
}

fn expansion(properties: &Value) -> String {
    let stage = |column: &Value| {
        let none = if properties["ignoreMissingOrEmpty"] == true { "dynamic([])" } else { "dynamic([null])" };
        let (array, keys) = (field(column), String::from_iter(path(column).map(|it| format!("['{it}']"))));
        format!(
            " | mv-expand x = iff(array_length({array}) > 0, {array}, {none}) | project e = bag_set_key(e, {}, x), t",
            json!(format!("${keys}"))
        )
    };
    list(&properties["column"]).iter().map(stage).collect()
}
