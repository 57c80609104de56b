//! What is wrong with an item's `.sql` files: each that does not parse, or else what does not bind.

use crate::platform::{Collector, Sandbox};
use crate::{databases, project, properties};
use plugin_sdk::catalog::Item;
use plugin_sdk::checks::{Place, Report};
use plugin_sdk::{Error, Result};
use std::rc::Rc;
use tsql_project::Files;
use tsql_values::CollationName;

const OF_MISSING_OBJECT: [u32; 5] = [208, 911, 2812, 4121, 5313];

const FIX: &str = "correct the statement, since Fabric would refuse it";

pub fn check(item: &Item, report: &mut Report) -> Result<()> {
    for fault in project::files(item, Files::is_wanted)?.syntax_errors(&item.name) {
        report.failure("bad-sql", Place::IN_MESSAGE, classified(project::located(item, fault)), FIX);
    }
    if !report.findings.is_empty() {
        return Ok(());
    }
    let collation = properties::collation(item, &project::Settings::default())?;
    match project::apply_quietly(item, collation) {
        Err(error) => report.failure("bad-sql", Place::IN_MESSAGE, classified(error), FIX),
        Ok(notes) => {
            notes.into_iter().for_each(|note| noted(note, report));
            return check_procedures(item, collation, report);
        }
    }
    Ok(())
}

/// Fabric looks for a procedure's tables only when it is called, and a run may have made them by then.
fn check_procedures(item: &Item, collation: CollationName, report: &mut Report) -> Result<()> {
    let project = project::files(item, Files::is_wanted)?
        .read(&databases::name(item))
        .map_err(|it| project::located(item, it))?;
    let session = Sandbox::as_owner(item, Rc::new(Collector::default()))?.open_unprepared(collation)?;
    project.examine(&session).into_iter().for_each(|it| unbound(project::located(item, it), report));
    Ok(())
}

/// Nothing is known of a database that has no definition.
pub fn check_query(item: &Item, text: &str, report: &mut Report) -> Result<()> {
    if item.is_blank()? || text.lines().any(|it| it.trim().eq_ignore_ascii_case("GO")) {
        return Ok(());
    }
    let collation = properties::collation(item, &project::Settings::default())?;
    let session = Sandbox::as_owner(item, Rc::new(Collector::default()))?.open_unprepared(collation)?;
    for fault in session.examine_text(text).unwrap_or_else(|error| vec![error]) {
        unbound(Error::invalid(&fault.message).within(format_args!("its T-SQL for `{}`", item.name)), report);
    }
    Ok(())
}

fn unbound(error: Error, report: &mut Report) {
    match OF_MISSING_OBJECT.iter().any(|it| error.message.contains(&format!("Msg {it}"))) {
        true => report.warning(
            "unbound-sql",
            Place::IN_MESSAGE,
            error.message,
            "correct the name, unless a run makes the object",
        ),
        false => report.failure("bad-sql", Place::IN_MESSAGE, classified(error), FIX),
    }
}

fn classified(error: Error) -> Error {
    if error.message.contains("supported by Muslin") { Error::unsupported(error.message) } else { error }
}

/// A table of another database may be one that only a run makes.
fn noted(note: String, report: &mut Report) {
    let missing = note.split_once("Invalid object name '").and_then(|it| it.1.split('\'').next());
    match missing.map(|it| it.matches('.').count() > 1) {
        Some(false) => report.error("bad-sql", Place::IN_MESSAGE, &note, "correct the name, or add the object's file"),
        Some(true) => {
            report.warning("unbound-sql", Place::IN_MESSAGE, &note, "seed the table in muslin.toml to check the rest")
        }
        None => {}
    }
}
