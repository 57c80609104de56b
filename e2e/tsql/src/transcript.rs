//! A batch's events, as the lines of a record.

use crate::cells::show;
use relational::session::{Column, Event};

/// SQL Server's remarks on a terminated statement, a new database, a new language and a new name.
const CHATTER: [i32; 4] = [3621, 5701, 5703, 15_477];

#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub is_sorted: bool,
    pub has_names: bool,
    pub has_types: bool,
    pub has_counts: bool,
    pub has_messages: bool,
}

pub fn transcript(events: &[Event], flags: Flags) -> Vec<String> {
    let (mut lines, mut rows, mut columns) = (Vec::new(), Vec::new(), None::<&[Column]>);
    let joined = |cells: Vec<String>| cells.join("|");
    for event in events {
        if !matches!(event, Event::Rows(_)) {
            if flags.is_sorted {
                rows.sort();
            }
            lines.append(&mut rows);
        }
        match event {
            Event::Columns(all) => {
                lines.extend(columns.replace(all).map(|_| "--".into()));
                let name = |it: &Column| if it.name.is_empty() { "(empty)".into() } else { it.name.clone() };
                let declared =
                    |it: &Column| format!("{}{}", it.declared, if it.is_nullable { "" } else { " not null" });
                lines.extend(flags.has_names.then(|| joined(all.iter().map(name).collect())));
                lines.extend(flags.has_types.then(|| joined(all.iter().map(declared).collect())));
            }
            Event::Rows(all) => {
                let columns = columns.unwrap_or_default();
                rows.extend(
                    all.iter().map(|row| joined(columns.iter().zip(row).map(|(it, value)| show(it, value)).collect())),
                );
            }
            Event::Done { count: Some(count), .. } if flags.has_counts => lines.push(format!("count: {count}")),
            Event::Info(it) if !CHATTER.contains(&it.number) => {
                lines.push(format!(
                    "print: {}",
                    if it.text.is_empty() { "(empty)" } else { &it.text }.replace('\n', "⏎")
                ));
            }
            Event::Error(it) if flags.has_messages => {
                lines.push(format!("error: {} line {} {}", it.number, it.line, it.text))
            }
            Event::Error(it) => lines.push(format!("error: {}", it.number)),
            _ => {}
        }
    }
    lines.append(&mut rows);
    lines
}
