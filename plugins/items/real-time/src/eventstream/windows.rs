//! Aggregates over windows of arrival time. A window has its end and not its start, and gives its rows at its end.

use super::definition::Node;
use super::operators::{Query, Span, field, last_name, list, time};
use kql_values::time::{DAY, HOUR, MINUTE, SECOND};
use plugin_sdk::{Error, Result};
use serde_json::{Value, json};

/// Stream Analytics' limits.
const MAX_WINDOW: i64 = 7 * DAY;
const MAX_OVERLAP: i64 = 10_000;

enum Window {
    Hopping {
        size: i64,
        hop: i64,
        offset: i64,
    },
    /// It ends where an event enters it, and perhaps where one leaves.
    Sliding {
        size: i64,
        ends_on_leaving: bool,
    },
}

fn ticks(duration: &Value) -> Result<i64> {
    let unit = match duration["unit"].as_str().unwrap_or("Second") {
        "Microsecond" => 10,
        "Millisecond" => SECOND / 1_000,
        "Second" => SECOND,
        "Minute" => MINUTE,
        "Hour" => HOUR,
        "Day" => DAY,
        "Week" => 7 * DAY,
        other => return Err(Error::unsupported(format!("a window in the unit `{other}` is not supported"))),
    };
    let ticks = duration["value"].as_i64().unwrap_or(0).saturating_mul(unit);
    Some(ticks)
        .filter(|it| it.saturating_abs() <= MAX_WINDOW)
        .ok_or_else(|| Error::invalid("a window may be at most 7 days"))
}

pub fn group_by(query: &mut Query, node: &Node, span: Span) -> Result<String> {
    let (kind, given) = (&node.properties["window"]["type"], &node.properties["window"]["properties"]);
    let (size, offset) = (ticks(&given["duration"])?, ticks(&given["offset"])?);
    let window = match kind.as_str() {
        Some("Tumbling") => Window::Hopping { size, hop: size, offset },
        Some("Hopping") => Window::Hopping { size, hop: ticks(&given["hopSize"])?, offset },
        Some("Sliding") => Window::Sliding { size, ends_on_leaving: true },
        Some("Snapshot") => Window::Sliding { size: 1, ends_on_leaving: false },
        _ => return Err(Error::unsupported(format!("`{}`: the window {kind} is not supported", node.name))),
    };
    windowed(query, node, span, &window, list(&node.properties["groupBy"]), list(&node.properties["aggregations"]))
}

/// Each of its aggregates has its own window and keys, and so its own rows.
pub fn aggregate(query: &mut Query, node: &Node, span: Span) -> Result<String> {
    let each = list(&node.properties["aggregations"]).iter().map(|it| {
        let window = Window::Sliding { size: ticks(&it["duration"])?, ends_on_leaving: false };
        Ok(format!("({})", windowed(query, node, span, &window, list(&it["partitionBy"]), std::slice::from_ref(it))?))
    });
    Ok(format!("union {}", each.collect::<Result<Vec<_>>>()?.join(", ")))
}

fn windowed(
    query: &mut Query,
    node: &Node,
    (from, to): Span,
    window: &Window,
    keys: &[Value],
    aggregates: &[Value],
) -> Result<String> {
    let (Window::Hopping { size, .. } | Window::Sliding { size, .. }) = *window;
    let hop = if let Window::Hopping { hop, .. } = *window { hop } else { size };
    if size <= 0 || hop <= 0 || size / hop > MAX_OVERLAP {
        return Err(Error::invalid(format!(
            "`{}` needs a duration, and a hop of at least 1/{MAX_OVERLAP} of it",
            node.name
        )));
    }
    let key = format!("tostring(pack_array(0{}))", String::from_iter(keys.iter().map(|it| format!(", {}", field(it)))));
    let events = format!("{} | extend key = {key}", query.input(node, (from - size, to))?);
    let is_due = format!("where end > {} and end <= {}", time(from), time(to));
    let members = match *window {
        Window::Hopping { offset, .. } => format!(
            "{events} | mv-expand later = range(1, {}) to typeof(long)
             | extend end = bin_at(t - 1tick, {hop} * 1tick, {}) + later * {hop} * 1tick | {is_due}",
            size / hop + 1,
            time(offset)
        ),
        Window::Sliding { ends_on_leaving, .. } => format!(
            "{events} | mv-expand later = dynamic([0{}]) to typeof(long) | distinct key, end = t + later * 1tick | {is_due}
             | join kind=inner ({events}) on key",
            if ends_on_leaving { format!(", {size}") } else { String::new() }
        ),
    };
    if !matches!(window, Window::Sliding { ends_on_leaving: false, .. }) {
        (query.reach, query.step) = (query.reach + size, Some(query.step.map_or(hop, |it| it.min(hop))));
    }
    let computed = aggregates
        .iter()
        .enumerate()
        .map(|(index, it)| Ok(format!("a{index} = {}", function(it)?)))
        .collect::<Result<Vec<_>>>()?;
    let entries = (1..).zip(keys).map(|(index, it)| format!("{}, todynamic(key)[{index}], ", last_name(it)));
    let entries = entries
        .chain(aggregates.iter().enumerate().map(|(index, it)| format!("{}, a{index}, ", json!(it["alias"].as_str()))));
    Ok(format!(
        "{members} | where t <= end and t > end - {size} * 1tick | summarize {} by key, end | project e = bag_pack({}'Window_End_Time', end), t = end",
        computed.join(", "),
        String::from_iter(entries)
    ))
}

fn function(given: &Value) -> Result<String> {
    let column = field(&given["column"]);
    Ok(match given["aggregationFunction"].as_str().or(given["aggregateFunction"].as_str()).unwrap_or_default() {
        "Count" if last_name(&given["column"]).as_str().is_some_and(|it| ["", "*"].contains(&it)) => "count()".into(),
        "Count" => format!("countif(isnotnull({column}))"),
        "PercentileDiscrete" => {
            let share = list(&given["arguments"]).first().map(|it| it.get("value").unwrap_or(it));
            format!(
                "percentile(toreal({column}), 100 * toreal({}))",
                json!(share.map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into)))
            )
        }
        other => {
            let names = [
                ("Average", "avg"),
                ("Maximum", "max"),
                ("Minimum", "min"),
                ("Sum", "sum"),
                ("StandardDeviation", "stdev"),
                ("StandardDeviationPopulation", "stdevp"),
                ("Variance", "variance"),
                ("VariancePopulation", "variancep"),
            ];
            let found = names
                .iter()
                .find(|it| it.0 == other)
                .ok_or_else(|| Error::unsupported(format!("the aggregate `{other}` is not supported")))?;
            format!("iff(count(toreal({column})) > 0, {}(toreal({column})), real(null))", found.1)
        }
    })
}
