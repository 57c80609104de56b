//! Rows under a heading.
//!
//! A heading is text: `name type`, with commas between the columns. `?` after a type lets it be null. `=` gives the
//! value that a column always has, and rows leave such columns out. `a|b type` is two columns alike. The types `label`
//! and `code(n)` are `nvarchar(60)` and `char(n)` that ignore case in any database, as SQL Server's own do.

use relational::Value;
use std::borrow::Cow;
use tsql_catalog::Column;
use tsql_values::{CollationName, Precedence, Result, SqlError, SqlType, TextType};

pub struct Listing {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Value>>,
}

/// In pieces, so that headings can share their first columns.
pub type Heading = &'static [&'static str];

pub type Row = Vec<Value>;

macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($crate::listing::Cell::value(&$cell)),*] };
}
pub(crate) use row;

pub trait Cell {
    fn value(&self) -> Value;
}

macro_rules! cells {
    ($($source:ty),+ => |$it:ident| $value:expr) => {$(
        impl Cell for $source {
            fn value(&self) -> Value {
                let $it = self;
                $value
            }
        }
    )+};
}

cells!(u8, i16, i32, u32 => |it| i64::from(*it).into());
cells!(u64, usize, i128 => |it| i64::try_from(*it).ok().into());
cells!(str, String, Cow<'_, str>, char, CollationName => |it| it.to_string().into());
cells!(bool, i64, Vec<u8> => |it| it.to_owned().into());
cells!(Value => |it| it.clone());

impl<T: Cell + ?Sized> Cell for &T {
    fn value(&self) -> Value {
        T::value(self)
    }
}

impl<T: Cell> Cell for Option<T> {
    fn value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::value)
    }
}

pub fn joined(mut first: Row, second: Row) -> Row {
    first.extend(second);
    first
}

pub fn yes_or_no(is_so: bool) -> &'static str {
    if is_so { "YES" } else { "NO" }
}

impl Listing {
    pub(crate) fn new(heading: &[&str], collation: CollationName, rows: Vec<Row>) -> Result<Self> {
        let (mut columns, mut constants) = (Vec::new(), Vec::new());
        for declaration in heading.iter().flat_map(|piece| piece.split(',')) {
            let (names, rest) = declaration.trim().split_once(' ').ok_or_else(|| faulty(declaration))?;
            let (written, constant) = rest.split_once('=').map_or((rest, None), |(left, right)| (left, Some(right)));
            let type_name = written.trim_end_matches('?');
            let data_type = declared_type(type_name, collation)?.with_precedence(Precedence::Implicit);
            let is_nullable = written.ends_with('?') || constant == Some("NULL");
            for name in names.split('|') {
                let mut column = Column::new(columns.len() as u32 + 1, name, data_type, is_nullable);
                column.alias_type = (type_name == "sysname").then(|| type_name.to_owned());
                columns.push(column);
                constants.push(constant.map(|text| fitted(constant_value(text), data_type)));
            }
        }
        let width = constants.iter().filter(|constant| constant.is_none()).count();
        let complete = |row: Row| {
            if row.len() != width {
                return Err(faulty(heading.last().unwrap_or(&"")));
            }
            let mut given = row.into_iter();
            let mut next = |column: &Column| fitted(given.next().unwrap_or_default(), column.data_type);
            Ok(columns.iter().zip(&constants).map(|(column, it)| it.clone().unwrap_or_else(|| next(column))).collect())
        };
        let rows = rows.into_iter().map(complete).collect::<Result<_>>()?;
        Ok(Self { columns, rows })
    }
}

fn faulty(heading: &str) -> SqlError {
    SqlError::new(8624, format_args!("Internal Query Processor Error: the rows of '{heading}' do not fit it."))
}

fn constant_value(text: &str) -> Value {
    if text == "NULL" { Value::Null } else { text.parse().map_or_else(|_| text.into(), Value::Integer) }
}

pub fn declared_type(written: &str, collation: CollationName) -> Result<SqlType> {
    let (name, size) = written.split_once('(').map_or((written, None), |(name, size)| (name, Some(size)));
    let size = size.map(|size| size.trim_end_matches(')').parse().ok());
    let of_labels = || CollationName::parse("Latin1_General_CI_AS_KS_WS").unwrap_or(CollationName::CASE_INSENSITIVE);
    let data_type = match name {
        "sysname" => Some(SqlType::nvarchar(Some(128), collation)),
        "label" => Some(SqlType::nvarchar(Some(60), of_labels())),
        "code" => SqlType::named("char", size.as_slice(), 1, of_labels())?,
        _ => SqlType::named(name, size.as_slice(), 1, collation)?,
    };
    data_type.ok_or_else(|| faulty(written))
}

/// The value in the form that its type has.
pub fn fitted(value: Value, data_type: SqlType) -> Value {
    match (value, data_type) {
        (Value::Integer(number), SqlType::Bit) => Value::Boolean(number != 0),
        (Value::Integer(number), SqlType::Decimal { .. }) => Value::Wide(number.into()),
        (Value::Integer(number), SqlType::Text(_)) => Value::Text(number.to_string()),
        (Value::Integer(ticks), SqlType::DateTime) => {
            let three_hundredths = ticks / 10_000 * 3 / 10;
            Value::Integer((three_hundredths * 10 + 1) / 3 * 10_000)
        }
        (Value::Boolean(is_so), _) if data_type != SqlType::Bit => fitted(Value::Integer(is_so.into()), data_type),
        (Value::Text(text), SqlType::Text(TextType { length: Some(length), is_fixed, .. })) => {
            let length = usize::from(length);
            let width = if is_fixed { length } else { 0 };
            Value::Text(if (width..=length).contains(&text.len()) { text } else { format!("{text:width$.length$}") })
        }
        (value, _) => value,
    }
}
