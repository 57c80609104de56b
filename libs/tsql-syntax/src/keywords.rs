//! The words that are names only in brackets.

/// In capitals. Microsoft also lists `DISK`, `DUMP`, `LOAD`, `PRECISION` and `SECURITYAUDIT`, but takes them as names.
#[rustfmt::skip]
pub fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "ADD" | "ALL" | "ALTER" | "AND" | "ANY" | "AS" | "ASC" | "AUTHORIZATION" | "BACKUP" | "BEGIN" | "BETWEEN"
        | "BREAK" | "BROWSE" | "BULK" | "BY" | "CASCADE" | "CASE" | "CHECK" | "CHECKPOINT" | "CLOSE" | "CLUSTERED"
        | "COALESCE" | "COLLATE" | "COLUMN" | "COMMIT" | "COMPUTE" | "CONSTRAINT" | "CONTAINS" | "CONTAINSTABLE"
        | "CONTINUE" | "CONVERT" | "CREATE" | "CROSS" | "CURRENT" | "CURRENT_DATE" | "CURRENT_TIME"
        | "CURRENT_TIMESTAMP" | "CURRENT_USER" | "CURSOR" | "DATABASE" | "DBCC" | "DEALLOCATE" | "DECLARE" | "DEFAULT"
        | "DELETE" | "DENY" | "DESC" | "DISTINCT" | "DISTRIBUTED" | "DOUBLE" | "DROP" | "ELSE" | "END" | "ERRLVL"
        | "ESCAPE" | "EXCEPT" | "EXEC" | "EXECUTE" | "EXISTS" | "EXIT" | "EXTERNAL" | "FETCH" | "FILE" | "FILLFACTOR"
        | "FOR" | "FOREIGN" | "FREETEXT" | "FREETEXTTABLE" | "FROM" | "FULL" | "FUNCTION" | "GOTO" | "GRANT" | "GROUP"
        | "HAVING" | "HOLDLOCK" | "IDENTITY" | "IDENTITYCOL" | "IDENTITY_INSERT" | "IF" | "IN" | "INDEX" | "INNER"
        | "INSERT" | "INTERSECT" | "INTO" | "IS" | "JOIN" | "KEY" | "KILL" | "LEFT" | "LIKE" | "LINENO" | "MERGE"
        | "NATIONAL" | "NOCHECK" | "NONCLUSTERED" | "NOT" | "NULL" | "NULLIF" | "OF" | "OFF" | "OFFSETS" | "ON"
        | "OPEN" | "OPENDATASOURCE" | "OPENQUERY" | "OPENROWSET" | "OPENXML" | "OPTION" | "OR" | "ORDER" | "OUTER"
        | "OVER" | "PERCENT" | "PIVOT" | "PLAN" | "PRIMARY" | "PRINT" | "PROC" | "PROCEDURE" | "PUBLIC" | "RAISERROR"
        | "READ" | "READTEXT" | "RECONFIGURE" | "REFERENCES" | "REPLICATION" | "RESTORE" | "RESTRICT" | "RETURN"
        | "REVERT" | "REVOKE" | "RIGHT" | "ROLLBACK" | "ROWCOUNT" | "ROWGUIDCOL" | "RULE" | "SAVE" | "SCHEMA"
        | "SELECT" | "SEMANTICKEYPHRASETABLE" | "SEMANTICSIMILARITYDETAILSTABLE" | "SEMANTICSIMILARITYTABLE"
        | "SESSION_USER" | "SET" | "SETUSER" | "SHUTDOWN" | "SOME" | "STATISTICS" | "SYSTEM_USER" | "TABLE"
        | "TABLESAMPLE" | "TEXTSIZE" | "THEN" | "TO" | "TOP" | "TRAN" | "TRANSACTION" | "TRIGGER" | "TRUNCATE"
        | "TRY_CONVERT" | "TSEQUAL" | "UNION" | "UNIQUE" | "UNPIVOT" | "UPDATE" | "UPDATETEXT" | "USE" | "USER"
        | "VALUES" | "VARYING" | "VIEW" | "WAITFOR" | "WHEN" | "WHERE" | "WHILE" | "WITH" | "WRITETEXT"
    )
}
