//! The grammar, through the crate's functions.

use crate::ast::{Expr, Literal, StatementKind};
use crate::damage::damaged;
use crate::{
    MAX_NESTING, Role, parse_batch, parse_condition, parse_expression, parse_name, parse_written, references,
    split_script,
};

/// Batches that between them use most of the grammar.
const VALID: &str = include_str!("valid.sql");

/// The number and the line of the batch's error, and its text.
fn fault(batch: &str) -> String {
    parse_batch(batch, true).map_or_else(|error| format!("{} {} {error}", error.number, error.line), |_| "none".into())
}

#[test]
fn valid_batches_parse() {
    for (line, batch) in split_script(VALID) {
        assert_eq!(fault(batch), "none", "the batch at line {line}");
    }
}

#[test]
fn operators_bind_as_on_the_server() {
    for (written, bracketed) in [
        ("a + b * c", "a + (b * c)"),
        ("a | b & c + d ^ e", "(((a | b) & c) + d) ^ e"),
        ("a / -b * c", "a / (-(b * c))"),
        ("-a + b", "(-a) + b"),
        ("~a * b", "(~a) * b"),
        ("a + b COLLATE c", "a + (b COLLATE c)"),
        ("a AT TIME ZONE b + c", "(a AT TIME ZONE b) + c"),
    ] {
        assert_eq!(parse_expression(written).unwrap(), parse_expression(bracketed).unwrap(), "{written}");
    }
    for (written, plain) in [
        ("NOT a = 1 AND b = 2 OR c = 3", "((NOT (a = 1)) AND (b = 2)) OR (c = 3)"),
        ("((a) + 1) > (2)", "a + 1 > 2"),
        ("a < > b AND a ! < b", "a <> b AND a >= b"),
        ("((SELECT 1)) IN ((SELECT 2))", "(SELECT 1) = ANY (SELECT 2)"),
    ] {
        assert_eq!(parse_condition(written).unwrap(), parse_condition(plain).unwrap(), "{written}");
    }
}

#[test]
fn odd_literals_are_read() {
    let text = |text: &str, is_unicode| Literal::Text { text: text.into(), is_unicode };
    for (written, literal) in [
        ("2e+", Literal::Number("2e+".into())),
        (".5", Literal::Number(".5".into())),
        ("£-1.5", Literal::Money("-1.5".into())),
        ("$", Literal::Money("0".into())),
        ("0x", Literal::Binary(Vec::new())),
        ("0xABC", Literal::Binary(vec![0x0a, 0xbc])),
        ("N'it''s'", text("it's", true)),
        ("/* a /* b */ c */ 'one \\\nline' -- d", text("one line", false)),
    ] {
        assert_eq!(parse_expression(written), Ok(Expr::Literal(literal)));
    }
    assert_eq!(parse_batch("SELECT 1a", true), parse_batch("SELECT a = 1", true));
    assert_eq!(parse_batch("PRINT \"x\"", false), parse_batch("PRINT 'x'", true));
}

#[test]
fn errors_have_the_servers_numbers_and_lines() {
    for (batch, start) in [
        ("SELECT 1,\nfrom t", "156 2 Incorrect syntax near the keyword 'from'."),
        ("SELECT * FROM", "102 1 Incorrect syntax near 'FROM'."),
        ("SELECT 1 a 'b'", "102 1 Incorrect syntax near 'b'."),
        ("SELECT 1 AS key", "156 1"),
        ("SELECT (1 = 1)", "102 1 Incorrect syntax near '='."),
        ("SELECT * FROM (SELECT 1 a)", "102 1 Incorrect syntax near ')'."),
        ("SELECT * FROM (WITH c AS (SELECT 1 a) SELECT a FROM c) d", "156 1"),
        ("\nPRINT 'abc", "105 2 Unclosed quotation mark after the character string 'abc'."),
        ("/* a /* b */", "113 1"),
        (
            "IF (1) PRINT 1",
            "4145 1 An expression of non-boolean type specified in a context where a condition is expected, near 'PRINT'.",
        ),
        ("PRINT 1\nWITH c AS (SELECT 1 a) SELECT a FROM c", "319 2"),
        ("MERGE t USING s ON 1 = 1 WHEN MATCHED THEN DELETE", "10713 1"),
        ("PRINT 1;\nCREATE VIEW v AS SELECT 1 a", "111 2 'CREATE VIEW' must be the first statement in a query batch."),
        ("CREATE VIEW v AS SELECT 1 a;\nSELECT 2", "156 2"),
        ("EXEC p 1 + 1", "102 1 Incorrect syntax near '+'."),
        ("EXEC p @a = 1, 2", "119 1"),
        ("SELECT 1 AS []", "1038 1"),
        ("BEGIN END", "102 1"),
        ("SELECT * FROM t WITH (QUICK)", "321 1"),
        ("SELECT * FROM t WITH (NOLOCK, UPDLOCK)", "1047 1"),
        ("DELETE t WITH (NOLOCK)", "1065 1"),
        ("SELECT * FROM @t WITH (NOLOCK)", "319 1"),
        ("DECLARE @t TABLE (a int CONSTRAINT k UNIQUE)", "156 1"),
        ("SELECT SUM(a) OVER (ROWS 1 PRECEDING)", "102 1 Incorrect syntax near 'ROWS'."),
        ("SELECT * FROM t TABLESAMPLE (1 PERCENT)", "15868 1 TABLESAMPLE is not supported by Muslin."),
        ("SELECT x.value('.', 'int') FROM t", "15868 1 The xml method 'value'"),
        (&format!("SELECT {}", "a".repeat(129)), "103 1"),
    ] {
        assert!(fault(batch).starts_with(start), "{batch}: {}", fault(batch));
    }
}

#[test]
fn a_statement_that_the_tree_lacks_is_named_and_passed_over() {
    let batch = "BACKUP DATABASE d TO DISK = 'x' WITH INIT DROP LOGIN l ALTER SERVER ROLE r DROP MEMBER m PRINT 1";
    let kinds: Vec<_> = parse_batch(batch, true).unwrap().into_iter().map(|statement| statement.kind).collect();
    let named =
        ["BACKUP DATABASE", "DROP LOGIN", "ALTER SERVER ROLE"].map(|name| StatementKind::Unsupported(name.into()));
    assert_eq!((&kinds[..3], kinds.len()), (&named[..], 4));
}

#[test]
fn statements_need_no_semicolons() {
    let statements = parse_written("sp_who 1 SELECT a FROM t (SELECT 2); again: GOTO again", true).unwrap();
    let texts: Vec<_> = statements.iter().map(|statement| statement.text.as_str()).collect();
    assert_eq!(texts, ["sp_who 1", "SELECT a FROM t", "(SELECT 2)", "again:", "GOTO again"]);
}

#[test]
fn go_separates_only_on_a_line_of_its_own() {
    let script = "PRINT '\nGO\n'\n go -- first\n/*\nGO\n*/ PRINT 2\nGO 2\nGO\nGOTO x";
    assert_eq!(
        Vec::from_iter(split_script(script)),
        [(1, "PRINT '\nGO\n'\n"), (5, "/*\nGO\n*/ PRINT 2\n"), (5, "/*\nGO\n*/ PRINT 2\n"), (10, "GOTO x")]
    );
}

#[test]
fn repeats_take_no_room() {
    let script = "PRINT 1\nGO 65535\n".repeat(10_000);
    assert_eq!(split_script(&script).nth(65_535), Some((3, "PRINT 1\n")));
}

#[test]
fn names_in_text_need_no_brackets() {
    let shown = |text| parse_name(text).map(|name| name.to_string());
    assert_eq!(shown("d..[a.]]b]").as_deref(), Some("d..a.]b"));
    assert_eq!(shown("dbo.order").as_deref(), Some("dbo.order"));
    assert_eq!([shown("a.b.c.d.e"), shown("a."), shown("[a")], [None, None, None]);
}

#[test]
fn references_leave_out_what_is_no_object() {
    let batch =
        "CREATE PROCEDURE p AS WITH c AS (SELECT * FROM s.a) UPDATE x SET n = s.f(1) FROM c, #t, @v, b x EXEC q";
    let found = references(&parse_batch(batch, true).unwrap());
    let found: Vec<_> = found.iter().map(|it| (it.name.name.as_str(), it.role)).collect();
    let expected =
        [("p", Role::Created), ("a", Role::Read), ("b", Role::Changed), ("f", Role::Called), ("q", Role::Executed)];
    assert_eq!(found, expected);
}

/// With the stack that the plugin has.
fn on_a_large_stack(test: fn()) {
    assert!(std::thread::Builder::new().stack_size(8 << 20).spawn(test).is_ok_and(|thread| thread.join().is_ok()));
}

#[test]
fn depth_has_a_limit() {
    on_a_large_stack(|| {
        for (start, open, middle, close) in [
            ("PRINT ", "(", "1", ")"),
            ("PRINT ", "- ", "1", ""),
            ("PRINT ", "abs(", "1", ")"),
            ("PRINT ", "(SELECT ", "1", ")"),
            ("", "(", "SELECT 1", ")"),
            ("SELECT 1 WHERE ", "(", "1 = 1", ")"),
            ("SELECT 1 WHERE ", "NOT ", "1 = 1", ""),
            ("SELECT 1 FROM ", "(SELECT 1 a FROM ", "t", ") d"),
            ("SELECT 1 FROM t", " JOIN t", "", " ON 1 = 1"),
            ("", "BEGIN ", "RETURN", " END"),
            ("", "IF 1 = 1 ", "RETURN", ""),
        ] {
            let nested = |depth| fault(&[start, &open.repeat(depth), middle, &close.repeat(depth)].concat());
            assert_eq!(nested(MAX_NESTING as usize), "none", "{open}");
            assert!(nested(20_000).starts_with("191 "), "{open}");
        }
        assert_eq!(fault(&format!("PRINT 1{}", "+1".repeat(1000))), "none");
        assert!(fault(&format!("PRINT (1{0}){0}", "+1".repeat(600))).starts_with("8631 "));
    });
}

#[test]
fn lists_have_no_limit() {
    for (start, piece, end) in [
        ("SELECT 1 WHERE 1 = 1", " OR 1 + 1 = 2", ""),
        ("SELECT 1 WHERE 1 IN (1", ", 1 + 1", ")"),
        ("SELECT 1", " UNION ALL SELECT 1", ""),
        ("INSERT t VALUES (1)", ", (1)", ""),
        ("IF 1 = 1 RETURN", " ELSE IF 1 = 1 RETURN", ""),
    ] {
        assert_eq!(fault(&[start, &piece.repeat(10_000), end].concat()), "none");
    }
}

#[test]
fn damage_gives_a_tree_or_an_error_within_the_text() {
    let batches = Vec::from_iter(split_script(VALID).map(|it| it.1));
    for text in damaged(&batches, 3_000) {
        _ = split_script(&text);
        parse_name(&text);
        match parse_batch(&text, text.len().is_multiple_of(2)) {
            Ok(statements) => _ = references(&statements),
            Err(error) => assert!((1..=text.split('\n').count()).contains(&(error.line as usize)), "{text}"),
        }
    }
}
