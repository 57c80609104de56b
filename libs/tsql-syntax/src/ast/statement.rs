//! Batches, control flow, and the statements that run something.

use super::{
    BinaryOperator, BulkFiles, Change, Condition, Definition, Expr, ObjectName, Query, TableDefinition, TypeName,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub kind: StatementKind,
    /// Where it starts in its batch, from 1.
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    /// Also with `INTO`, and with assignments.
    Select(Box<Query>),
    Change(Box<Change>),
    /// An `INSERT` whose rows are `Executed`.
    InsertExecute(Box<Change>, Box<Execute>),
    CopyInto(Box<CopyInto>),
    /// `INSERT BULK`, which drivers send before a bulk load.
    InsertBulk {
        table: ObjectName,
        columns: Vec<String>,
        options: Vec<String>,
    },
    Truncate(ObjectName),
    Define(Box<Definition>),

    Declare(Vec<Declaration>),
    DeclareTable {
        variable: String,
        table: Box<TableDefinition>,
    },
    SetVariable {
        variable: String,
        operator: Option<BinaryOperator>,
        value: Expr,
    },
    Set(SetOption),
    Use(String),

    /// `BEGIN ... END`.
    Block(Vec<Statement>),
    /// `ELSE IF` adds a branch and does not nest.
    If {
        branches: Vec<(Condition, Statement)>,
        otherwise: Option<Box<Statement>>,
    },
    While(Condition, Box<Statement>),
    Break,
    Continue,
    Label(String),
    Goto(String),
    Return(Option<Expr>),
    Try {
        body: Vec<Statement>,
        handler: Vec<Statement>,
    },
    /// The number, the message and the state, or none to throw again.
    Throw(Option<Box<[Expr; 3]>>),
    /// The message, the severity, the state and any others.
    RaiseError {
        arguments: Vec<Expr>,
        options: Vec<String>,
    },
    Print(Expr),
    WaitFor {
        is_delay: bool,
        time: Expr,
    },
    Execute(Box<Execute>),
    /// `EXECUTE AS USER = ...`.
    Impersonate(Expr),
    Revert,

    /// `name` may be a variable.
    Transaction {
        verb: TransactionVerb,
        name: Option<String>,
        is_marked: bool,
    },
    Cursor(Box<CursorStatement>),
    /// Each argument that is a bare word or a name is a text literal.
    Dbcc {
        command: String,
        arguments: Vec<Expr>,
        options: Vec<String>,
    },
    /// Valid T-SQL that nothing here runs. It holds the words that name it, such as `BACKUP DATABASE`.
    Unsupported(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub variable: String,
    pub data_type: TypeName,
    pub value: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SetOption {
    /// `SET NOCOUNT, XACT_ABORT ON`, and `SET STATISTICS IO ON` as `STATISTICS IO`.
    Switches(Vec<String>, bool),
    /// `SET DATEFIRST 1`, `SET LANGUAGE British`. A bare word is a text literal.
    Value(String, Expr),
    IdentityInsert(ObjectName, bool),
    /// Its words, such as `READ COMMITTED`.
    Isolation(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Execute {
    pub target: ExecuteTarget,
    /// `EXEC @code = ...`.
    pub return_to: Option<String>,
    pub arguments: Vec<ExecuteArgument>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExecuteTarget {
    /// Also the first statement of a batch, without `EXEC`.
    Procedure(ObjectName),
    /// Holds a procedure's name.
    Variable(String),
    /// `EXEC ('...' + @x)`: the pieces.
    Text(Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct ExecuteArgument {
    pub name: Option<String>,
    /// A bare word is a text literal.
    pub value: Expr,
    pub is_output: bool,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum TransactionVerb {
    Begin,
    Commit,
    RollBack,
    Save,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CursorStatement {
    Declare {
        name: String,
        options: Vec<String>,
        query: Box<Query>,
    },
    Open(String),
    /// `direction` is `NEXT` if none is written. `ABSOLUTE` and `RELATIVE` have an `offset`.
    Fetch {
        name: String,
        direction: String,
        offset: Option<Expr>,
        into: Vec<String>,
    },
    Close(String),
    Deallocate(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CopyInto {
    pub table: ObjectName,
    pub columns: Vec<CopyColumn>,
    pub files: BulkFiles,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CopyColumn {
    pub name: String,
    pub default: Option<Expr>,
    /// From 1.
    pub field: Option<u32>,
}
