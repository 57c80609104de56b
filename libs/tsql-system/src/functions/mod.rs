//! The metadata functions.
//!
//! Each is declared as in a [heading](crate::listing): its parameters' types, where `?` marks one that may be left out,
//! and its result. There is no `sql_variant`, so a property has its own type if its name is a constant, and else is text.

mod names;
mod properties;
mod security;
mod server;
mod tables;

pub use tables::table_function;

use crate::Inspector;
use crate::catalog::{Catalog, Memory};
use crate::listing::{Cell, declared_type, fitted};
use std::rc::Rc;
use tsql_values::{Conversion, Function, Operand, Result, SqlError, SqlType, Value};

/// A null is no error: it stops the function, which then gives null.
enum Stop {
    Null,
    Error(SqlError),
}

impl From<SqlError> for Stop {
    fn from(error: SqlError) -> Self {
        Self::Error(error)
    }
}

type Answer<T = Value> = std::result::Result<T, Stop>;

fn known<T>(value: Option<T>) -> Answer<T> {
    value.ok_or(Stop::Null)
}

fn answer(value: impl Cell) -> Answer {
    Ok(value.value())
}

/// In the types of the parameters.
struct Arguments(Vec<Value>);

impl Arguments {
    fn has(&self, place: usize) -> bool {
        place < self.0.len()
    }

    fn text(&self, place: usize) -> Answer<&str> {
        if let Some(Value::Text(text)) = self.0.get(place) { Ok(text.trim_end_matches(' ')) } else { Err(Stop::Null) }
    }

    fn capitals(&self, place: usize) -> Answer<String> {
        Ok(self.text(place)?.to_ascii_uppercase())
    }

    fn number(&self, place: usize) -> Answer<i32> {
        if let Some(Value::Integer(number)) = self.0.get(place) { Ok(*number as i32) } else { Err(Stop::Null) }
    }
}

struct Signature {
    /// With spaces between those that mean the same.
    names: &'static str,
    parameters: &'static str,
    result: Outcome,
    run: fn(&Catalog, &Arguments) -> Answer,
}

enum Outcome {
    Fixed(&'static str),
    /// The type of the property, in capitals, that the last argument names.
    Property(fn(&str) -> &'static str),
}

impl Signature {
    const fn new(
        names: &'static str,
        parameters: &'static str,
        result: &'static str,
        run: fn(&Catalog, &Arguments) -> Answer,
    ) -> Self {
        Self { names, parameters, result: Outcome::Fixed(result), run }
    }
}

/// Checks the operands against the parameters, and gives what converts their values.
fn converter(
    inspector: &dyn Inspector,
    name: &str,
    parameters: &str,
    operands: &[Operand],
) -> Result<impl Fn(&[Value]) -> Result<Arguments> + use<>> {
    let settings = inspector.settings();
    let parameters: Vec<_> = parameters.split_whitespace().collect();
    let (least, most) = (parameters.iter().filter(|it| !it.ends_with('?')).count(), parameters.len());
    let name = name.to_ascii_lowercase();
    if operands.len() != least && least == most {
        return Err(
            SqlError::new(174, format_args!("The {name} function requires {least} argument(s).")).with_severity(15)
        );
    } else if !(least..=most).contains(&operands.len()) {
        return Err(SqlError::new(189, format_args!("The {name} function requires {least} to {most} arguments."))
            .with_severity(15));
    }
    let conversion = |(operand, parameter): (&Operand, &str)| {
        let to = match parameter.trim_end_matches('?') {
            "text" => SqlType::nvarchar(None, settings.collation),
            other => declared_type(other, settings.collation)?,
        };
        tsql_values::convert(std::slice::from_ref(operand), to, Conversion::Implicit, &settings)
    };
    let conversions = operands.iter().zip(parameters).map(conversion).collect::<Result<Vec<_>>>()?;
    Ok(move |values: &[Value]| {
        conversions
            .iter()
            .zip(values.chunks(1))
            .map(|(it, value)| (it.run)(value))
            .collect::<Result<_>>()
            .map(Arguments)
    })
}

/// By its name in capitals: `OBJECT_ID`, `DB_NAME`, `SERVERPROPERTY`, `SUSER_SNAME` and the like.
pub fn function(inspector: &Rc<dyn Inspector>, name: &str, operands: &[Operand]) -> Result<Option<Function>> {
    let mut all =
        [names::FUNCTIONS, properties::FUNCTIONS, security::FUNCTIONS, server::FUNCTIONS].into_iter().flatten();
    let Some(signature) = all.find(|it| it.names.split(' ').any(|own| own == name)) else { return Ok(None) };
    let convert = converter(&**inspector, name, signature.parameters, operands)?;
    let result = match (&signature.result, operands.last().and_then(|operand| operand.constant.as_ref())) {
        (Outcome::Fixed(result), _) => result,
        (Outcome::Property(type_of), Some(Value::Text(property))) => type_of(&property.trim_end().to_ascii_uppercase()),
        (Outcome::Property(_), _) => "sysname",
    };
    let result = declared_type(result, inspector.settings().collation)?;
    let (inspector, memory) = (inspector.clone(), Memory::default());
    Ok(Some(Function::new(result, move |values| {
        match (signature.run)(&Catalog::current(&*inspector, &memory)?, &convert(values)?) {
            Ok(value) => Ok(fitted(value, result)),
            Err(Stop::Null) => Ok(Value::Null),
            Err(Stop::Error(error)) => Err(error),
        }
    })))
}
