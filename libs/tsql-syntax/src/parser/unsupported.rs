//! Valid statements that the tree has no place for. Each is named and passed over, so that it fails only if it runs.

use super::Parser;
use crate::ast::StatementKind;
use crate::lexer::Kind;
use std::fmt::Display;

#[rustfmt::skip]
const STATEMENTS: [&str; 35] = [
    "ADD COUNTER SIGNATURE", "ADD SENSITIVITY CLASSIFICATION", "ADD SIGNATURE", "BACKUP CERTIFICATE", "BACKUP DATABASE",
    "BACKUP LOG", "BACKUP", "BEGIN CONVERSATION TIMER", "BEGIN DIALOG", "BEGIN DISTRIBUTED TRANSACTION",
    "BEGIN DISTRIBUTED TRAN", "BULK INSERT", "CHECKPOINT", "CLOSE ALL SYMMETRIC KEYS", "CLOSE MASTER KEY",
    "CLOSE SYMMETRIC KEY", "END CONVERSATION", "GET CONVERSATION GROUP", "KILL", "LINENO", "MOVE CONVERSATION",
    "OPEN MASTER KEY", "OPEN SYMMETRIC KEY", "READTEXT", "RECEIVE", "RECONFIGURE", "RENAME OBJECT", "RESTORE DATABASE",
    "RESTORE LOG", "RESTORE", "SEND ON CONVERSATION", "SETUSER", "SHUTDOWN", "UPDATETEXT", "WRITETEXT",
];

/// What may follow `CREATE`, `ALTER` or `DROP`.
#[rustfmt::skip]
const KINDS: [&str; 59] = [
    "AGGREGATE", "APPLICATION ROLE", "ASSEMBLY", "ASYMMETRIC KEY", "AUTHORIZATION", "AVAILABILITY GROUP",
    "BROKER PRIORITY", "CERTIFICATE", "COLUMN ENCRYPTION KEY", "COLUMN MASTER KEY", "CONTRACT", "CREDENTIAL",
    "CRYPTOGRAPHIC PROVIDER", "DATABASE AUDIT SPECIFICATION", "DATABASE ENCRYPTION KEY",
    "DATABASE SCOPED CONFIGURATION", "DATABASE SCOPED CREDENTIAL", "DEFAULT", "ENDPOINT", "EVENT NOTIFICATION",
    "EVENT SESSION", "EXTERNAL DATA SOURCE", "EXTERNAL FILE FORMAT", "EXTERNAL LANGUAGE", "EXTERNAL LIBRARY",
    "EXTERNAL MODEL", "EXTERNAL RESOURCE POOL", "EXTERNAL TABLE", "FULLTEXT CATALOG", "FULLTEXT INDEX",
    "FULLTEXT STOPLIST", "JSON INDEX", "LOGIN", "MASTER KEY", "MATERIALIZED VIEW", "MESSAGE TYPE", "PARTITION FUNCTION",
    "PARTITION SCHEME", "PRIMARY XML INDEX", "QUEUE", "REMOTE SERVICE BINDING", "RESOURCE GOVERNOR", "RESOURCE POOL",
    "ROUTE", "RULE", "SEARCH PROPERTY LIST", "SECURITY POLICY", "SELECTIVE XML INDEX", "SENSITIVITY CLASSIFICATION",
    "SERVER AUDIT", "SERVER CONFIGURATION", "SERVER ROLE", "SERVICE", "SPATIAL INDEX", "SYMMETRIC KEY", "VECTOR INDEX",
    "WORKLOAD GROUP", "XML INDEX", "XML SCHEMA COLLECTION",
];

impl Parser<'_> {
    pub(super) fn unsupported_statement_name(&self) -> Option<&'static str> {
        STATEMENTS.into_iter().find(|name| self.is(name))
    }

    /// After the verb.
    pub(super) fn unsupported_kind(&self, verb: &str) -> Option<&'static str> {
        let only_with_this_verb = if verb == "ALTER" { "USER" } else { "DATABASE" };
        KINDS.into_iter().chain([only_with_this_verb]).find(|kind| self.is(kind))
    }

    /// Its name is next.
    pub(super) fn skip_statement(&mut self, name: &str) -> StatementKind {
        self.eat(name);
        self.skip_rest(name)
    }

    /// Its kind is next. What is altered may be followed by a verb of its own.
    pub(super) fn skip_definition(&mut self, verb: &str, kind: &str) -> StatementKind {
        self.eat(kind);
        self.eat("IF EXISTS");
        if verb == "ALTER" {
            let length = (0..4).find(|count| matches!(self.ahead(*count).key, "SET" | "DROP" | "ALTER" | ";"));
            self.at += length.filter(|count| self.ahead(*count).key != ";").map_or(0, |count| count + 1);
        }
        self.skip_rest(format_args!("{verb} {kind}"))
    }

    /// Goes to the next word that starts a statement and that the one before it does not lead up to.
    pub(super) fn skip_rest(&mut self, name: impl Display) -> StatementKind {
        while self.kind() != Kind::End && !self.is(";") {
            let is_led_up_to = matches!(
                self.previous().key,
                "," | "AS" | "AFTER" | "BEFORE" | "FOR" | "WITH" | "UNION" | "ALL" | "NO"
            );
            if starts_statement(self.key()) && !is_led_up_to {
                break;
            }
            self.at = self.at.max(self.token().partner);
            self.advance();
        }
        StatementKind::Unsupported(name.to_string())
    }
}

#[rustfmt::skip]
fn starts_statement(word: &str) -> bool {
    matches!(
        word,
        "ALTER" | "BACKUP" | "BEGIN" | "BREAK" | "CLOSE" | "COMMIT" | "CONTINUE" | "CREATE" | "DBCC" | "DEALLOCATE"
        | "DECLARE" | "DELETE" | "DENY" | "DROP" | "ELSE" | "END" | "EXEC" | "EXECUTE" | "FETCH" | "GOTO" | "GRANT"
        | "IF" | "INSERT" | "MERGE" | "OPEN" | "PRINT" | "RAISERROR" | "RETURN" | "REVERT" | "REVOKE" | "ROLLBACK"
        | "SAVE" | "SELECT" | "SET" | "TRUNCATE" | "UPDATE" | "USE" | "WAITFOR" | "WHILE"
    )
}
