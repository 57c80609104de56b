//! What no text may do to the readers. What a model means is tested in e2e.

use crate::damage::damaged;
use crate::power_query::locate;
use crate::{Database, Formula, Model, from_tmdl};

const VALID: [&str; 3] = [
    "database\n\tcompatibilityLevel: 1604\nmodel M\n\tculture: en-US\n\tref table T\n\
     relationship r\n\tfromColumn: 'It''s'.a\n\ttoColumn: T.'b c'\n\tisActive: false\n\
     role R\n\tmember a@b.c\n\ttablePermission T = [a] > 1\n\t\tcolumnPermission a = none\n",
    "/// Sales\ntable T\n  measure M = ```\n      1 +\n      2\n      ```\n    formatString: \"0\"\"\"\n\
     \x20 column a =\n      1\n    isHidden\n  calculationGroup\n    precedence: 1\n    calculationItem I = 2\n",
    "expression Host = \"a\" & \"#(lf)b\" meta [IsParameterQuery = true]\n\
     expression E =\n\t\tlet S = Sql.Database(Host, \"d\"), // first\n\
     \t\t#\"T 1\" = S{[Schema = \"dbo\", Item = \"t\"]}[Data] in #\"T 1\"\n",
];

fn read(text: &str) -> Result<Option<Model>, String> {
    let json = from_tmdl(&[("file".into(), text.into())])?;
    Ok(serde_json::from_value::<Database>(json).ok().map(|it| it.model))
}

#[test]
fn damage_gives_a_model_or_an_error_within_the_text() {
    VALID.iter().for_each(|text| assert!(read(text).unwrap().is_some(), "{text}"));
    for text in damaged(&VALID, 2_000) {
        let is_inside = |place: &str| (1..=text.lines().count()).any(|line| place == format!("file, line {line}"));
        match read(&text) {
            Err(error) => assert!(is_inside(error.split_once(':').unwrap().0), "{text}"),
            Ok(model) => {
                let model = model.unwrap_or_default();
                for formula in model.expressions.iter().map(|it| &it.expression) {
                    assert!(formula.origin.is_none() || is_inside(&formula.place(1)), "{text}");
                    _ = locate(&model, &formula.text);
                }
            }
        }
    }
}

#[test]
fn an_empty_formula_is_on_the_line_of_its_name() {
    assert_eq!(read("expression E =").unwrap().unwrap().expressions[0].expression.place(1), "file, line 1");
}

#[test]
fn an_origin_that_a_definition_makes_up_does_not_overflow() {
    let formula = Formula { text: String::new(), origin: Some(("file".into(), usize::MAX)) };
    assert_eq!(formula.place(2), format!("file, line {}", usize::MAX));
}

#[test]
fn steps_that_double_are_refused() {
    let steps = String::from_iter((0..40).map(|it| format!(", a{} = a{it} & a{it}", it + 1)));
    let error = locate(&Model::default(), &format!("let a0 = \"x\"{steps} in a40")).unwrap_err();
    assert!(error.contains("2000 parts"), "{error}");
}
