//! One row of `sys.all_objects`: an object, a constraint, or one of the system's own views.

use crate::views::View;
use std::borrow::Cow;
use std::rc::Rc;
use tsql_catalog::{Constraint, Module, ModuleKind, Object, ObjectId, ObjectKind, Rule, Table};

/// Each code of `sys.objects`, with its description.
const KINDS: [(&str, &str); 15] = [
    ("U", "USER_TABLE"),
    ("V", "VIEW"),
    ("P", "SQL_STORED_PROCEDURE"),
    ("FN", "SQL_SCALAR_FUNCTION"),
    ("IF", "SQL_INLINE_TABLE_VALUED_FUNCTION"),
    ("TF", "SQL_TABLE_VALUED_FUNCTION"),
    ("TR", "SQL_TRIGGER"),
    ("SO", "SEQUENCE_OBJECT"),
    ("SN", "SYNONYM"),
    ("TT", "TYPE_TABLE"),
    ("PK", "PRIMARY_KEY_CONSTRAINT"),
    ("UQ", "UNIQUE_CONSTRAINT"),
    ("F", "FOREIGN_KEY_CONSTRAINT"),
    ("C", "CHECK_CONSTRAINT"),
    ("D", "DEFAULT_CONSTRAINT"),
];

#[derive(Clone)]
pub struct Item {
    /// For a constraint, its table.
    pub object: Rc<Object>,
    part: Part,
}

#[derive(Clone, Copy)]
enum Part {
    Whole,
    /// By its place in the table.
    Constraint(usize),
    System(&'static View),
}

impl Item {
    /// An alias type is no object.
    pub fn of(object: &Rc<Object>) -> Option<Self> {
        let is_alias = matches!(object.kind, ObjectKind::AliasType { .. });
        (!is_alias).then(|| Self { object: object.clone(), part: Part::Whole })
    }

    pub fn of_system(id: ObjectId, schema: &str, view: &'static View) -> Self {
        let (schema, name) = (schema.to_owned(), view.name.to_owned());
        let object = Object { id, schema, name, created: 0, modified: 0, kind: ObjectKind::OpenTable };
        Self { object: Rc::new(object), part: Part::System(view) }
    }

    pub fn constraints(&self) -> impl Iterator<Item = Self> + use<> {
        let (object, count) = (self.object.clone(), self.object.table().map_or(0, |table| table.constraints.len()));
        (0..count).map(move |place| Self { object: object.clone(), part: Part::Constraint(place) })
    }

    pub fn constraint(&self) -> Option<&Constraint> {
        let Part::Constraint(place) = self.part else { return None };
        self.object.table()?.constraints.get(place)
    }

    pub fn system_view(&self) -> Option<&'static View> {
        if let Part::System(view) = self.part { Some(view) } else { None }
    }

    pub fn is_system(&self) -> bool {
        self.system_view().is_some()
    }

    /// Also that of a table type.
    pub fn table(&self) -> Option<&Table> {
        match (&self.object.kind, self.part) {
            (ObjectKind::Table(table) | ObjectKind::TableType(table), Part::Whole) => Some(table),
            _ => None,
        }
    }

    pub fn module(&self) -> Option<&Module> {
        self.object.module()
    }

    pub fn id(&self) -> ObjectId {
        self.constraint().map_or(self.object.id, |constraint| constraint.id)
    }

    pub fn name(&self) -> Cow<'_, str> {
        match self.constraint() {
            Some(constraint) => constraint.name.as_str().into(),
            None if self.object.is_type() => format!("TT_{}_{:08X}", self.object.name, self.object.id).into(),
            None => self.object.name.as_str().into(),
        }
    }

    pub fn schema(&self) -> &str {
        if self.object.is_type() { "sys" } else { &self.object.schema }
    }

    /// 0 for none.
    pub fn parent(&self) -> ObjectId {
        match (self.module().map(|module| &module.kind), self.part) {
            (Some(ModuleKind::Trigger { table, .. }), _) => *table,
            (_, Part::Constraint(_)) => self.object.id,
            _ => 0,
        }
    }

    pub fn kind(&self) -> &'static str {
        if let Some(constraint) = self.constraint() {
            return match constraint.rule {
                Rule::Key { is_primary: true, .. } => "PK",
                Rule::Key { .. } => "UQ",
                Rule::Foreign { .. } => "F",
                Rule::Check(_) => "C",
                Rule::Default { .. } => "D",
            };
        }
        match &self.object.kind {
            _ if self.is_system() => "V",
            ObjectKind::Table(_) | ObjectKind::OpenTable => "U",
            ObjectKind::Sequence(_) => "SO",
            ObjectKind::Synonym(_) => "SN",
            ObjectKind::AliasType { .. } | ObjectKind::TableType(_) => "TT",
            ObjectKind::Module(module) => match module.kind {
                ModuleKind::View => "V",
                ModuleKind::Procedure => "P",
                ModuleKind::ScalarFunction(_) => "FN",
                ModuleKind::InlineFunction => "IF",
                ModuleKind::TableFunction => "TF",
                ModuleKind::Trigger { .. } => "TR",
            },
        }
    }

    pub fn is(&self, kinds: &[&str]) -> bool {
        kinds.contains(&self.kind())
    }

    pub fn description(&self) -> &'static str {
        KINDS.iter().find(|(code, _)| *code == self.kind()).map_or("", |(_, description)| description)
    }

    /// The constraint that gives this column of the table its default.
    pub fn default_of(&self, id: u32) -> Option<&Constraint> {
        let mut constraints = self.table()?.constraints.iter();
        constraints.find(|constraint| matches!(constraint.rule, Rule::Default { column, .. } if column == id))
    }

    pub fn is_identity(&self, column: u32) -> bool {
        self.table().and_then(|table| table.identity).is_some_and(|identity| identity.column == column)
    }

    /// Of a column of its table.
    pub fn column_name(&self, id: u32) -> Option<&str> {
        Some(&self.object.table()?.column(id)?.name)
    }
}
