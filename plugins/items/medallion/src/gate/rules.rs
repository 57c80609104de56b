//! Whether an entity's settings fit together, and meet its layer's standards.

use super::{Review, is_word};
use crate::config::entity::Check;
use crate::config::{Mode, OnFail, RequiredCheck, Rule, SameLayerReads, choose, listed, meaning, word};
use crate::load::checks::rules;
use crate::{python, sql, status};
use std::fmt::Display;

impl Review<'_> {
    pub(super) fn settings(&mut self) {
        self.name();
        self.source();
        self.load();
        self.steps();
        self.promises();
        let (project, entity) = (self.project, self.entity);
        let position = |name: &str| project.entities.iter().position(|it| it.name == name);
        for (place, read) in entity.reads() {
            match project.entity(read) {
                Err(absent) => self.error(&place, absent.message, absent.hint.unwrap_or_default()),
                Ok(other) if project.layer_index(other.layer()) > project.layer_index(entity.layer()) => {
                    self.error(&place, format!("`{read}` is in a later layer"), "read this layer or an earlier one");
                }
                Ok(_) if position(read) >= position(&entity.name) => {
                    self.error(&place, format!("reading `{read}` makes a loop"), "let one of them read something else");
                }
                Ok(_) => {}
            }
        }
    }

    fn name(&mut self) {
        let (project, entity) = (self.project, self.entity);
        let same_table = |it: &&crate::config::Entity| {
            it.name.replace('.', "_").eq_ignore_ascii_case(&entity.name.replace('.', "_"))
        };
        if !entity.name.contains('.') || !is_word(entity.table()) || entity.table().starts_with("scratch_") {
            let fix = "write `layer.table`, with letters, digits and `_`, and no `scratch_` in front";
            self.error("name", format!("`{}` cannot name an entity", entity.name), fix);
        } else if let Err(absent) = project.layer(entity.layer()) {
            self.error("name", absent.message, absent.hint.unwrap_or_default());
        } else if let Some(twin) =
            project.entities.iter().filter(same_table).find(|it| it.document.path < entity.document.path)
        {
            self.error(
                "name",
                format!("`{}` is also declared in {}", twin.name, twin.document.path),
                "rename or remove one",
            );
        }
    }

    fn source(&mut self) {
        let source = &self.entity.source;
        let has_files = source.files.is_some() || source.landing.is_some();
        let kinds = [&source.entity, &source.files, &source.landing, &source.table, &source.link];
        if source.link.is_some() {
            self.error(
                "source/link",
                "links to other teams' products are not supported",
                "give the table's address as `table`",
            );
        } else if kinds.into_iter().flatten().count() != 1 {
            self.error("source", "a source is one of `entity`, `files`, `landing` and `table`", "give exactly one");
        }
        let is_outside = |path: &str| {
            !path.contains("://")
                && (path.starts_with(['/', '\\']) || path.contains(':') || path.split(['/', '\\']).any(|it| it == ".."))
        };
        for (key, path) in [("files", &source.files), ("landing", &source.landing), ("table", &source.table)] {
            if path.as_deref().is_some_and(|it| is_outside(it) || key != "table" && it.contains("://")) {
                self.error(
                    &format!("source/{key}"),
                    format!("`{key}` leads out of its folder"),
                    "give a path within it",
                );
            }
        }
        let for_files = [
            ("new_files_only", source.new_files_only.is_some()),
            ("format", source.format.is_some()),
            ("delimiter", source.delimiter.is_some()),
            ("header_row", source.header_row.is_some()),
            ("encoding", source.encoding.is_some()),
            ("null_value", source.null_value.is_some()),
        ];
        for (key, _) in for_files.iter().filter(|it| it.1 && !has_files) {
            self.error(
                &format!("source/{key}"),
                format!("`{key}` is for files, and this source is a table"),
                "remove it",
            );
        }
        if source.delimiter.as_deref() == Some("") {
            self.error("source/delimiter", "the delimiter is empty", "remove it, and it is found from the file");
        }
    }

    fn load(&mut self) {
        let (load, mode) = (&self.entity.load, self.entity.load.mode);
        let misplaced = [
            ("surrogate_key", load.surrogate_key.is_some() && !mode.is_dimension()),
            ("track", load.track.is_some() && mode != Mode::Scd2),
            ("effective", load.effective.is_some() && mode != Mode::Scd2),
        ];
        for (key, _) in misplaced.iter().filter(|it| it.1) {
            self.error(
                &format!("load/{key}"),
                format!("`{key}` does not go with the mode `{}`", word(&mode)),
                "remove it, or change `mode`",
            );
        }
        let idle = [
            ("batch_by", load.batch_by.is_some(), "every load streams, in little memory"),
            ("memory_guard", load.memory_guard.is_some(), "every load streams, in little memory"),
            ("watermark", load.watermark.is_some() && mode == Mode::Full, "a full load reads every row"),
        ];
        for (key, _, why) in idle.iter().filter(|it| it.1) {
            let problem = self.entity.document.problem(
                &format!("load/{key}"),
                format!("`{key}` has no effect: {why}"),
                "remove it",
            );
            self.problems.push(problem.into_warning());
        }
        if mode.is_dimension() && self.entity.contract.keys.is_empty() {
            self.error("load/mode", "a dimension needs a business key", "set `keys` under [contract]");
        }
    }

    fn steps(&mut self) {
        let (project, entity) = (self.project, self.entity);
        for (at, clean) in entity.clean.iter().enumerate() {
            let is_second = clean.dedupe_keep.is_some() && entity.clean[..at].iter().any(|it| it.dedupe_keep.is_some());
            if is_second
                || clean.changes_values() == clean.dedupe_keep.is_some()
                || clean.dedupe_keep.is_some() && !clean.column.is_empty()
            {
                let fix = "give it `trim`, `case`, `replace`, `null_if` or `fill_null`; one block may have `dedupe_keep` alone";
                self.error(
                    &format!("clean/{at}"),
                    "a [[clean]] block either changes values, or drops rows that repeat the keys",
                    fix,
                );
            }
        }
        for (at, block) in entity.keys.iter().enumerate() {
            if !project.key_tables.contains_key(&block.table) {
                let name = &block.table;
                self.error(
                    &format!("keys/{at}/table"),
                    format!("there is no key table `{name}`"),
                    format!("add the file metadata/keys/{name}.toml"),
                );
            } else if block.business_key.is_empty() {
                self.error(&format!("keys/{at}/business_key"), "the business key has no column", "name one");
            }
        }
        for (at, lookup) in entity.lookup.iter().enumerate() {
            let Ok(dimension) = project.entity(&lookup.dimension) else { continue };
            let (keys, name) = (&dimension.contract.keys, &dimension.name);
            if !dimension.load.mode.is_dimension() {
                self.error(
                    &format!("lookup/{at}/dimension"),
                    format!("`{name}` is not a dimension"),
                    "load it as `scd1` or `scd2`",
                );
            } else if !lookup.on.is_empty() && lookup.on.len() != keys.len() {
                self.error(
                    &format!("lookup/{at}/on"),
                    format!("`{name}` has the keys {}", listed(keys)),
                    "name a column for each, in that order",
                );
            }
        }
        let all = rules(entity);
        for (at, Check { column, not_null, unique, min, max, allowed, pattern, .. }) in entity.check.iter().enumerate()
        {
            let needs_column =
                *not_null || *unique || min.is_some() || max.is_some() || !allowed.is_empty() || pattern.is_some();
            let is_twin = |rule: &crate::load::checks::Rule| all.iter().any(|it| it.name == rule.name && it.index < at);
            if all.iter().all(|it| it.index != at) {
                let fix = "give it `not_null`, `unique`, `min`, `max`, `allowed`, `pattern`, `expr` or `python`";
                self.error(&format!("check/{at}"), "this check checks nothing", fix);
            } else if needs_column && column.is_empty() {
                self.error(&format!("check/{at}"), "this check needs a column", "add `column = \"NAME\"`");
            } else if let Some(rule) = all.iter().find(|it| it.index == at && is_twin(it)) {
                self.error(
                    &format!("check/{at}/name"),
                    format!("two checks are named `{}`", rule.name),
                    "give each a `name` of its own",
                );
            }
        }
        for (place, function) in entity.functions() {
            let (path, name) = (meaning::module_path(function), function.split_once(':').map_or("", |it| it.1));
            match project.files.get(&path).filter(|_| path.starts_with("transforms/")) {
                _ if name.is_empty() => {
                    self.error(&place, format!("`{function}` names no function"), "write `transforms.FILE:FUNCTION`")
                }
                None => {
                    self.error(&place, format!("there is no {path}"), "put the function in a file under transforms/")
                }
                Some(code) if !sql::has_word(code, name) => {
                    let defined = code.lines().filter_map(|it| it.strip_prefix("def ")?.split('(').next());
                    self.error(&place, format!("{path} has no function `{name}`"), choose(name, defined));
                }
                Some(_) => {}
            }
        }
    }

    fn promises(&mut self) {
        if let Some(freshness) = &self.entity.freshness {
            if freshness.by.as_deref().is_some_and(|it| status::daily_time(it).is_none()) {
                self.error("freshness/by", "this is not a time of day", "write `07:00` for UTC, or `07:00+02:00`");
            }
            if freshness.within_hours.map_or(freshness.by.is_none(), |it| it.is_nan() || it <= 0.0) {
                self.error("freshness/within_hours", "nothing is promised", "give `by`, or `within_hours` above 0");
            }
        }
        if let Some(objectives) = &self.entity.objectives {
            if objectives.runs.is_some_and(|it| (it as usize) < status::FEWEST_RUNS) {
                self.error(
                    "objectives/runs",
                    "so few runs say nothing",
                    format!("count {} or more", status::FEWEST_RUNS),
                );
            }
            if objectives.success_rate.is_some_and(|it| !(0.0..=100.0).contains(&it)) {
                self.error("objectives/success_rate", "this is not a percentage", "give 0 to 100");
            }
        }
    }

    /// The rules that an exception can lift.
    pub(super) fn standards(&mut self) {
        let (project, entity) = (self.project, self.entity);
        let Ok(layer) = project.layer(entity.layer()) else { return };
        let (keys, name) = (&entity.contract.keys, &layer.name);
        if layer.require_keys && keys.is_empty() {
            self.breach(
                Rule::RequireKeys,
                "contract",
                format!("every table of `{name}` has keys"),
                "set `keys` under [contract]",
            );
        }
        let binding = || entity.check.iter().filter(|it| it.on_fail != OnFail::Warn);
        let is_filled = |key| binding().any(|it| it.not_null && it.column.contains(key));
        let is_unique = binding().any(|it| it.unique && it.column.iter().all(|it| keys.contains(it)));
        for (required, rule, is_met, setting) in [
            (RequiredCheck::KeyNotNull, Rule::KeyNotNull, keys.iter().all(is_filled), "not_null"),
            (RequiredCheck::KeyUnique, Rule::KeyUnique, is_unique, "unique"),
        ] {
            if layer.required_checks.contains(&required) && !keys.is_empty() && !is_met {
                let fix = format!(
                    "add a [[check]] with `column = {keys:?}` and `{setting} = true` that stops or quarantines"
                );
                self.breach(rule, "contract/keys", format!("`{name}` requires the check `{}`", word(&required)), fix);
            }
        }
        for (place, read) in entity.reads() {
            let Ok(other) = project.entity(read).and_then(|it| project.layer(it.layer())) else { continue };
            let is_listed =
                layer.reads_from.as_ref().is_none_or(|all| all.iter().any(|it| it.eq_ignore_ascii_case(&other.name)));
            if other.name == *name && project.layers.rules.same_layer_reads == SameLayerReads::Never {
                self.breach(
                    Rule::SameLayerReads,
                    &place,
                    format!("`{read}` is in the same layer"),
                    "read an earlier layer",
                );
            } else if other.name != *name && !is_listed {
                self.breach(
                    Rule::ReadsFrom,
                    &place,
                    format!("`{name}` may not read `{}`", other.name),
                    "add that to its `reads_from`",
                );
            }
        }
        for (place, function) in entity.functions() {
            let bare = function.rsplit(':').next().unwrap_or_default();
            if entity.owner.as_deref().is_none_or(|it| it.trim().is_empty()) {
                self.breach(
                    Rule::CustomCodeOwner,
                    &place,
                    format!("`{function}` has no owner"),
                    "set `owner` at the top",
                );
            }
            if !project.files.iter().any(|(path, code)| python::is_test(path) && sql::has_word(code, bare)) {
                self.breach(
                    Rule::CustomCodeTest,
                    &place,
                    format!("`{function}` has no test"),
                    "call it in a tests/test_*.py",
                );
            }
        }
    }

    fn breach(&mut self, rule: Rule, place: &str, message: String, fix: impl Display) {
        if !self.project.exceptions.iter().any(|it| it.entity == self.entity.name && it.rule == rule && it.holds()) {
            self.error(place, message, format!("{fix}, or add an exception to the rule `{}`", word(&rule)));
        }
    }
}
