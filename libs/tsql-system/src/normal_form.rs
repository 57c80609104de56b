//! Defaults, checks, filters and computed columns as SQL Server rewrites them: `a > 0` is shown as `([a]>(0))`.
//!
//! What has no known form is shown as it was written, in brackets.

use tsql_syntax::ast::{
    BinaryOperator, Call, Comparison, Condition, Expr, Literal, ObjectName, Size, TypeName, UnaryOperator,
};
use tsql_syntax::quote;

pub fn expression(text: &str) -> String {
    let normal = tsql_syntax::parse_expression(text).ok().and_then(|it| value(&it));
    format!("({})", normal.as_deref().unwrap_or(text))
}

pub fn condition(text: &str) -> String {
    let normal = tsql_syntax::parse_condition(text).ok().and_then(|it| test(&it, Level::Or));
    format!("({})", normal.as_deref().unwrap_or(text))
}

/// How tightly a piece holds together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Or,
    And,
    Sum,
    Product,
    Single,
}

fn bracketed_below(needed: Level, level: Level, text: String) -> String {
    if level < needed { format!("({text})") } else { text }
}

fn join<T>(items: impl IntoIterator<Item = T>, separator: &str, write: impl Fn(T) -> Option<String>) -> Option<String> {
    Some(items.into_iter().map(write).collect::<Option<Vec<_>>>()?.join(separator))
}

fn test(condition: &Condition, needed: Level) -> Option<String> {
    let (level, text) = match condition {
        Condition::Or(operands) => (Level::Or, join(operands, " OR ", |it| test(it, Level::Or))?),
        Condition::And(operands) => (Level::And, join(operands, " AND ", |it| test(it, Level::And))?),
        Condition::Not(operand) => match &**operand {
            Condition::IsNull(operand) => (Level::Single, format!("{} IS NOT NULL", value(operand)?)),
            operand => (Level::Single, format!("NOT {}", test(operand, Level::Single)?)),
        },
        Condition::IsNull(operand) => (Level::Single, format!("{} IS NULL", value(operand)?)),
        Condition::Compare(comparison, left, right) => {
            let symbol = match comparison {
                Comparison::Equal => "=",
                Comparison::NotEqual => "<>",
                Comparison::Less => "<",
                Comparison::LessOrEqual => "<=",
                Comparison::Greater => ">",
                Comparison::GreaterOrEqual => ">=",
                Comparison::Distinct => return None,
            };
            (Level::Single, format!("{}{symbol}{}", operand(left, Level::Product)?, operand(right, Level::Product)?))
        }
        Condition::Between { value: tested, low, high } => {
            (Level::And, format!("{0}>={1} AND {0}<={2}", value(tested)?, value(low)?, value(high)?))
        }
        Condition::In(tested, list) => {
            let tested = value(tested)?;
            let level = if list.len() > 1 { Level::Or } else { Level::Single };
            (level, join(list.iter().rev(), " OR ", |it| Some(format!("{tested}={}", value(it)?)))?)
        }
        Condition::Like { value: tested, pattern, escape: None } => {
            (Level::Single, format!("{} like {}", value(tested)?, value(pattern)?))
        }
        _ => return None,
    };
    Some(bracketed_below(needed, level, text))
}

fn value(expression: &Expr) -> Option<String> {
    operand(expression, Level::Sum)
}

fn operand(expression: &Expr, needed: Level) -> Option<String> {
    let otherwise =
        |it: &Option<Box<Expr>>| it.as_ref().map_or(Some(String::new()), |it| Some(format!("else {}", value(it)?)));
    Some(match expression {
        Expr::Literal(Literal::Null) => "NULL".to_owned(),
        Expr::Literal(Literal::Number(written)) => format!("({})", number(written)?),
        Expr::Literal(Literal::Money(amount)) => {
            let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
            (fraction.len() <= 4).then(|| format!("(${whole:0>1}.{fraction:0<4})"))?
        }
        Expr::Literal(Literal::Text { text, is_unicode }) => {
            format!("{}'{}'", if *is_unicode { "N" } else { "" }, text.replace('\'', "''"))
        }
        Expr::Literal(Literal::Binary(bytes)) => format!("0x{}", join(bytes, "", |byte| Some(format!("{byte:02X}")))?),
        Expr::Variable(name) => name.to_ascii_lowercase(),
        Expr::Column { name, .. } => quote(name),
        Expr::Unary(UnaryOperator::Minus, inner) => match &**inner {
            Expr::Literal(Literal::Number(written)) => format!("(-{})", number(written)?),
            inner => bracketed_below(needed, Level::Sum, format!(" -{}", operand(inner, Level::Single)?)),
        },
        Expr::Binary(operator, left, right) => {
            let (level, symbol) = symbol(*operator)?;
            let left_level = if level == Level::Sum { Level::Product } else { Level::Single };
            let text = format!("{}{symbol}{}", operand(left, left_level)?, operand(right, left_level)?);
            bracketed_below(needed, level, text)
        }
        Expr::SearchedCase { branches, otherwise: last } => {
            let branch = |(when, then): &(_, _)| Some(format!("when {} then {}", test(when, Level::Or)?, value(then)?));
            format!("case {} {} end", join(branches, " ", branch)?, otherwise(last)?)
        }
        Expr::SimpleCase { operand, branches, otherwise: last } => {
            let branch = |(when, then): &(_, _)| Some(format!("when {} then {}", value(when)?, value(then)?));
            format!("case {} {} {} end", value(operand)?, join(branches, " ", branch)?, otherwise(last)?)
        }
        Expr::Cast { value: inner, to, style, is_try: false } => {
            format!("CONVERT({},{})", data_type(to), join([&**inner].into_iter().chain(style.as_deref()), ",", value)?)
        }
        Expr::NextValue(sequence) => format!("NEXT VALUE FOR {}", name(sequence)),
        Expr::Call(it) => call(it)?,
        _ => return None,
    })
}

/// A float has all of its digits, and a whole number that is no `int` ends in a point.
fn number(written: &str) -> Option<String> {
    if written.contains(['e', 'E']) {
        let digits = format!("{:.16e}", written.parse::<f64>().ok()?);
        let (mantissa, exponent) = digits.split_once('e')?;
        return Some(format!("{mantissa}e{:+04}", exponent.parse::<i32>().ok()?));
    }
    let (whole, fraction) = written.split_once('.').unwrap_or((written, ""));
    let point = if written.parse::<i32>().is_ok() { "" } else { "." };
    Some(format!("{:0>1}{point}{fraction}", whole.trim_start_matches('0')))
}

fn symbol(operator: BinaryOperator) -> Option<(Level, char)> {
    Some(match operator {
        BinaryOperator::Add => (Level::Sum, '+'),
        BinaryOperator::Subtract => (Level::Sum, '-'),
        BinaryOperator::BitAnd => (Level::Sum, '&'),
        BinaryOperator::BitOr => (Level::Sum, '|'),
        BinaryOperator::BitXor => (Level::Sum, '^'),
        BinaryOperator::Multiply => (Level::Product, '*'),
        BinaryOperator::Divide => (Level::Product, '/'),
        BinaryOperator::Modulo => (Level::Product, '%'),
        _ => return None,
    })
}

fn call(call: &Call) -> Option<String> {
    let mut arguments = call.arguments.iter().map(value).collect::<Option<Vec<_>>>()?;
    if !call.name.is_bare() {
        return Some(format!("{}({})", name(&call.name), arguments.join(",")));
    }
    let written = call.name.name.to_ascii_lowercase();
    let function = match (written.as_str(), arguments.as_mut_slice()) {
        ("current_timestamp", _) => "getdate",
        ("current_user" | "session_user" | "user", _) => "user_name",
        ("system_user", _) => "suser_sname",
        ("year" | "month" | "day", [date]) => return Some(format!("datepart({written},{date})")),
        (
            "dateadd" | "datediff" | "datediff_big" | "datename" | "datepart" | "datetrunc" | "date_bucket",
            [part, ..],
        ) => {
            *part = part.trim_matches('\'').to_ascii_lowercase();
            &written
        }
        // Their special syntax is not in the tree.
        ("current_date" | "json_object" | "json_array", _) | ("trim" | "isjson", [_, _]) => return None,
        _ if call.has_star => return None,
        _ => &written,
    };
    Some(format!("{function}({})", arguments.join(",")))
}

fn name(name: &ObjectName) -> String {
    name.schema.iter().chain([&name.name]).map(|part| quote(part)).collect::<Vec<_>>().join(".")
}

fn data_type(to: &TypeName) -> String {
    let size = |size: &Size| if let Size::Number(number) = size { number.to_string() } else { "max".to_owned() };
    let (name, sizes) = (quote(&to.name.to_ascii_lowercase()), to.sizes.iter().map(size).collect::<Vec<_>>());
    if sizes.is_empty() { name } else { format!("{name}({})", sizes.join(",")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_take_the_servers_form() {
        for (written, shown) in [
            ("0", "((0))"),
            ("(-1)", "((-1))"),
            (".50 + 5000000000", "((0.50)+(5000000000.))"),
            ("25e-1 * $2.1", "((2.5000000000000000e+000)*($2.1000))"),
            ("N'it''s'", "(N'it''s')"),
            ("CURRENT_TIMESTAMP", "(getdate())"),
            ("a + b * 2 - c", "(([a]+[b]*(2))-[c])"),
            ("CAST(a AS varchar(5))", "(CONVERT([varchar](5),[a]))"),
            ("DATEADD(DAY, 1, d)", "(dateadd(day,(1),[d]))"),
            ("a AT TIME ZONE 'UTC'", "(a AT TIME ZONE 'UTC')"),
        ] {
            assert_eq!(expression(written), shown);
        }
    }

    #[test]
    fn conditions_take_the_servers_form() {
        assert_eq!(condition("a BETWEEN 1 AND 5"), "([a]>=(1) AND [a]<=(5))");
        assert_eq!(condition("a IN (1, 2) AND b IS NOT NULL"), "(([a]=(2) OR [a]=(1)) AND [b] IS NOT NULL)");
    }
}
