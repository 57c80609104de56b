//! Binds every formula of a model, and evaluates none.

use crate::binder::Binder;
use crate::bound::Table;
use crate::query::Reader;
use crate::storage::Database;
use dax_values::Error;

impl Database<'_> {
    /// A fault may come again for each formula that uses the faulty one.
    pub fn faults(&self) -> Vec<Error> {
        let (schema, mut binder) = (&self.schema, Binder::new(self, &Reader::default()));
        let mut faults = Vec::from_iter((0..binder.program.measures.len()).filter_map(|it| binder.measure(it).err()));
        for table in schema.tables() {
            faults.extend(binder.calculated_table(table).and_then(Result::err));
            for (column, formula) in
                schema.columns(table).filter_map(|it| Some((it, schema.column(it).expression.as_ref()?)))
            {
                let (rows, subject) =
                    (Table::stored(schema, table, false, Clone::clone), format!("column {}", schema.label(column)));
                faults.extend(binder.over(rows, |it| it.formula(formula, subject)).err());
            }
        }
        binder.mentioned.extend(schema.tables());
        binder.bind_groups();
        faults.extend(binder.program.groups.iter().flat_map(|it| it.faults()));
        let of_role = |role| Binder::new(self, &Reader { roles: vec![role], ..Reader::default() }).finish().err();
        faults.extend((0..schema.model.roles.len()).filter_map(of_role));
        faults
    }
}
