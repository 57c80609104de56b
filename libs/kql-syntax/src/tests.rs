//! What no text may do to the parser. The language's own cases are in e2e.

use crate::damage::damaged;
use crate::{command, is_command, query, script};

const VALID: [&str; 12] = [
    "let f = (T: (*), n: long = 1) { T | take n }; set notruncation; T | invoke f() | count",
    r#"print a = -1.5e3 * 0x1F % 2d, h'\u00e9' @"b""c", datetime(2026-01-01), dynamic({"a": [1, null]}).a[0]"#,
    "T | where a !in~ ('x') and b between (1 .. 2) or ['c d'] !has_cs ```e``` // why\n| project-away a*",
    "T | summarize (x, y) = arg_max(a, *) by bin(t, 1h) | top 3 by x asc nulls last | render piechart with (title = 'a')",
    "union withsource = s T*, (range x from 1 to 9 step 2) | join kind = leftouter (U) on $left.a == $right.b",
    "datatable(a: string) ['x'] | parse a with * 'x' n: long | mv-apply b to typeof(real) on (take 1)",
    "T | make-series sum(a) default = 0 on t from 1 to 9 step 1 by k | scan with (step s: true => a = 1;)",
    "search in (T) a: 'x' | make-graph a --> b | graph-match (n)-[e*1..3]->(m) project n",
    ".create table T (a: long, b: string) with (folder = 'raw')",
    ".create-or-alter function f(x: long) { x + 1 }",
    ".ingest inline into table T <|\n1,\"a\"",
    ".execute database script <|\n.set-or-append T <| print 1\n.show tables | count",
];

#[test]
fn damage_gives_a_tree_or_an_error_within_the_text() {
    let errors = |text: &str| match is_command(text) {
        true => [command(text).err(), script(text).err()],
        false => [query(text).err(), None],
    };
    VALID.iter().for_each(|text| assert_eq!(errors(text), [None, None], "{text}"));
    for text in damaged(&VALID, 3_000) {
        // An offset that is outside the text, or inside a letter, gives no position.
        assert!(errors(&text).iter().flatten().all(|it| it.position.is_some()), "{text}");
    }
}

#[test]
fn chains_inside_one_another_count_together() {
    let chain = ".a".repeat(200);
    let nested = |depth| query(&format!("print {}a{}", "(".repeat(depth), format!("{chain})").repeat(depth)));
    assert!(nested(5).is_ok());
    assert!(nested(6).unwrap_err().message.contains("1000 operators deep"));
    assert!(query(&format!("print a{}", format!(" or a{chain} + a{chain}").repeat(6))).is_ok());
}
