//! Runs T-SQL natively, on the engine itself, with no plugin and no server.
//!
//! A file in `cases/` is a list of records with a blank line after each. It runs in a new, case-sensitive warehouse
//! named `test`. A line that starts with `#` between records is a comment.
//!
//! ```text
//! ok
//! CREATE TABLE t (a int, b varchar(5));
//! INSERT t VALUES (1, 'x'), (2, NULL)
//!
//! query sorted
//! SELECT a, b FROM t
//! ----
//! 1|x
//! 2|NULL
//!
//! error 8134 line 2 Divide by zero
//! PRINT 'first'
//! SELECT 1 / 0
//! ```
//!
//! | A record's first line | Its batch must |
//! | --- | --- |
//! | `ok` | Raise no error. Whatever it returns is ignored |
//! | `error NUMBER [line N] [TEXT]` | Raise this error first, on that line, with a message that contains TEXT |
//! | `query [FLAG]...` | Give exactly the lines after `----`, in order |
//!
//! | A line after `----` | Is |
//! | --- | --- |
//! | `1\|x` | A row. A cell is `NULL`, `(empty)`, `0x1F`, `2020-03-15 23:59:29.99` or the like. `⏎` is a line break |
//! | `--` | The start of each result but the first |
//! | `print: TEXT` | A message of severity 10 or less |
//! | `error: NUMBER` | An error |
//!
//! | Flag | Effect |
//! | --- | --- |
//! | `sorted` | The rows of each result are sorted as text |
//! | `names` | Each result starts with its columns' names: `a\|b` |
//! | `types` | Likewise with their types, and `not null` where that holds: `int not null\|varchar(5)` |
//! | `counts` | Each count is a line: `count: 2` |
//! | `messages` | An error has its line and its text too: `error: 8134 line 2 Divide by zero error encountered.` |
//!
//! A directive is one line. An EDITION is `warehouse`, `warehouse-ci` (case-insensitive) or `database` (a SQL database).
//!
//! | Directive | Does |
//! | --- | --- |
//! | `edition EDITION` | Before any record, chooses what `test` is |
//! | `database NAME EDITION` | Adds another to the workspace. From a warehouse, a SQL database's name finds its mirror |
//! | `connection NAME [DATABASE] [viewer]` | Sends the records after it through this connection, which its first use opens. The first is `main`. A `viewer` signs in as NAME, with that role alone |
//! | `file NAME` | Writes the lines after it to a file that `OPENROWSET` and `COPY INTO` find by a location that ends in NAME |
//!
//! Connections take turns on one thread, so a record that would wait for a lock needs `SET LOCK_TIMEOUT`.
//!
//! | Command | Does |
//! | --- | --- |
//! | `tsql-cases FILE...` | Runs these files |
//! | `tsql-cases --fill FILE...` | Also writes what each `query` gave after its `----`, for review |
//! | `tsql-cases --sql [--database \| --ci]` | Prints the events of the script on standard input, which may have `GO` lines |
//! | `tsql-cases --jsonl FILE [PATTERN]` | Runs the outside cases whose id or topic contains PATTERN |
//! | `tsql-cases --time FILE...` | Like `--sql`, but a batch at a time, with its times. The script may read the files. `RUST_LOG=muslin_planner=trace` adds each operator's rows and time |

mod cells;
pub mod outside;
mod platform;
pub mod records;
pub mod timing;
pub mod transcript;
pub mod workspace;

pub use case_files::{Result, on_all_cores};

#[cfg(test)]
mod tests;
