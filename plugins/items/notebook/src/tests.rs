//! What no text may do to the readers of the two formats. What a notebook means is tested in e2e.

use crate::damage::damaged;
use crate::notebook::Language;
use crate::{ipynb, source};

const SOURCE: &str = r#"# Fabric notebook source

# METADATA ********************

# META {"kernel_info": {"name": "synapse_pyspark"}}

# MARKDOWN ********************

# A title
# MAGIC CELL ********************

# PARAMETERS CELL ********************

day = "é"

# CELL ********************

# MAGIC %%sql
# MAGIC SELECT 1

# METADATA ********************

# META {"language": "sparksql", "frozen": true}
"#;

#[test]
fn damage_gives_an_error_or_a_notebook_that_both_formats_hold() {
    let read = |text: &str| match text.starts_with('{') {
        true => ipynb::read(text),
        false => source::read(text, Language::named("python")),
    };
    let jupyter = ipynb::write(read(SOURCE).unwrap()).to_string();
    for text in damaged(&[SOURCE, &SOURCE.replace('\n', "\r\n"), &jupyter], 2_000) {
        let Ok(notebook) = read(&text) else { continue };
        let texts = Vec::from_iter(notebook.cells.iter().map(|it| it.text.clone()));
        for written in [source::write(&notebook), ipynb::write(notebook).to_string()] {
            assert_eq!(Vec::from_iter(read(&written).unwrap().cells.into_iter().map(|it| it.text)), texts, "{text}");
        }
    }
}
