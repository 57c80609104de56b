//! Calls, with the special syntax that some functions have, and ODBC's escapes.

use super::Parser;
use super::expression::text;
use crate::Result;
use crate::ast::{BinaryOperator, Call, Expr, Literal, ObjectName, TypeName};
use crate::lexer::Kind;

/// ODBC's functions that are T-SQL's under another name.
const ODBC_NAMES: [(&str, &str); 13] = [
    ("UCASE", "UPPER"),
    ("LCASE", "LOWER"),
    ("LENGTH", "LEN"),
    ("LOCATE", "CHARINDEX"),
    ("REPEAT", "REPLICATE"),
    ("INSERT", "STUFF"),
    ("IFNULL", "ISNULL"),
    ("NOW", "GETDATE"),
    ("ATAN2", "ATN2"),
    ("OCTET_LENGTH", "DATALENGTH"),
    ("DATABASE", "DB_NAME"),
    ("USER", "USER_NAME"),
    ("DAYOFMONTH", "DAY"),
];

/// Those that take a part of a date: each with T-SQL's function and the part.
const ODBC_PARTS: [(&str, &str, &str); 8] = [
    ("DAYNAME", "DATENAME", "weekday"),
    ("MONTHNAME", "DATENAME", "month"),
    ("DAYOFYEAR", "DATEPART", "dayofyear"),
    ("QUARTER", "DATEPART", "quarter"),
    ("WEEK", "DATEPART", "week"),
    ("HOUR", "DATEPART", "hour"),
    ("MINUTE", "DATEPART", "minute"),
    ("SECOND", "DATEPART", "second"),
];

/// Those that T-SQL has no plain equal of.
const ODBC_UNSUPPORTED: [&str; 9] = [
    "BIT_LENGTH",
    "CONVERT",
    "CURDATE",
    "CURRENT_DATE",
    "CURRENT_TIME",
    "CURTIME",
    "DAYOFWEEK",
    "TIMESTAMPADD",
    "TIMESTAMPDIFF",
];

pub(super) fn plain_call(name: &str, arguments: Vec<Expr>, line: u32) -> Box<Call> {
    Box::new(Call { name: ObjectName::bare(name), arguments, line, ..Call::default() })
}

impl Parser<'_> {
    pub(super) fn bare_call(&mut self) -> Expr {
        let word = self.advance();
        Expr::Call(plain_call(word.text, Vec::new(), word.line))
    }

    /// A word and a bracket are next.
    pub(super) fn built_in(&mut self) -> Result<Expr> {
        let word = self.advance();
        let is_try = word.key.starts_with("TRY_");
        match word.key {
            "CAST" | "TRY_CAST" => self.bracketed(|parser| {
                let (value, to) = parser.value_as_type()?;
                Ok(Expr::Cast { value, to, style: None, is_try })
            }),
            "PARSE" | "TRY_PARSE" => self.bracketed(|parser| {
                let (value, to) = parser.value_as_type()?;
                Ok(Expr::Parse { value, to, culture: parser.after("USING", Self::expression)?.map(Box::new), is_try })
            }),
            "CONVERT" | "TRY_CONVERT" => self.bracketed(|parser| parser.convert(is_try)),
            "IIF" => self.within_case(|parser| parser.bracketed(Self::iif)),
            "IDENTITY" => self.bracketed(Self::identity_function),
            "TRIM" => self.bracketed(|parser| parser.trim(word.line)),
            _ => self.call(ObjectName::bare(word.text), word.line).map(Expr::Call),
        }
    }

    fn value_as_type(&mut self) -> Result<(Box<Expr>, TypeName)> {
        let value = Box::new(self.expression()?);
        if self.is(")") {
            return Err(self.error(1035, "Incorrect syntax near 'cast', expected 'AS'."));
        }
        self.expect("AS")?;
        Ok((value, self.data_type()?))
    }

    fn next_argument(&mut self) -> Result<Expr> {
        self.expect(",")?;
        self.expression()
    }

    fn convert(&mut self, is_try: bool) -> Result<Expr> {
        let to = self.data_type()?;
        let value = Box::new(self.next_argument()?);
        Ok(Expr::Cast { value, to, style: self.after(",", Self::expression)?.map(Box::new), is_try })
    }

    fn iif(&mut self) -> Result<Expr> {
        let branches = vec![(self.condition()?, self.next_argument()?)];
        Ok(Expr::SearchedCase { branches, otherwise: Some(Box::new(self.next_argument()?)) })
    }

    fn identity_function(&mut self) -> Result<Expr> {
        let data_type = self.data_type()?;
        let (seed, step) = self.after(",", Self::seed_and_step)?.unwrap_or((1, 1));
        Ok(Expr::Identity { data_type, seed, step })
    }

    pub(super) fn seed_and_step<T: TryFrom<i128>>(&mut self) -> Result<(T, T)> {
        let seed = self.signed()?;
        self.expect(",")?;
        Ok((seed, self.signed()?))
    }

    fn trim(&mut self, line: u32) -> Result<Expr> {
        let next = self.ahead(1);
        let is_column = next.kind == Kind::Symbol && next.key != "(";
        let side = if is_column { None } else { self.eat_any(&["LEADING", "TRAILING", "BOTH"]) };
        let mut arguments = Vec::new();
        if side.is_none() || !self.is("FROM") {
            arguments.push(self.expression()?);
        }
        if side.is_some() || self.is("FROM") {
            self.expect("FROM")?;
            arguments.insert(0, self.expression()?);
        } else if self.is(",") {
            return Err(self.error(174, "The Trim function requires 1 argument(s)."));
        }
        let name = match side {
            Some("LEADING") => "LTRIM",
            Some("TRAILING") => "RTRIM",
            _ => "TRIM",
        };
        Ok(Expr::Call(plain_call(name, arguments, line)))
    }

    /// Its bracket is next.
    pub(super) fn call(&mut self, name: ObjectName, line: u32) -> Result<Box<Call>> {
        let is_method = matches!(name.name.as_str(), "value" | "query" | "exist" | "nodes" | "modify");
        if is_method && name.schema.as_ref().is_some_and(|it| it != "dbo") && self.ahead(1).kind == Kind::Text {
            return Err(self.unsupported(format_args!("The xml method '{}'", name.name)));
        }
        let function = if name.is_bare() { self.previous().key } else { "" };
        let mut call = Box::new(Call { name, line, ..Call::default() });
        self.bracketed(|parser| parser.arguments(function, &mut call))?;
        if let Some(phrase) = self.eat_any(&["IGNORE NULLS", "RESPECT NULLS"]) {
            call.skips_nulls = Some(phrase == "IGNORE NULLS");
        }
        if self.eat("WITHIN GROUP") {
            call.order = self.bracketed(|parser| {
                parser.expect("ORDER BY")?;
                parser.list(Self::order_key)
            })?;
        }
        call.over = self.after("OVER", Self::over)?;
        Ok(call)
    }

    fn arguments(&mut self, function: &str, call: &mut Call) -> Result<()> {
        if self.is(")") {
            return Ok(());
        }
        call.is_distinct = self.eat_any(&["DISTINCT", "ALL"]) == Some("DISTINCT");
        call.has_star = !call.is_distinct && self.eat("*");
        if call.has_star {
            return Ok(());
        }
        while !self.is("NULL ON NULL") && !self.is("ABSENT ON NULL") {
            self.argument(function, &mut call.arguments)?;
            if !self.eat(",") {
                break;
            }
        }
        if !function.starts_with("JSON_") {
            return Ok(());
        }
        if function == "JSON_ARRAYAGG" {
            call.order = self.order_by()?;
        }
        call.skips_nulls = self.eat_any(&["NULL ON NULL", "ABSENT ON NULL"]).map(|it| it == "ABSENT ON NULL");
        match self.eat_any(&["RETURNING", "WITH ARRAY WRAPPER"]) {
            Some(clause) => Err(self.unsupported(format_args!("{function} with {clause}"))),
            None => Ok(()),
        }
    }

    fn argument(&mut self, function: &str, arguments: &mut Vec<Expr>) -> Result<()> {
        let argument = match (function, arguments.len()) {
            ("DATEADD" | "DATEDIFF" | "DATEDIFF_BIG" | "DATENAME" | "DATEPART" | "DATETRUNC" | "DATE_BUCKET", 0)
            | ("ISJSON", 1) => match self.expression()? {
                Expr::Column { table: None, name, .. } => text(name),
                _ => {
                    let (position, function) = (arguments.len() + 1, function.to_ascii_lowercase());
                    return Err(
                        self.error(1023, format_args!("Invalid parameter {position} specified for {function}."))
                    );
                }
            },
            ("JSON_OBJECT" | "JSON_OBJECTAGG", _) => {
                arguments.push(self.expression()?);
                self.expect(":")?;
                self.expression()?
            }
            _ => self.expression_or_default()?,
        };
        arguments.push(argument);
        Ok(())
    }

    /// `{d '...'}`, `{fn f(...)}` and the like.
    pub(super) fn escape(&mut self) -> Result<Expr> {
        self.expect("{")?;
        let line = self.line();
        let cast = |value, to: &str| {
            let to = TypeName { schema: None, name: to.to_owned(), sizes: Vec::new() };
            Expr::Cast { value: Box::new(value), to, style: None, is_try: false }
        };
        let value = match self.expect_any(&["FN", "D", "TS", "T", "GUID"])? {
            "FN" => self.odbc_function()?,
            "GUID" => cast(text(self.take(Kind::Text)?), "uniqueidentifier"),
            "T" => {
                let today = cast(cast(Expr::Call(plain_call("GETDATE", Vec::new(), line)), "date"), "datetime");
                let time = cast(text(self.take(Kind::Text)?), "datetime");
                Expr::Binary(BinaryOperator::Add, Box::new(today), Box::new(time))
            }
            // Without its hyphens, a date reads the same under any DATEFORMAT.
            _ => {
                let written = self.take(Kind::Text)?;
                let is_padded = written.split(' ').next().is_some_and(|date| date.len() == 10);
                cast(text(if is_padded { written.replacen('-', "", 2) } else { written }), "datetime")
            }
        };
        self.expect("}")?;
        Ok(value)
    }

    fn odbc_function(&mut self) -> Result<Expr> {
        let line = self.line();
        let name = self.keyword()?;
        if ODBC_UNSUPPORTED.contains(&name.as_str()) {
            return Err(self.unsupported(format_args!("The ODBC function {name}")));
        }
        let mut arguments = if self.eat("( )") { Vec::new() } else { self.bracketed_list(Self::expression)? };
        let operator = match name.as_str() {
            "CONCAT" => Some(BinaryOperator::Add),
            "MOD" => Some(BinaryOperator::Modulo),
            _ => None,
        };
        if let Some(operator) = operator {
            let wrong_count = |_| self.error(174, format_args!("The {name} function requires 2 argument(s)."));
            let [left, right] = <[Expr; 2]>::try_from(arguments).map_err(wrong_count)?;
            return Ok(Expr::Binary(operator, Box::new(left), Box::new(right)));
        }
        let mut function = ODBC_NAMES.iter().find(|it| it.0 == name).map_or(name.as_str(), |it| it.1);
        if let Some((_, taker, part)) = ODBC_PARTS.iter().find(|it| it.0 == name) {
            arguments.insert(0, text(*part));
            function = taker;
        } else if name == "TRUNCATE" {
            arguments.push(Expr::Literal(Literal::Number("1".to_owned())));
            function = "ROUND";
        }
        Ok(Expr::Call(plain_call(function, arguments, line)))
    }
}
