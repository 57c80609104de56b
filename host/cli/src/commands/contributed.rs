//! The subcommands that plugins declare.

use super::Invocation;
use crate::arguments::{Arguments, Command, Contributed, Loading, Shared, Task};
use crate::screen::Message;
use crate::settings::Settings;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser};
use muslin_catalog::View;
use muslin_error::Result;
use muslin_runtime::commands::{self, ArgumentForm};
use muslin_runtime::{Actor, Registry};
use serde_json::Value;
use std::path::Path;

/// Plugins' manifests are read only for a command line that is not the host's own.
pub fn parse() -> Arguments {
    Arguments::try_parse().unwrap_or_else(|refusal| {
        let words = Vec::from_iter(std::env::args_os().map(|it| it.to_string_lossy().into_owned()));
        let given = words.windows(2).find(|pair| pair[0] == "--plugins").map(|pair| pair[1].as_str());
        let plugins = given.or_else(|| words.iter().find_map(|it| it.strip_prefix("--plugins="))).map(str::to_owned);
        let settings = Settings::read(Shared { data_dir: None, plugins, principal: None });
        let Ok(registry) = settings.and_then(|it| it.registry()) else { refusal.exit() };
        let matches = with_contributed(&registry).get_matches();
        let chosen = Vec::from_iter(std::iter::successors(matches.subcommand(), |(_, own)| own.subcommand()));
        let name = Vec::from_iter(chosen.iter().map(|it| it.0)).join(" ");
        let found = registry.commands().find(|it| it.1.name == name).zip(chosen.last());
        let (Some(((_, declared), (_, own))), Ok(shared)) = (found, Shared::from_arg_matches(&matches)) else {
            refusal.exit()
        };
        let command = read(&registry, declared, own).unwrap_or_else(|refusal| refusal.exit());
        Arguments { command: Command::Task(Task::Contributed(command)), shared }
    })
}

/// One that has the name of the host's own is left out.
pub fn with_contributed(registry: &Registry) -> clap::Command {
    let tops = registry.commands().filter(|(_, it)| !it.name.contains(' '));
    tops.fold(Arguments::command(), |all, (_, it)| match all.find_subcommand(&it.name) {
        Some(_) => all,
        None => all.subcommand(command(registry, it, &it.name)),
    })
}

fn command(registry: &Registry, declared: &commands::Command, word: &str) -> clap::Command {
    let below = registry.commands().filter_map(|(_, it)| {
        let (_, word) = it.name.rsplit_once(' ').filter(|(above, _)| *above == declared.name)?;
        Some(command(registry, it, word))
    });
    let own = clap::Command::new(word.to_owned()).about(&declared.about).args(declared.arguments.iter().map(argument));
    let below = Vec::from_iter(below);
    own.subcommand_required(!below.is_empty()).arg_required_else_help(!below.is_empty()).subcommands(below)
}

fn argument(declared: &commands::Argument) -> Arg {
    let argument = Arg::new(declared.name.clone()).help(&declared.about);
    match declared.form {
        ArgumentForm::Flag => argument.long(declared.name.clone()).action(ArgAction::SetTrue),
        ArgumentForm::Named => argument.long(declared.name.clone()).value_name(declared.name.to_uppercase()),
        form => argument.required(form == ArgumentForm::Required).value_name(declared.name.to_uppercase()),
    }
}

fn read(registry: &Registry, declared: &commands::Command, matches: &ArgMatches) -> Result<Contributed, clap::Error> {
    let value = |it: &commands::Argument| match it.form {
        ArgumentForm::Flag => Value::from(matches.get_flag(&it.name)),
        _ => matches.get_one::<String>(&it.name).cloned().into(),
    };
    let arguments = declared.arguments.iter().map(|it| (it.name.clone(), value(it))).collect();
    let mut source = None;
    for (argument, item_type) in declared.arguments.iter().filter_map(|it| Some((it, it.item.as_ref()?))) {
        let Some(typed) = matches.get_one::<String>(&argument.name) else { continue };
        let marker = registry.item_type(item_type).ok().and_then(|it| it.marker.as_deref()).unwrap_or_default();
        if !Path::new(typed).join(marker).is_file() {
            let message = format!("`{typed}` is not a folder with a `{marker}`\n");
            return Err(clap::Error::raw(clap::error::ErrorKind::InvalidValue, message));
        }
        source = Some((typed.into(), Loading::default()));
    }
    let base = std::env::current_dir().unwrap_or_default();
    Ok(Contributed { name: declared.name.clone(), arguments, base, source })
}

impl Contributed {
    /// An item that was loaded as part of a larger folder stays the item of that one.
    pub(super) fn widen_source(&mut self, view: &View) {
        let Some((folder, _)) = &mut self.source else { return };
        let Ok(home) = folder.canonicalize() else { return };
        let known = view.items.values().filter(|it| it.home.as_ref() == Some(&home));
        let origins = known.filter_map(|it| view.workspaces.get(&it.workspace_id)?.origin().map(Path::new));
        if let Some(outer) = origins.filter(|it| *it != home && home.starts_with(it)).min() {
            *folder = outer.to_owned();
        }
    }
}

impl Invocation {
    pub(super) async fn contributed(
        &self,
        actor: &Actor,
        Contributed { name, arguments, base, .. }: Contributed,
    ) -> Result<()> {
        let (text, error) = self.session.host.command(actor, (name, arguments), &base).await?;
        // Names are the user's text, so they may not steer the terminal.
        self.screen.show(Message::Data(text.replace(|it: char| it.is_control() && it != '\n', " ")))?;
        error.map_or(Ok(()), Err)
    }
}
