//! What no text may do to the parser. The language's own cases are in e2e.

use crate::damage::damaged;
use crate::query;

const VALID: [&str; 4] = [
    "DEFINE VAR n = 1.5e3 MEASURE 'It''s'[M]]] = SUM(T[a]) EVALUATE T ORDER BY T[a] DESC, [M] START AT 1",
    r#"EVALUATE ROW("a""b", -2 ^ .5 * 3 & "é", "d", dt"2020-06-25 13:05:09") // why"#,
    "EVALUATE FILTER(T, NOT (T[a], T[b]) IN {(1, 2)} && T[Day].[Year] >= 2026 || /* or */ [M] <> 0)",
    "EVALUATE VAR t = TOPN(1, T, , ASC) -- first\nRETURN t\nEVALUATE {1}",
];

#[test]
fn damage_gives_a_tree_or_an_error_within_the_text() {
    let read = |text: &str| query(text, &|_, _| Some("Dates".into()));
    VALID.iter().for_each(|text| assert!(read(text).is_ok(), "{text}"));
    for text in damaged(&VALID, 5_000) {
        // An offset that is outside the text is told as its first line, so the text starts on the second.
        let text = format!("\n{text}");
        let Err(error) = read(&text) else { continue };
        assert!(!error.within(&text, |line, _| line.to_string()).message.starts_with("1 "), "{text}");
    }
}
