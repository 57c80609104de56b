//! The state of one statement while it is bound, and the steps that every kind of expression shares.

use crate::Env;
use crate::lowering::Callback;
use crate::query::CommonTables;
use crate::scope::Level;
use crate::typed::{Node, Typed, operands};
use relational::plan::{ColumnId, Comparison};
use std::fmt::Display;
use std::rc::Rc;
use tsql_catalog::Edition;
use tsql_syntax::SyntaxError;
use tsql_values::{Conversion, Result, Settings, SqlError, SqlType, TextType};

/// A common table or view is bound afresh wherever it is named, so a short text can stand for a huge plan.
const MAX_COLUMNS: ColumnId = 1_000_000;

pub(crate) struct Binder {
    pub names: Names,
    pub callbacks: Vec<Callback>,
    /// `FOR TIMESTAMP AS OF`, in microseconds.
    pub as_of: Option<i64>,
    pub max_recursion: u32,
    /// The option of `COPY INTO` that stands for `SET IDENTITY_INSERT`.
    pub copies_identity: bool,
    pub open_views: usize,
    pub open_queries: usize,
    pub open_common_tables: usize,
    pub common_table_uses: usize,
    /// Fabric cannot bring these together with stored tables: system views, and a plain temporary table that is filled.
    pub uses_local_objects: bool,
    pub reads_user_tables: bool,
    /// Parameters that nothing declares, each with the first type that it has been converted to.
    pub undeclared: Vec<(String, Option<SqlType>)>,
    last_column: ColumnId,
}

/// What names mean in one piece of text: the statement's own, or a view's.
pub(crate) struct Names {
    pub env: Env,
    pub settings: Rc<Settings>,
    /// The queries around the expression, the innermost last.
    pub levels: Vec<Level>,
    pub common_tables: CommonTables,
    /// Those of an inline function.
    pub parameters: Vec<(String, Typed)>,
    /// The variables that the statement sets row by row.
    pub assigned: Vec<String>,
    /// While an aggregate's arguments are bound: the level of each column that they use.
    pub aggregated_levels: Option<Vec<usize>>,
}

impl Names {
    pub fn new(env: &Env) -> Self {
        let (levels, common_tables, parameters, assigned) = Default::default();
        let settings = env.settings();
        Self { env: env.clone(), settings, levels, common_tables, parameters, assigned, aggregated_levels: None }
    }
}

pub(crate) fn fail<T>(number: i32, text: impl Display) -> Result<T> {
    Err(SqlError::new(number, text))
}

pub(crate) fn too_large<T>() -> Result<T> {
    fail(8623, "The query processor ran out of internal resources and could not produce a query plan.")
}

/// For what SQL Server finds while it parses, which has severity 15.
pub(crate) fn malformed<T>(number: i32, text: impl Display) -> Result<T> {
    Err(SqlError::new(number, text).with_severity(15))
}

/// For the text that the catalog keeps, whose lines are not the statement's.
pub(crate) fn stored<T>(parsed: std::result::Result<T, SyntaxError>) -> Result<T> {
    parsed.or_else(|error| malformed(error.number, error.message))
}

impl Binder {
    /// Binds a whole statement. An error is marked as one of binding, unless the engine is its cause.
    pub fn bind<T>(env: &Env, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Self, T)> {
        let mut binder = Self {
            names: Names::new(env),
            callbacks: Vec::new(),
            as_of: None,
            max_recursion: 100,
            copies_identity: false,
            open_views: 0,
            open_queries: 0,
            open_common_tables: 0,
            common_table_uses: 0,
            uses_local_objects: false,
            reads_user_tables: false,
            undeclared: Vec::new(),
            last_column: 0,
        };
        let bound = work(&mut binder).and_then(|bound| binder.check_mixing().map(|()| bound));
        bound.map(|bound| (binder, bound)).map_err(|error| SqlError { is_from_binding: error.fault.is_none(), ..error })
    }

    fn check_mixing(&self) -> Result<()> {
        if self.uses_local_objects && self.reads_user_tables && !self.is_sql_database() {
            return fail(15816, "The query references an object that is not supported in distributed processing mode.");
        }
        Ok(())
    }

    pub fn is_sql_database(&self) -> bool {
        self.names.env.edition() == Edition::SqlDatabase
    }

    /// Refuses in a warehouse or an endpoint what only a SQL database has.
    pub fn require_sql_database(&self, what: &str) -> Result<()> {
        if self.is_sql_database() { Ok(()) } else { Err(SqlError::refused(what)) }
    }

    pub fn require_warehouse(&self, what: &str) -> Result<()> {
        if self.is_sql_database() { Err(SqlError::refused(what)) } else { Ok(()) }
    }

    pub fn is_same_name(&self, a: &str, b: &str) -> bool {
        self.names.settings.collation.is_same(a, b)
    }

    pub fn new_id(&mut self) -> ColumnId {
        self.last_column += 1;
        self.last_column
    }

    pub fn check_size(&self) -> Result<()> {
        if self.last_column > MAX_COLUMNS {
            return too_large();
        }
        Ok(())
    }

    /// Does `work` with other names, as for the text of a view.
    pub fn elsewhere<T>(&mut self, names: Names, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let own = std::mem::replace(&mut self.names, names);
        let result = work(self);
        self.names = own;
        // Its lines are those of another text.
        result.map_err(|mut error| {
            error.message.line = 0;
            error
        })
    }

    pub fn nvarchar(&self, length: Option<u16>) -> SqlType {
        SqlType::nvarchar(length, self.names.settings.collation)
    }

    pub fn text(&self, text: &str) -> Typed {
        let (data_type, value) = tsql_values::literal::text(text, true, self.names.settings.collation);
        Typed::constant(data_type, value)
    }

    pub fn convert(&mut self, value: Typed, to: SqlType, how: Conversion) -> Result<Typed> {
        if let Node::Variable(name, _) = &*value.node
            && let Some((_, inferred)) = self.undeclared.iter_mut().find(|(it, _)| it.eq_ignore_ascii_case(name))
            && to != SqlType::Null
        {
            inferred.get_or_insert(to);
        }
        if is_same_form(value.data_type, to) {
            return Ok(value.retyped(to));
        }
        if value.data_type == SqlType::Null && value.value().is_some() {
            return Ok(Typed::null(to));
        }
        let function = tsql_values::convert(&[value.operand()], to, how, &self.names.settings)?;
        let Typed { is_nullable, is_json, .. } = value;
        Ok(Typed { is_nullable, is_json, data_type: to, ..Typed::apply("CAST", function, vec![value]) })
    }

    pub fn implicit(&mut self, value: Typed, to: SqlType) -> Result<Typed> {
        self.convert(value, to, Conversion::Implicit)
    }

    /// Converts them all to the type that they have in common.
    pub fn unify(&mut self, values: Vec<Typed>) -> Result<(SqlType, Vec<Typed>)> {
        let common = tsql_values::common_type(&operands(&values))?;
        Ok((common, values.into_iter().map(|value| self.implicit(value, common)).collect::<Result<_>>()?))
    }

    pub fn operator(&self, symbol: &str, values: Vec<Typed>) -> Result<Typed> {
        Ok(Typed::apply(symbol, tsql_values::operator(symbol, &operands(&values), &self.names.settings)?, values))
    }

    /// A built-in function that the binder itself needs.
    pub fn built_in(&self, name: &str, values: Vec<Typed>) -> Result<Typed> {
        let function = tsql_values::function(name, &operands(&values), None, &self.names.settings)?;
        Ok(Typed::apply(name, function.ok_or_else(|| SqlError::unsupported(name))?, values))
    }

    /// The two keys that are compared in place of two values.
    pub fn comparable(&mut self, left: Typed, right: Typed, comparison: Comparison) -> Result<[Typed; 2]> {
        let wording = match comparison {
            Comparison::Equal | Comparison::Same => "equal to",
            Comparison::NotEqual => "not equal to",
            Comparison::Less => "less than",
            Comparison::LessOrEqual => "less than or equal to",
            Comparison::Greater => "greater than",
            Comparison::GreaterOrEqual => "greater than or equal to",
        };
        let [left_type, right_type] = tsql_values::comparison_types(&left.operand(), &right.operand(), wording)?;
        Ok([key(self.implicit(left, left_type)?)?, key(self.implicit(right, right_type)?)?])
    }

    pub fn compare(&mut self, left: Typed, comparison: Comparison, right: Typed) -> Result<Typed> {
        let [left, right] = self.comparable(left, right, comparison)?;
        Ok(compare_keys(left, comparison, right))
    }
}

pub(crate) fn compare_keys(left: Typed, comparison: Comparison, right: Typed) -> Typed {
    let function = tsql_values::compare(comparison, left.data_type, right.data_type);
    Typed::apply(&format!("{comparison:?}"), function, vec![left, right])
}

/// What stands for a value when it is compared, sorted or grouped.
pub(crate) fn key(value: Typed) -> Result<Typed> {
    Ok(match tsql_values::key(value.data_type)? {
        Some(function) => Typed::apply("KEY", function, vec![value]),
        None => value,
    })
}

/// Whether every value of one type is already a value of the other.
fn is_same_form(from: SqlType, to: SqlType) -> bool {
    match (from, to) {
        (SqlType::Text(from), SqlType::Text(to)) => TextType { precedence: to.precedence, ..from } == to,
        _ => from == to,
    }
}
