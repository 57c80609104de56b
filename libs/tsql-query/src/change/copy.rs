//! `COPY INTO`: which field of the files goes into which column.

use super::{Edit, Verb};
use crate::binder::{Binder, fail};
use crate::query::Bound;
use crate::scope::Named;
use crate::typed::Typed;
use std::rc::Rc;
use tsql_syntax::ast::{BulkFiles, CopyInto};
use tsql_values::{Result, SqlType};

impl Binder {
    pub fn copy_into(&mut self, copy: &CopyInto) -> Result<Edit> {
        let option =
            |name: &str| copy.files.options.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());
        let is = |name, value: &str| option(name).is_some_and(|it| it.eq_ignore_ascii_case(value));
        if let Some(order) = option("DATEFORMAT") {
            Rc::make_mut(&mut self.names.settings).set_date_format(order)?;
        }
        self.copies_identity = is("IDENTITY_INSERT", "ON");
        let target = self.plain_target(&copy.table, None, &[Verb::Insert])?.tables.swap_remove(0);
        let names = Vec::from_iter(copy.columns.iter().map(|column| column.name.clone()));
        let filled = self.filled(&target, &names, false, &[Verb::Insert])?;
        let numbers = copy.columns.iter().filter_map(|column| column.field).map(|number| number as usize);
        let fields = numbers.chain([filled.positions.len()]).max().and_then(|count| count.try_into().ok());
        let files = BulkFiles { fields: fields.filter(|_| !is("MATCH_COLUMN_COUNT", "ON")), ..copy.files.clone() };
        let files = self.names.env.files(&files, true)?;
        let Bound { plan, columns: fields, .. } = self.relation(files, &copy.table, Vec::new())?;
        if is("MATCH_COLUMN_COUNT", "ON") && fields.len() != filled.positions.len() {
            let counts =
                format_args!("the files have {} columns, and {} are expected", fields.len(), filled.positions.len());
            return fail(13812, format_args!("Bulk load failed because {counts}."));
        }
        let (base, stored) = (&filled.base, Vec::from_iter(filled.base.table().stored()));
        let by_name = |name: &str| {
            fields.iter().find(|it| it.name == name).or(fields.iter().find(|it| it.name.eq_ignore_ascii_case(name)))
        };
        // Only delimited text has no names to go by, even with a header.
        let has_names = option("FILE_TYPE").is_some() && !is("FILE_TYPE", "CSV");
        let goes_by_name =
            has_names && filled.positions.iter().any(|position| by_name(&stored[*position].name).is_some());
        let mut values = Vec::new();
        for (index, &position) in filled.positions.iter().enumerate() {
            let (written, column) = (copy.columns.get(index), stored[position]);
            let field: Option<&Named> = match written.and_then(|it| it.field) {
                Some(number) => fields.get((number as usize).wrapping_sub(1)),
                None if goes_by_name => by_name(&column.name),
                None => fields.get(index),
            };
            let value = field.map_or_else(|| Typed::null(SqlType::Null), |field| field.value.clone());
            let mut choices =
                vec![self.loaded(value, base.stored[position].data_type, &base.full_name(), &column.name)?];
            if let Some(default) = written.and_then(|it| it.default.as_ref()) {
                choices.push(self.written_value(base, position, default)?);
            }
            values.push(Typed::coalesce(base.stored[position].data_type, choices));
        }
        self.inserting(&filled, plan, values)
    }
}
