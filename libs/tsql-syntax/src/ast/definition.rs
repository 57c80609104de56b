//! Statements that create, change and drop objects.

use super::{Condition, Expr, ObjectName, Query, Statement, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    /// `objects` are the `CREATE` and `GRANT` statements that it holds.
    CreateSchema {
        name: String,
        owner: Option<String>,
        objects: Vec<Statement>,
    },
    /// `ALTER SCHEMA ... TRANSFER`.
    Transfer {
        schema: String,
        object: ObjectName,
    },
    CreateTable {
        name: ObjectName,
        table: TableDefinition,
    },
    CreateTableAs {
        name: ObjectName,
        columns: Vec<String>,
        options: Vec<TableOption>,
        query: Box<Query>,
    },
    CloneTable {
        name: ObjectName,
        source: ObjectName,
        at: Option<String>,
    },
    AlterTable {
        name: ObjectName,
        action: AlterTable,
    },
    Module(Module),
    CreateIndex {
        table: ObjectName,
        index: Index,
    },
    /// `ALTER INDEX`. `action` is `REBUILD`, `REORGANIZE`, `DISABLE` or `SET`, and no name means `ALL`.
    AlterIndex {
        name: Option<String>,
        table: ObjectName,
        action: String,
    },
    CreateStatistics {
        name: String,
        table: ObjectName,
        columns: Vec<String>,
    },
    UpdateStatistics {
        table: ObjectName,
        names: Vec<String>,
    },
    /// Each option is one of `START WITH`, `INCREMENT BY`, `MINVALUE`, `NO MAXVALUE`, `CYCLE`, `RESTART` and so on.
    Sequence {
        is_alter: bool,
        name: ObjectName,
        data_type: Option<TypeName>,
        options: Vec<(String, Option<i128>)>,
    },
    CreateSynonym {
        name: ObjectName,
        target: ObjectName,
    },
    CreateAliasType {
        name: ObjectName,
        base: TypeName,
        is_nullable: bool,
    },
    CreateTableType {
        name: ObjectName,
        table: TableDefinition,
    },
    /// `options` has `DEFAULT_SCHEMA`, `SID`, `TYPE`, `LOGIN`, `FROM EXTERNAL PROVIDER`, `WITHOUT LOGIN` and so on.
    CreateUser {
        name: String,
        options: Vec<(String, String)>,
    },
    CreateRole {
        name: String,
        owner: Option<String>,
    },
    AlterRole {
        name: String,
        is_added: bool,
        member: String,
    },
    Permit(Permit),
    /// `ALTER DATABASE ... SET` and `COLLATE`. No name means `CURRENT`.
    AlterDatabase {
        name: Option<String>,
        settings: Vec<(String, String)>,
    },
    /// No names means `ALL`.
    SwitchTriggers {
        names: Vec<ObjectName>,
        table: ObjectName,
        is_enabled: bool,
    },
    /// `kind` is `TABLE`, `VIEW`, `PROCEDURE`, `FUNCTION`, `SCHEMA`, `TRIGGER`, `SEQUENCE`, `SYNONYM`, `TYPE`, `USER`
    /// or `ROLE`.
    Drop {
        kind: String,
        names: Vec<ObjectName>,
        if_exists: bool,
    },
    /// `DROP INDEX` and `DROP STATISTICS`: each is a table and a name.
    DropFromTable {
        is_index: bool,
        names: Vec<(ObjectName, String)>,
        if_exists: bool,
    },
}

/// A constraint that is written on a column is among `constraints`, with that column filled in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableDefinition {
    pub columns: Vec<ColumnDefinition>,
    pub constraints: Vec<Constraint>,
    pub indexes: Vec<Index>,
    pub options: Vec<TableOption>,
}

/// `DISTRIBUTION = ROUND_ROBIN`, `CLUSTER BY (a, b)`.
#[derive(Clone, Debug, PartialEq)]
pub struct TableOption {
    pub name: String,
    pub values: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnDefinition {
    pub name: String,
    /// None for a computed column.
    pub data_type: Option<TypeName>,
    pub computed: Option<Written<Expr>>,
    pub collation: Option<String>,
    pub is_nullable: Option<bool>,
    /// With the seed and the step, if they are written.
    pub identity: Option<Option<(i128, i128)>>,
    /// `PERSISTED`, `SPARSE`, `ROWGUIDCOL`, `MASKED`, `GENERATED ALWAYS` and the like.
    pub attributes: Vec<String>,
}

/// A piece of syntax with its own text, which the catalog keeps.
#[derive(Clone, Debug, PartialEq)]
pub struct Written<T> {
    pub syntax: T,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constraint {
    pub name: Option<String>,
    pub rule: Rule,
    /// Lacks `NOT ENFORCED`.
    pub is_enforced: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// Each column says whether it descends.
    Key {
        is_primary: bool,
        columns: Vec<(String, bool)>,
        is_clustered: Option<bool>,
    },
    /// The actions are `NO ACTION`, `CASCADE`, `SET NULL` or `SET DEFAULT`.
    Foreign {
        columns: Vec<String>,
        table: ObjectName,
        referenced: Vec<String>,
        on_delete: String,
        on_update: String,
    },
    Check(Written<Condition>),
    Default {
        column: String,
        value: Written<Expr>,
        with_values: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Index {
    pub name: String,
    pub is_unique: bool,
    pub is_clustered: bool,
    pub is_columnstore: bool,
    pub columns: Vec<(String, bool)>,
    pub included: Vec<String>,
    pub filter: Option<Written<Condition>>,
    pub options: Vec<TableOption>,
}

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a statement has one, in a box")]
pub enum AlterTable {
    /// `WITH NOCHECK` leaves the rows that exist unchecked.
    Add {
        table: TableDefinition,
        checks_rows: bool,
    },
    AlterColumn(ColumnDefinition),
    Drop(Vec<DroppedPart>),
    /// `CHECK CONSTRAINT` and `NOCHECK CONSTRAINT`. No names means `ALL`.
    SwitchConstraints {
        names: Vec<String>,
        is_enabled: bool,
        checks_rows: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct DroppedPart {
    /// Else it is a constraint.
    pub is_column: bool,
    pub name: String,
    pub if_exists: bool,
}

/// An object that is kept as its text, which is the whole batch.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    pub verb: ModuleVerb,
    pub name: ObjectName,
    pub parameters: Vec<Parameter>,
    /// `SCHEMABINDING`, `EXECUTE AS CALLER`, `RETURNS NULL ON NULL INPUT`, a view's `CHECK OPTION` and so on.
    pub options: Vec<String>,
    pub body: ModuleBody,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum ModuleVerb {
    Create,
    Alter,
    CreateOrAlter,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ModuleBody {
    View {
        columns: Vec<String>,
        query: Box<Query>,
    },
    Procedure(Vec<Statement>),
    ScalarFunction {
        returns: TypeName,
        body: Vec<Statement>,
    },
    InlineFunction(Box<Query>),
    TableFunction {
        variable: String,
        table: TableDefinition,
        body: Vec<Statement>,
    },
    /// `events` are `INSERT`, `UPDATE` and `DELETE`.
    Trigger {
        table: ObjectName,
        is_instead: bool,
        events: Vec<String>,
        body: Vec<Statement>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub data_type: TypeName,
    pub default: Option<Expr>,
    pub is_output: bool,
    pub is_read_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Permit {
    /// `GRANT`, `DENY` or `REVOKE`.
    pub verb: String,
    /// Each with its columns, if it has any.
    pub permissions: Vec<(String, Vec<String>)>,
    /// The class (`OBJECT` unless another is written) and the name. None for the database.
    pub on: Option<(String, ObjectName)>,
    pub principals: Vec<String>,
    pub with_grant_option: bool,
}
