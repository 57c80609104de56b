//! Tests of the language as a whole. Each function's own tests are beside it.

use crate::check::{Fixture, cases, evaluate};
use crate::evaluate::Evaluator;
use crate::limits::{MAX_BUILT_BYTES, MAX_DEPTH, MAX_LENGTH, MAX_XML_DEPTH, MAX_XPATH_LENGTH};
use crate::parse::Parser;
use crate::{Reference, Template, functions};
use serde_json::Value;
use std::borrow::Cow;

cases! {
    text_is_kept_unless_it_starts_with_an_at_sign: r#"
        user@example.com => "user@example.com"
        @ => "@"
        @@ => "@"
        @@add(1, 2) @{3} => "@add(1, 2) @{3}"
        SELECT @@ROWCOUNT => "SELECT @@ROWCOUNT"
    "#
    interpolation_gives_text: r#"
        @{parameters('n')} => "42"
        DECLARE @x int = @{ add(1, 2) }; -- @@{x} @{'}'}@{null} => "DECLARE @x int = 3; -- @{x} }"
        a @{1 => error: expected '}', but the text ends
    "#
    literals: r#"
        @'it''s' => "it's"
        @createArray('', '''', -1, +2, .5, 1e-1, True, NULL) => ["", "'", -1, 2, 0.5, 0.1, true, null]
        @9223372036854775808 => error: not a valid 64-bit number
        @concat('a) => error: the quote is never closed
        @concat("a") => error: single quotes
        @length([1]) => error: use createArray()
    "#
    selection: r#"
        @activity('Look up').output.value[0][parameters('key')] => 7
        @activity('Look up').output.value[0].note?.a?[0] => null
        @variables('list')?[3] => null
        @variables('list')[3] => error: array index '3' is outside bounds (0, 2) of array
        @item().size => error: property 'size' doesn't exist, available properties are 'name'
        @item()?.size.bytes => error: property 'bytes' cannot be selected from null
        @item().name?.x => error: cannot be selected from the string 'a.csv'
        @item()[0] => error: the integer 0 cannot be used to select from an object
    "#
    calls_are_checked_even_if_never_reached: r#"
        @if(true, 1, nope()) => error: the function 'nope' is not defined
        @if(true, 1, add(1)) => error: the function 'add' takes 2 arguments, but was given 1
        @concat() => error: takes at least 1 argument, but
        @add(1, 2) x => error: expected the end of the expression
    "#
}

#[test]
fn an_expression_may_span_lines() {
    assert_eq!(evaluate("@concat(\r\n\t'a',\n item()\n  .name\n) \n").unwrap(), "aa.csv");
}

#[test]
fn only_text_without_expressions_is_constant() {
    for (text, expected) in [("", true), ("@@a", true), ("a @@{b}", true), ("@1", false), ("a@{1}", false)] {
        assert_eq!(Template::parse(text).unwrap().is_constant(), expected, "{text}");
    }
}

#[test]
fn references_are_the_names_given_as_literals() {
    let text = "@{activity('A').output[variables('v')]} @{variables(parameters('p'))} @{variables('v')} \
        @{pipeline().Parameters['q'].x} @{pipeline().parameters?.r}";
    let expected = [
        Reference::Activity("A".into()),
        Reference::Variable("v".into()),
        Reference::Parameter("p".into()),
        Reference::Parameter("q".into()),
    ];
    assert_eq!(Template::parse(text).unwrap().references(), expected);
}

#[test]
fn selecting_from_the_scope_copies_nothing() {
    let expr = Parser::whole("first(coalesce(null, if(true, activity('Look up').output.value, 0))).id", 0).unwrap();
    let scope = Fixture::new();
    assert!(matches!(Evaluator::new(&scope).evaluate(&expr), Ok(Cow::Borrowed(_))));
}

#[test]
fn a_rendered_error_points_at_the_fault() {
    let text = "@concat(\r\n\t'é', item().nämé,\r\n'x')";
    let expected = "property 'nämé' doesn't exist, available properties are 'name' (line 2, column 14)
   'é', item().nämé,
               ^^^^";
    assert_eq!(evaluate(text).unwrap_err().render(text), expected);
}

#[test]
fn long_values_and_lines_are_cut() {
    let text = format!("@concat('{0}', int('{0}'))", "x".repeat(500));
    let rendered = evaluate(&text).unwrap_err().render(&text);
    assert!(rendered.contains("column 517") && !rendered.contains(&"x".repeat(61)), "{rendered}");
}

#[test]
fn limits_give_clear_errors() {
    let nested =
        |open: &str, inner: &str, close: &str, depth| format!("{}{inner}{}", open.repeat(depth), close.repeat(depth));
    for (text, expected) in [
        (nested("not(", "true", ")", 100_000), "nested more than 100 levels"),
        (nested("item()[", "0", "]", 100_000), "nested more than 100 levels"),
        (format!("'{}'", "x".repeat(MAX_LENGTH)), "longer than 8192 characters"),
        (format!("item(){}", ".a".repeat(100_000)), "longer than 8192 characters"),
        (nested("replace(", "'a'", &format!(", 'a', '{}')", "a".repeat(700)), 5), "more than 128 MB"),
        (format!("json('{}')", "[".repeat(5000)), "recursion limit"),
        (format!("xml('{}')", nested("<a>", "", "</a>", 1000)), "not valid XML"),
        (format!("xpath(xml('<a/>'), '{}')", "-".repeat(5000)), "longer than 1024 characters"),
    ] {
        let message = evaluate(&format!("@{text}")).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
    assert!(evaluate(&format!("{}@{{1}}", "x".repeat(MAX_LENGTH * 2))).is_ok());
}

#[test]
fn what_is_read_from_text_counts_as_built() {
    let many = |piece: &str| format!("replace(replace('{0}', 'a', '{0}'), 'a', '{piece}')", "a".repeat(100));
    // Leaves little room, so that the texts can be short.
    let ballast = "length(range(0, 100000)), ".repeat(MAX_BUILT_BYTES / size_of::<Value>() / 100_000);
    for text in [
        format!("json(concat('[[', {}, '0]]'))", many(&"0,".repeat(10))),
        format!("xml(concat('<r>', {}, '</r>'))", many(&"<b/>".repeat(3))),
        format!("xpath(xml(concat('{}', {}, '{}')), '//*')", "<r>".repeat(60), many("0123456789"), "</r>".repeat(60)),
    ] {
        let error = evaluate(&format!("@createArray({ballast}{text})")).map(drop).unwrap_err();
        assert!(error.message.contains("more than 128 MB") && error.span.len() == text.len(), "{error}");
    }
}

#[test]
fn the_deepest_expressions_fit_a_plugins_stack() {
    let deep = |name: &str, inner: String| {
        let depth = MAX_DEPTH - 2;
        format!("@{}{inner}{}", format!("{name}(").repeat(depth), ")".repeat(depth))
    };
    let depth = MAX_XML_DEPTH as usize - 1;
    let document = format!("xml('{}{}')", "<a>".repeat(depth), "</a>".repeat(depth));
    let query = |query: String| format!("xpath({document}, '{query}')");
    let texts = [
        deep("concat", format!("json({document})")),
        deep("string", query(format!("{}1", "1+".repeat(MAX_XPATH_LENGTH / 2 - 1)))),
        deep("string", query(format!("{}1", "-".repeat(MAX_XPATH_LENGTH - 1)))),
        deep("string", query(format!("{}a{}", "a[".repeat(300), "]".repeat(300)))),
        deep("formatDateTime", "utcNow()".into()),
    ];
    let thread = std::thread::Builder::new().stack_size(1 << 20);
    thread.spawn(move || texts.iter().for_each(|text| _ = evaluate(text))).unwrap().join().unwrap();
}

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "null", "true", "0", "-1", "3", "1.5", "1e308", "9223372036854775807", "-9223372036854775808", "''", "'é😀'",
    "'Month'", "'UTC+12'", "'0001-01-01T00:00+14:00'", "'9999-12-31 23:59:59'", "'{a:[1,'", "'//*|//@*'", "item()",
    "variables('list')", "xml(variables('doc'))",
];

fn random_call(rng: &mut fastrand::Rng, depth: usize) -> String {
    let function = rng.choice(functions::all().collect::<Vec<_>>()).unwrap();
    let count = rng.usize(*function.arity.start()..=*function.arity.end().min(&4));
    let mut argument = || match rng.u8(..4) {
        0 if depth > 0 => random_call(rng, depth - 1),
        _ => rng.choice(VALUES).unwrap().to_string(),
    };
    format!("{}({})", function.name, (0..count).map(|_| argument()).collect::<Vec<_>>().join(","))
}

#[test]
fn random_input_never_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    let scope = Fixture::new();
    for _ in 0..20_000 {
        let mut text = format!("@{}", random_call(&mut rng, 2));
        if rng.u8(..4) == 0 {
            let at = text.floor_char_boundary(rng.usize(..=text.len()));
            text.insert_str(at, rng.choice(["@{", "}", "'", "?", ".", "[", "]", "(", "\n", "é", "@"]).unwrap());
            text.truncate(text.floor_char_boundary(rng.usize(at..2 * text.len())));
        }
        if let Err(error) = Template::parse(&text).and_then(|template| template.evaluate(&scope)) {
            assert!(text.get(error.span.clone()).is_some(), "{text}");
            error.render(&text);
        }
    }
}

#[test]
fn the_docs_list_every_function() {
    let docs = include_str!("../../../docs/expressions.md");
    for function in functions::all() {
        assert!(docs.contains(&format!("`{}`", function.name)), "{}", function.name);
    }
}
