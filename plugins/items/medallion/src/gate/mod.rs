//! The save gate: all that is wrong with a project and can be known without loading a row.

mod columns;
mod project;
mod rules;

pub use columns::Shape;

use crate::config::{Entity, Problem, Project, Stage};
use crate::site::{Home, Site};
use crate::sql::counted;
use plugin_sdk::{Error, Result};
use std::collections::BTreeMap;
use std::fmt::Display;

pub struct Verdict {
    pub problems: Vec<Problem>,
    /// By the name of an entity.
    pub shapes: BTreeMap<String, Shape>,
}

/// What is found in one entity.
struct Review<'a> {
    project: &'a Project,
    entity: &'a Entity,
    problems: Vec<Problem>,
    /// The source's columns, one of which a misspelt name may mean.
    offered: Vec<String>,
}

impl Review<'_> {
    fn error(&mut self, place: &str, message: impl Display, fix: impl Display) {
        self.problems.push(self.entity.document.problem(place, message, fix));
    }
}

pub fn examine(home: &Home, project: &Project, stage: Stage) -> Result<Verdict> {
    let mut problems = [home.problems.clone(), project.problems.clone()].concat();
    let mut shapes = BTreeMap::new();
    // What a file that cannot be read would have declared is missed everywhere.
    if problems.is_empty() {
        problems.extend(project::problems(project));
        let site = Site::find(home, project, stage)?;
        for entity in &project.entities {
            let mut review = Review { project, entity, problems: Vec::new(), offered: Vec::new() };
            review.settings();
            let is_readable = review.problems.iter().all(|it| !it.is_error());
            let shape = if is_readable { review.columns(&site, &shapes)? } else { Shape::unknown() };
            review.standards();
            shapes.insert(entity.name.clone(), shape);
            problems.append(&mut review.problems);
        }
    }
    problems.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    problems
        .iter_mut()
        .for_each(|it| it.file = format!("{}/{}", home.item.source, it.file).trim_start_matches("./").into());
    Ok(Verdict { problems, shapes })
}

pub fn require(home: &Home, project: &Project, stage: Stage) -> Result<BTreeMap<String, Shape>> {
    let Verdict { problems, shapes } = examine(home, project, stage)?;
    let errors = Vec::from_iter(problems.iter().filter(|it| it.is_error()).map(Problem::to_string));
    if errors.is_empty() {
        return Ok(shapes);
    }
    let message =
        format!("the project has {}, so nothing was done\n\n{}", counted(errors.len(), "error"), errors.join("\n"));
    Err(Error::failed(message).with_code("InvalidProject"))
}

/// Letters, digits and `_`, as a table or a variable is named.
fn is_word(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.len() <= 100
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}
