//! The `@@` variables, and the functions that read the session.

use crate::scope::{Kind, Scope, fold};
use tsql_catalog::Edition;
use tsql_query::Environment;
use tsql_values::{Function, Operand, Result, SqlError, SqlType, Value};

const IDENTITY: SqlType = SqlType::Decimal { precision: 38, scale: 0, is_numeric: true };

fn identity(value: Option<i64>) -> (SqlType, Value) {
    (IDENTITY, value.map_or(Value::Null, |it| Value::Wide(it.into())))
}

impl Scope {
    pub fn global(&self, name: &str) -> Result<Option<(SqlType, Value)>> {
        let (state, registers) = (&self.state, &self.state.registers);
        let options = state.options.borrow();
        let int = |value: i64| (SqlType::Int, Value::Integer(value));
        let Some(name) = name.strip_prefix("@@") else { return Ok(None) };
        Ok(Some(match name.to_uppercase().as_str() {
            "ROWCOUNT" => int(registers.row_count.get().min(i32::MAX as u64) as i64),
            "ERROR" => int(registers.error.get().into()),
            "TRANCOUNT" => int(state.transaction.count.get().into()),
            "IDENTITY" => identity(registers.identity.get()),
            "NESTLEVEL" => int(self.level.into()),
            "PROCID" => int(self.module.as_ref().map_or(0, |it| it.object.id.into())),
            "FETCH_STATUS" => int(registers.fetch_status.get().into()),
            "CURSOR_ROWS" => int(registers.cursor_rows.get().into()),
            "SPID" => (SqlType::SmallInt, Value::Integer(state.id.into())),
            "OPTIONS" => int(options.bits().into()),
            "LOCK_TIMEOUT" => int(options.lock_timeout.map_or(-1, |it| it as i64)),
            "DATEFIRST" => (SqlType::TinyInt, Value::Integer(options.settings.date_first.into())),
            "LANGUAGE" => self.text(128, Some(options.settings.language)),
            "LANGID" => {
                let language = tsql_values::LANGUAGES.iter().find(|it| it.name == options.settings.language);
                (SqlType::SmallInt, language.map(|it| i64::from(it.id)).into())
            }
            "TEXTSIZE" => int(i32::MAX.into()),
            "MAX_PRECISION" => (SqlType::TinyInt, 38.into()),
            "MAX_CONNECTIONS" => int(32_767),
            "TIMETICKS" => int(31_250),
            "MICROSOFTVERSION" => int((12 << 24) + 2_000),
            "VERSION" if self.edition() == Edition::SqlDatabase => {
                self.text(300, Some("Microsoft SQL Azure (RTM) - 12.0.2000.8 \n\tEmulated by Muslin\n"))
            }
            "VERSION" => {
                self.text(300, Some("Microsoft Azure SQL Data Warehouse (RTM) - 12.0.2000.8 \n\tEmulated by Muslin\n"))
            }
            "SERVERNAME" => self.text(128, Some("localhost")),
            "SERVICENAME" => self.text(128, Some("MSSQLSERVER")),
            "REMSERVER" => self.text(128, None),
            it @ ("CONNECTIONS" | "CPU_BUSY" | "DBTS" | "IDLE" | "IO_BUSY" | "PACK_RECEIVED" | "PACK_SENT"
            | "PACKET_ERRORS" | "TOTAL_ERRORS" | "TOTAL_READ" | "TOTAL_WRITE") => {
                return Err(SqlError::unsupported(format_args!("@@{it}")));
            }
            _ => return Ok(None),
        }))
    }

    fn text(&self, length: u16, text: Option<&str>) -> (SqlType, Value) {
        (SqlType::nvarchar(Some(length), self.item().collation), text.into())
    }

    /// None of them can change within a statement, so each is a constant.
    pub fn session_function(&self, name: &str, operands: &[Operand]) -> Result<Option<Function>> {
        let (data_type, value) = match self.reading(name) {
            Some(_) if !operands.is_empty() => return Err(wrong_count(name, 0)),
            Some(reading) => reading,
            None => match self.reading_by_name(name, operands)? {
                Some(reading) => reading,
                None => return Ok(None),
            },
        };
        Ok(Some(Function::new(data_type, move |_| Ok(value.clone()))))
    }

    fn reading(&self, name: &str) -> Option<(SqlType, Value)> {
        let (state, registers) = (&self.state, &self.state.registers);
        let caught = registers.caught.borrow();
        let error = caught.last().map(|it| &*it.message);
        let int = |value: Option<i64>| (SqlType::Int, Value::from(value));
        Some(match name {
            "ERROR_NUMBER" => int(error.map(|it| it.number.into())),
            "ERROR_SEVERITY" => int(error.map(|it| it.severity.into())),
            "ERROR_STATE" => int(error.map(|it| it.state.into())),
            "ERROR_LINE" => int(error.map(|it| it.line.into())),
            "ERROR_MESSAGE" => self.text(4_000, error.map(|it| it.text.as_str())),
            "ERROR_PROCEDURE" => self.text(128, error.and_then(|it| it.procedure.as_deref())),
            "SCOPE_IDENTITY" => identity(self.identity.get()),
            "ROWCOUNT_BIG" => (SqlType::BigInt, Value::Integer(registers.row_count.get() as i64)),
            "XACT_STATE" if state.transaction.is_doomed.get() => (SqlType::SmallInt, (-1).into()),
            "XACT_STATE" => (SqlType::SmallInt, i32::from(state.transaction.count.get() > 0).into()),
            "APP_NAME" => self.text(128, Some(&state.client.application)),
            "HOST_NAME" => self.text(128, Some(&state.client.host_name)),
            "SESSION_ID" => self.text(32, Some(&format!("SID{}", state.id))),
            "GETANSINULL" => (SqlType::SmallInt, 1.into()),
            "CONTEXT_INFO" => {
                (SqlType::Binary { length: Some(128), is_fixed: false }, registers.context_info.borrow().clone().into())
            }
            "COLUMNS_UPDATED" => {
                let mask = if let Kind::Trigger(columns) = &self.kind { Some(mask_of(columns)) } else { None };
                (SqlType::Binary { length: Some(4_000), is_fixed: false }, mask.into())
            }
            _ => return None,
        })
    }

    fn reading_by_name(&self, name: &str, operands: &[Operand]) -> Result<Option<(SqlType, Value)>> {
        let registers = &self.state.registers;
        let constant = |position: usize, count: usize| {
            let operand = operands.get(position).filter(|_| operands.len() == count);
            let unknown = || SqlError::unsupported(format_args!("{name} of anything but a literal or a variable"));
            operand.ok_or_else(|| wrong_count(name, count))?.constant.as_ref().ok_or_else(unknown)
        };
        let word = |position, count| {
            Ok::<_, SqlError>(if let Value::Text(text) = constant(position, count)? { text.as_str() } else { "" })
        };
        Ok(Some(match name {
            "SESSION_CONTEXT" => match registers.context.borrow().get(&fold(word(0, 1)?)) {
                Some(it) => (it.data_type, it.value.clone()),
                None => self.text(4_000, None),
            },
            "SESSIONPROPERTY" => {
                let bit = match word(0, 1)?.to_uppercase().as_str() {
                    "ANSI_WARNINGS" => Some(8),
                    "ANSI_PADDING" => Some(16),
                    "ANSI_NULLS" => Some(32),
                    "ARITHABORT" => Some(64),
                    "QUOTED_IDENTIFIER" => Some(256),
                    "CONCAT_NULL_YIELDS_NULL" => Some(4_096),
                    "NUMERIC_ROUNDABORT" => Some(8_192),
                    _ => None,
                };
                (SqlType::Int, bit.map(|bit| i32::from(self.state.options.borrow().bits() & bit != 0)).into())
            }
            "CURSOR_STATUS" => (SqlType::SmallInt, self.cursor_status(&fold(word(0, 2)?), word(1, 2)?).into()),
            "TRIGGER_NESTLEVEL" => {
                let (triggers, wanted) = (registers.triggers.borrow().clone(), operands.first().cloned());
                let count = match wanted.map(|_| constant(0, operands.len())).transpose()? {
                    None | Some(Value::Integer(0)) => Some(triggers.len()),
                    Some(Value::Integer(id)) => Some(triggers.iter().filter(|it| i64::from(**it) == *id).count()),
                    Some(_) => None,
                };
                (SqlType::Int, count.map(|it| it as i64).into())
            }
            "UPDATE" => (SqlType::Bit, self.is_updated(word(0, 1)?)?.into()),
            _ => return Ok(None),
        }))
    }
}

fn wrong_count(function: &str, count: usize) -> SqlError {
    let text = format!("The {} function requires {count} argument(s).", function.to_lowercase());
    SqlError::new(174, text).with_severity(15)
}

/// The first column is the lowest bit of the first byte.
fn mask_of(columns: &[u32]) -> Vec<u8> {
    let mut mask = vec![0; columns.iter().max().map_or(0, |it| it.div_ceil(8) as usize)];
    columns.iter().for_each(|id| mask[(*id as usize - 1) / 8] |= 1 << ((id - 1) % 8));
    mask
}
