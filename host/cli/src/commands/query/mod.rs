//! `muslin query`: runs text in an item's own language and prints the rows.

mod cells;
mod script;

pub use script::run as run_script;

use super::Invocation;
use crate::arguments::Query;
use crate::screen::{Message, Screen};
use muslin_engine::formats::JsonPager;
use muslin_engine::query::render_table;
use muslin_engine::{Context, Rows};
use muslin_error::{Error, Result};
use muslin_runtime::Actor;
use relational::session::Client;

/// A table is laid out in memory and read by a person. `--json` streams every row.
const TABLE_ROWS: usize = 1_000;

const ROWS_PER_PAGE: u32 = 8_192;

impl Invocation {
    pub(super) async fn query(&self, actor: &Actor, arguments: Query) -> Result<()> {
        let (host, screen) = (&self.session.host, self.screen.clone());
        let item = self.session.queryable(None, &arguments.item)?;
        let query = async {
            if !host.has_sessions(&item) {
                let show = if arguments.json { print_array } else { print_table };
                return host.query(actor, &item, arguments.text, move |cx, rows| show(&*screen, cx, rows)).await;
            }
            let client = Client { application: "muslin query".to_owned(), ..Client::default() };
            let tell = |note| _ = screen.show(Message::Note(note));
            let (result, warning) = script::run(host, (actor, &item), client, arguments.text, tell).await?;
            warning.map_or(Ok(()), |it| screen.show(Message::Warning(it)))?;
            let show = if arguments.json { script::print_array } else { script::print_table };
            self.session.blocking(move |_| show(&*screen, result)).await
        };
        self.stop.run_until_cancelled(query).await.unwrap_or_else(|| Err(Error::cancelled()))
    }
}

fn print_table(screen: &dyn Screen, _: &Context, rows: Rows) -> Result<()> {
    screen.show(Message::Data(format!("{}\n", render_table(rows, TABLE_ROWS)?.trim_end())))
}

fn print_array(screen: &dyn Screen, cx: &Context, rows: Rows) -> Result<()> {
    let (mut pager, mut separator) = (JsonPager::new(rows), "[");
    while let Some((page, _)) = pager.next(cx, ROWS_PER_PAGE, u64::MAX)? {
        screen.wait_for_reader();
        // Each page is an array of its own.
        screen.show(Message::Data(format!("{separator}{}", &page[1..page.len() - 1])))?;
        separator = ",";
    }
    screen.show(Message::Data(if separator == "[" { "[]\n" } else { "]\n" }.to_owned()))
}
