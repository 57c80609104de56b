//! `PRINT`, `RAISERROR` and `THROW`.

use crate::failure::Reach;
use crate::flow::Flow;
use crate::scope::Scope;
use relational::session::{Event, Message};
use tsql_syntax::ast::Expr;
use tsql_values::{Result, SqlError, SqlType, Value};

/// The number of a user's own message, and the lowest that `THROW` takes.
const USERS_OWN: i32 = 50_000;
const MAX_MESSAGE: usize = 2_047;

impl Scope {
    pub fn print(&self, value: &Expr, line: u32) -> Result<()> {
        let (data_type, value) = self.evaluate(value)?;
        let limit = if matches!(data_type, SqlType::Text(it) if it.is_unicode) { 4_000 } else { 8_000 };
        let text = match (data_type, value) {
            (SqlType::Binary { .. }, Value::Bytes(bytes)) => format!("0x{}", hex::encode_upper(bytes)),
            (_, value) => match self.convert(data_type, value, self.long_text())? {
                Value::Text(text) => text,
                _ => String::new(),
            },
        };
        self.tell(Message {
            number: 0,
            severity: 0,
            state: 1,
            text: text.chars().take(limit).collect(),
            procedure: None,
            line,
        })
    }

    fn tell(&self, message: Message) -> Result<()> {
        let procedure = self.module.as_ref().map(|it| it.object.name.clone());
        self.state.emit(Event::Info(Message { procedure, ..message }))
    }

    pub fn throw(&self, arguments: Option<&[Expr; 3]>, line: u32) -> Flow {
        let Some([number, text, state]) = arguments else {
            let caught = self.state.registers.caught.borrow().last().cloned();
            return caught.map_or(Ok(()), |error| self.raise(SqlError { fault: None, ..error }, Reach::Batch, "THROW"));
        };
        let number = self.integer_of(number, SqlType::Int)?.unwrap_or_default() as i32;
        if number < USERS_OWN {
            let text = format!(
                "Error number {number} in the THROW statement is outside the valid range. Specify an error number in \
                 the valid range of 50000 to 2147483647."
            );
            return Err(SqlError::new(35_100, text).into());
        }
        let text = self.text_of(text)?.unwrap_or_default().replace("%%", "%");
        let mut error = SqlError::new(number, text.chars().take(MAX_MESSAGE + 1).collect::<String>()).at(line);
        error.message.state = self.integer_of(state, SqlType::TinyInt)?.unwrap_or_default() as u8;
        self.raise(error, Reach::Batch, "RAISERROR")
    }

    pub fn raise_error(&self, arguments: &[Expr], options: &[String], line: u32) -> Flow {
        let [message, severity, state, substitutes @ ..] = arguments else {
            return Err(SqlError::new(102, "Incorrect syntax near ')'.").with_severity(15).into());
        };
        let severity = self.integer_of(severity, SqlType::Int)?.unwrap_or_default().clamp(0, 25) as u8;
        let state = self.integer_of(state, SqlType::Int)?.map_or(0, |it| if it < 0 { 1 } else { it as u8 });
        let has = |option: &str| options.iter().any(|it| it == option);
        if has("LOG") {
            let text = "Only System Administrator can specify WITH LOG option for RAISERROR command.";
            return Err(SqlError::new(2778, text).into());
        }
        if severity > 18 {
            let text = "Error severity levels greater than 18 can only be specified by members of the sysadmin role, \
                        using the WITH LOG option.";
            return Err(SqlError::new(2754, text).into());
        }
        let text = match self.evaluate(message)? {
            (SqlType::Text(_), Value::Text(format)) => self.substitute(&format, substitutes)?,
            (_, Value::Integer(number)) => return Err(no_such_message(number, severity, state).into()),
            _ => String::new(),
        };
        let message = Message { number: USERS_OWN, severity, state, text, procedure: None, line };
        if severity > 10 {
            let error = SqlError { message: Box::new(message), fault: None, is_from_binding: false };
            return self.raise(error, Reach::Message, "RAISERROR");
        }
        self.tell(Message { severity: severity % 10, ..message })?;
        self.succeed(0);
        self.state.registers.error.set(if has("SETERROR") { USERS_OWN } else { 0 });
        Ok(())
    }

    fn substitute(&self, format: &str, substitutes: &[Expr]) -> Result<String> {
        if substitutes.len() > 20 {
            let text = "Too many substitution parameters for RAISERROR. Cannot exceed 20 substitution parameters.";
            return Err(SqlError::new(2747, text));
        }
        let mut values = Vec::new();
        for (position, substitute) in (4..).zip(substitutes) {
            let (data_type, value) = self.evaluate(substitute)?;
            if !data_type.is_integer()
                && !matches!(data_type, SqlType::Null | SqlType::Text(_) | SqlType::Binary { .. })
            {
                let name = data_type.name();
                let text =
                    format!("Cannot specify {name} data type (parameter {position}) as a substitution parameter.");
                return Err(SqlError::new(2748, text));
            }
            values.push((data_type, value));
        }
        let text = tsql_values::format_message(format, &values)?;
        if text.chars().count() <= MAX_MESSAGE {
            return Ok(text);
        }
        Ok(text.chars().take(MAX_MESSAGE - 3).chain("...".chars()).collect())
    }
}

/// Fabric has no `sp_addmessage`.
fn no_such_message(number: i64, severity: u8, state: u8) -> SqlError {
    if number < 13_000 || number == i64::from(USERS_OWN) {
        let text = format!(
            "Error number {number} is invalid. The number must be from 13000 through 2147483647 and it cannot be 50000."
        );
        return SqlError::new(2732, text);
    }
    let text = format!(
        "Error {number}, severity {severity}, state {state} was raised, but no message with that error number was \
         found in sys.messages. If error is larger than 50000, make sure the user-defined message is added using \
         sp_addmessage."
    );
    SqlError::new(18_054, text)
}
