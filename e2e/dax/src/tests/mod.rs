mod random;
mod reference;

use crate::{Native, run_files};
use case_files::on_all_cores;

#[test]
fn every_file_of_cases_passes() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).unwrap();
    let files = Vec::from_iter(folder.map(|it| it.unwrap().path()));
    assert!(files.len() > 1);
    let failures = run_files(&files, false);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// `DAX_MODELS` asks for more of them.
#[test]
fn the_engine_agrees_with_a_row_by_row_evaluator_on_random_models_and_queries() {
    let seeds = Vec::from_iter(0..std::env::var("DAX_MODELS").map_or(12, |it| it.parse().unwrap()));
    let failures = on_all_cores(&seeds, |seed| {
        let (mut choose, mut native, mut failures) = (fastrand::Rng::with_seed(*seed), Native::new()?, Vec::new());
        let model = random::model(&mut choose);
        native.add("random.tmdl", random::tmdl(&model));
        for _ in 0..25 {
            let query = random::query(&mut choose);
            native.max_unpruned = choose.bool().then_some(0);
            let cells =
                |row: &[dax_values::Value]| Vec::from_iter(row.iter().map(|it| it.as_number().map(|it| it as i64)));
            let given = native
                .query(&query.to_string())
                .map_err(|it| it.to_string())
                .map(|it| it[0].rows.iter().map(|it| cells(it)).collect());
            let wanted = Ok(model.answer(&query));
            failures.extend((given != wanted).then(|| format!("model {seed}: {query}\n{given:?}\n{wanted:?}")));
        }
        Ok(failures)
    });
    assert!(failures.concat().is_empty(), "{}", failures.concat().join("\n\n"));
}
