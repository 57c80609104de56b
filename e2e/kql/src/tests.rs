//! The files of records, and properties that hold for any rows.

use crate::Native;
use case_files::on_all_cores;

fn on_a_large_stack(test: impl Fn(&Native) + Sync) {
    let outcome = on_all_cores(&[()], |()| Native::new().map(|it| test(&it)).map(|()| Vec::new()));
    assert_eq!(outcome.concat(), [""; 0]);
}

fn sorted(native: &Native, query: &str) -> Vec<String> {
    let mut lines = native.lines(query, false).unwrap_or_else(|error| panic!("{query}: {error}"));
    lines.sort();
    lines
}

#[test]
fn every_file_of_records_passes() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).unwrap().map(|it| it.unwrap().path());
    let (files, fills) = (Vec::from_iter(files), false);
    assert!(!files.is_empty());
    let failures = crate::run_files(&files, fills);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A constant is computed by the language's own code, and a column by the engine's kernels.
#[test]
fn the_engine_computes_what_the_language_does() {
    let values: [(&str, &[&str]); 7] = [
        ("long", &["0", "-7", "3", "9223372036854775807", "4294967297", "long(null)"]),
        ("int", &["int(-2)", "int(2147483647)", "int(null)"]),
        ("real", &["0.0", "-0.0", "2.5", "-1e300", "real(nan)", "real(+inf)", "real(null)"]),
        ("string", &["''", "'12'", "'-0.5'", "'true'", "'Été à Zoë'", "'a-b c'", "'2020-02-29 01:02:03'", "' 7'"]),
        ("datetime", &["datetime(2024-02-29 23:59:59.9999999)", "datetime(1960-01-03 05:00)", "datetime(null)"]),
        ("timespan", &["90m", "-1tick", "7d", "timespan(null)"]),
        (
            "dynamic",
            &[
                "dynamic(3)",
                "dynamic(2.5)",
                "dynamic('3')",
                "dynamic('')",
                "dynamic(true)",
                "dynamic({'a':[1,'x']})",
                "dynamic(null)",
            ],
        ),
    ];
    let expressions = "X + Y; X - Y; X * Y; X / Y; X % Y; X == Y; X != Y; X < Y; X >= Y; X == 3; X != 2.5; 2.5 < X; bin(X, Y); \
        X has Y; X has 'B'; X contains_cs 'é'; X startswith 'ÉT'; X =~ 'TRUE'; X in (3, -7); X !in ('12', ''); X in~ ('TRUE'); \
        tolong(X); toint(X); toreal(X); tostring(X); tobool(X); todatetime(X); totimespan(X); isempty(X); isnull(X); coalesce(X, Y); \
        X.a[-1]; strlen(X); toupper(X); strcat(X, Y); substring(X, 1, 3); abs(X); round(X, 1); ceiling(X); extract('(.)-', 1, X); \
        getyear(X); dayofyear(X); hourofday(X); dayofweek(X); startofday(X); datetime_diff('hour', X, Y); iff(X > Y, X, Y)";
    on_a_large_stack(|native| {
        let (mut random, mut compared) = (fastrand::Rng::with_seed(7), 0);
        for expression in expressions.split(';').flat_map(|it| [it; 40]) {
            let first = random.choice(&values).unwrap();
            let second = if random.bool() { first } else { random.choice(&values).unwrap() };
            let [x, y] = [first, second].map(|it| *random.choice(it.1).unwrap());
            let folded = native.lines(&format!("let X = {x}; let Y = {y}; print v = {expression}"), true);
            let table = format!("datatable(X: {}, Y: {}) [{x}, {y}, {x}, {y}]", first.0, second.0);
            let computed = native.lines(&format!("{table} | project v = {expression} | take 1"), true);
            compared += usize::from(folded.is_ok());
            assert_eq!(folded.ok(), computed.ok(), "{expression} of {x} and {y}");
        }
        assert!(compared > 800, "{compared}");
    });
}

#[test]
fn a_view_equals_its_query_after_any_ingestions_and_deletions() {
    let queries = [
        "T | summarize count(), sum(n), avg(n), min(s), max(n), dcount(s), dcountif(n, n > 4), countif(s == 'a1') by k",
        "T | where n != 3 | summarize arg_max(id, *), percentile(n, 50) by k, odd = id % 2",
        "T | summarize arg_min(id, s), values = array_length(make_set(n)), all = array_length(make_list(n))",
        "T | summarize take_any(k) by bin(id, 2), k",
    ];
    on_a_large_stack(|native| {
        let (mut random, mut next) = (fastrand::Rng::with_seed(11), 0);
        sorted(native, ".create table T (id: long, k: long, n: long, s: string)");
        for (number, query) in queries.iter().enumerate() {
            sorted(native, &format!(".create materialized-view V{number} on table T {{ {query} }}"));
        }
        for round in 0..10 {
            let (count, salt) = (*random.choice(&[0, 1, 50, 9_000]).unwrap(), random.u8(..));
            let rows =
                format!("range id from {next} to {} step 1 | extend h = hash(id + {salt}, 1000)", next + count - 1);
            sorted(
                native,
                &format!(
                    ".append T <| {rows} | project id, k = h % 7, n = iff(h < 99, long(null), h % 9), s = strcat('a', h % 13)"
                ),
            );
            next += count;
            if round % 4 == 3 {
                sorted(native, &format!(".delete table T records <| T | where n == {}", random.u8(..9)));
            }
            for (number, query) in queries.iter().enumerate() {
                assert_eq!(sorted(native, &format!("V{number}")), sorted(native, query), "{query}");
            }
        }
        assert!(next > 20_000, "no view was compacted");
    });
}

#[test]
fn a_query_that_is_too_deep_or_too_long_is_refused() {
    let doubling = |first: &str, next: &str| {
        (0..40).fold(format!("let a0 = {first};"), |all, it| {
            format!("{all} let a{} = {};", it + 1, next.replace('@', &format!("a{it}")))
        })
    };
    let queries = [
        format!("print {}1{}", "(".repeat(9_000), ")".repeat(9_000)),
        format!("print 1{}", "| extend a = rand()  | where a > 0".repeat(9_000)),
        doubling("print 1", "union @, @") + "a40",
        doubling("rand()", "@ + @") + "print a40",
        doubling("(x: long) { x }", "(x: long) { @(x) + @(x) }") + "print a40(1)",
    ];
    on_a_large_stack(|native| {
        for query in &queries {
            let error = native.lines(query, false).unwrap_err().to_string();
            assert!(["deep", "steps", "nest"].iter().any(|it| error.contains(it)), "{error}");
        }
    });
}
