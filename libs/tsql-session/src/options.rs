//! `SET` options. Those that a call sets go back when it ends.

use crate::edition;
use crate::scope::{Kind, Scope};
use crate::state::State;
use crate::transaction::Work;
use relational::store::TableId;
use tsql_query::Environment;
use tsql_syntax::ast::{Expr, ObjectName, SetOption};
use tsql_values::{Result, Settings, SqlError, SqlType, Value};

#[derive(Clone)]
pub struct Options {
    pub settings: Settings,
    pub no_count: bool,
    /// `XACT_ABORT`.
    pub aborts_transaction: bool,
    pub quoted_identifiers: bool,
    pub implicit_transactions: bool,
    pub closes_cursors: bool,
    /// While `ANSI_WARNINGS` is on, as it always is, it changes nothing.
    pub arithmetic_aborts: bool,
    pub format_only: bool,
    pub no_execution: bool,
    pub parse_only: bool,
    pub shows_plan: bool,
    pub isolation: Isolation,
    pub lock_timeout: Option<u64>,
    pub row_limit: Option<u64>,
    /// With the table's name.
    pub identity_insert: Option<(TableId, String)>,
    has_date_format: bool,
    has_date_first: bool,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Isolation {
    ReadCommitted,
    RepeatableRead,
    Serializable,
    Snapshot,
}

impl Options {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            no_count: false,
            aborts_transaction: false,
            quoted_identifiers: true,
            implicit_transactions: false,
            closes_cursors: false,
            arithmetic_aborts: true,
            format_only: false,
            no_execution: false,
            parse_only: false,
            shows_plan: false,
            isolation: Isolation::ReadCommitted,
            lock_timeout: None,
            row_limit: None,
            identity_insert: None,
            has_date_format: false,
            has_date_first: false,
        }
    }

    /// Statements are at most bound.
    pub fn is_dry(&self) -> bool {
        self.format_only || self.no_execution || self.parse_only || self.shows_plan
    }

    /// `@@OPTIONS`.
    pub fn bits(&self) -> i32 {
        let (ansi_warnings, ansi_padding, ansi_null_default) = (8, 16, 1_024);
        let switches = [
            (self.implicit_transactions, 2),
            (self.closes_cursors, 4),
            (self.settings.ansi_nulls, 32),
            (self.arithmetic_aborts, 64),
            (self.quoted_identifiers, 256),
            (self.no_count, 512),
            (self.settings.concat_null_yields_null, 4_096),
            (self.aborts_transaction, 16_384),
        ];
        let chosen: i32 = switches.iter().filter(|(is_on, _)| *is_on).map(|(_, bit)| bit).sum();
        chosen + ansi_warnings + ansi_padding + ansi_null_default
    }

    fn switch(&mut self, name: &str, is_on: bool) -> Result<()> {
        let field = match (name, is_on) {
            ("NOCOUNT", _) => &mut self.no_count,
            ("XACT_ABORT", _) => &mut self.aborts_transaction,
            ("QUOTED_IDENTIFIER", _) => &mut self.quoted_identifiers,
            ("IMPLICIT_TRANSACTIONS", _) => &mut self.implicit_transactions,
            ("CURSOR_CLOSE_ON_COMMIT", _) => &mut self.closes_cursors,
            ("ARITHABORT", _) => &mut self.arithmetic_aborts,
            ("ANSI_NULLS", _) => &mut self.settings.ansi_nulls,
            ("CONCAT_NULL_YIELDS_NULL", _) => &mut self.settings.concat_null_yields_null,
            ("FMTONLY", _) => &mut self.format_only,
            ("NOEXEC", _) => &mut self.no_execution,
            ("PARSEONLY", _) => &mut self.parse_only,
            ("SHOWPLAN_XML", _) => &mut self.shows_plan,
            ("ANSI_DEFAULTS", true) => {
                let names = ["ANSI_NULLS", "QUOTED_IDENTIFIER", "IMPLICIT_TRANSACTIONS", "CURSOR_CLOSE_ON_COMMIT"];
                return names.into_iter().try_for_each(|name| self.switch(name, true));
            }
            // These are as they always are, or change no result.
            ("ANSI_PADDING" | "ANSI_WARNINGS" | "ANSI_NULL_DFLT_ON", true)
            | ("ARITHIGNORE" | "FORCEPLAN" | "NO_BROWSETABLE" | "REMOTE_PROC_TRANSACTIONS", _)
            | ("RESULT_SET_CACHING" | "RECOMMENDATIONS" | "STATISTICS IO" | "STATISTICS TIME", _)
            | ("NUMERIC_ROUNDABORT" | "ANSI_NULL_DFLT_OFF" | "SHOWPLAN_ALL" | "SHOWPLAN_TEXT", false)
            | ("STATISTICS XML" | "STATISTICS PROFILE", false) => return Ok(()),
            (
                "ANSI_DEFAULTS" | "ANSI_PADDING" | "ANSI_WARNINGS" | "ANSI_NULL_DFLT_ON" | "ANSI_NULL_DFLT_OFF"
                | "NUMERIC_ROUNDABORT" | "SHOWPLAN_ALL" | "SHOWPLAN_TEXT" | "STATISTICS XML" | "STATISTICS PROFILE",
                _,
            ) => return Err(SqlError::unsupported(format_args!("SET {name} {}", if is_on { "ON" } else { "OFF" }))),
            _ => return Err(unknown(name)),
        };
        *field = is_on;
        Ok(())
    }

    /// An order or a first day that has been set outlasts a change of language.
    fn set_language(&mut self, name: &str) -> Result<()> {
        let Settings { date_format, date_first, .. } = self.settings;
        self.settings.set_language(name)?;
        if self.has_date_format {
            self.settings.date_format = date_format;
        }
        if self.has_date_first {
            self.settings.date_first = date_first;
        }
        Ok(())
    }
}

fn unknown(name: &str) -> SqlError {
    SqlError::new(195, format!("'{name}' is not a recognized SET option.")).with_severity(15)
}

impl State {
    pub fn keeping_options<T>(&self, run: impl FnOnce() -> T) -> T {
        let saved = self.options.borrow().clone();
        let outcome = run();
        let _ = self.set_patience(saved.lock_timeout);
        self.options.replace(saved);
        outcome
    }
}

impl Scope {
    pub fn set_option(&self, option: &SetOption) -> Result<()> {
        let options = &self.state.options;
        match option {
            SetOption::Switches(names, is_on) => {
                // A module keeps these two as they were when it was created.
                let is_fixed = |name: &str| self.module.is_some() && matches!(name, "ANSI_NULLS" | "QUOTED_IDENTIFIER");
                names.iter().filter(|it| !is_fixed(it)).try_for_each(|name| options.borrow_mut().switch(name, *is_on))
            }
            SetOption::Value(name, value) => self.set_value(name, value),
            SetOption::IdentityInsert(table, is_on) => {
                self.state.atomically(Work::Read, || self.set_identity_insert(table, *is_on))
            }
            SetOption::Isolation(level) => {
                let isolation = match level.as_str() {
                    "REPEATABLE READ" => Isolation::RepeatableRead,
                    "SERIALIZABLE" => Isolation::Serializable,
                    "SNAPSHOT" => Isolation::Snapshot,
                    _ => Isolation::ReadCommitted,
                };
                edition::check_isolation(self.edition(), isolation, level)?;
                options.borrow_mut().isolation = isolation;
                Ok(())
            }
        }
    }

    fn set_value(&self, name: &str, value: &Expr) -> Result<()> {
        let state = &self.state;
        let text = || Ok::<_, SqlError>(self.text_of(value)?.unwrap_or_default());
        let number = || Ok::<_, SqlError>(self.integer_of(value, SqlType::BigInt)?.unwrap_or_default());
        match name {
            "LANGUAGE" => {
                let language = text()?;
                state.options.borrow_mut().set_language(&language)?;
                let language = state.options.borrow().settings.language;
                if self.kind == Kind::Batch {
                    state.inform(5703, format!("Changed language setting to {language}."))?;
                }
            }
            "DATEFORMAT" => {
                let (order, mut options) = (text()?, state.options.borrow_mut());
                options.settings.set_date_format(&order)?;
                options.has_date_format = true;
            }
            "DATEFIRST" => {
                let (day, mut options) = (number()?, state.options.borrow_mut());
                if !(1..=7).contains(&day) {
                    return Err(SqlError::new(2742, format!("SET DATEFIRST {day} is out of range.")));
                }
                (options.settings.date_first, options.has_date_first) = (day as u8, true);
            }
            "LOCK_TIMEOUT" => {
                let timeout = u64::try_from(number()?).ok();
                state.set_patience(timeout)?;
                state.options.borrow_mut().lock_timeout = timeout;
            }
            "ROWCOUNT" => {
                let text = "Invalid argument for SET ROWCOUNT. Must be a non-null non-negative integer.";
                let limit = u64::try_from(number()?).map_err(|_| SqlError::new(507, text))?;
                if limit > 0 {
                    edition::check_row_limit(self.edition())?;
                }
                state.options.borrow_mut().row_limit = (limit > 0).then_some(limit);
            }
            "CONTEXT_INFO" => {
                let info = self.evaluate_as(value, SqlType::Binary { length: Some(128), is_fixed: true })?;
                let Value::Bytes(info) = info else {
                    return Err(SqlError::new(
                        2743,
                        "SET CONTEXT_INFO option requires varbinary (128) NOT NULL parameter.",
                    ));
                };
                state.registers.context_info.replace(Some(info));
            }
            "TEXTSIZE" if !(1..i64::from(i32::MAX)).contains(&number()?) => {}
            "QUERY_GOVERNOR_COST_LIMIT" if number()? == 0 => {}
            "DEADLOCK_PRIORITY" => {}
            "TEXTSIZE" | "QUERY_GOVERNOR_COST_LIMIT" | "FIPS_FLAGGER" => {
                return Err(SqlError::unsupported(format_args!("SET {name} with a limit")));
            }
            _ => return Err(unknown(name)),
        }
        Ok(())
    }

    fn set_identity_insert(&self, name: &ObjectName, is_on: bool) -> Result<()> {
        let found = self.find(name)?.filter(|it| self.may_alter(it));
        let found = found.ok_or_else(|| crate::define::cannot_find(1088, name))?;
        let Some(table) = found.object.table().filter(|it| it.identity.is_some()) else {
            let text = format!("Table '{name}' does not have the identity property. Cannot perform SET operation.");
            return Err(SqlError::new(8106, text));
        };
        let mut options = self.state.options.borrow_mut();
        match &options.identity_insert {
            Some((id, other)) if is_on && *id != table.id && self.state.catalog.owner_of(*id).is_some() => {
                let text = format!(
                    "IDENTITY_INSERT is already ON for table '{other}'. Cannot perform SET operation for table '{name}'."
                );
                return Err(SqlError::new(8107, text));
            }
            Some((id, _)) if !is_on && *id != table.id => {}
            _ => {
                options.identity_insert =
                    is_on.then(|| (table.id, format!("{}.{}", found.database.name, found.label())))
            }
        }
        Ok(())
    }
}
