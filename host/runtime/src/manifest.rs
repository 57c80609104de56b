//! A plugin's `plugin.toml`: what it provides and what it needs, so that the host routes without compiling.

use crate::{Capability, ConnectionType, HostPattern, Limits, Schema, Sidecar};
use muslin_catalog::Role;
use muslin_error::{Error, Result};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub name: String,
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub needs: Vec<Capability>,
    /// What it asks for as well, but can work without.
    #[serde(default)]
    pub wants: Vec<Capability>,
    /// The hosts that it asks to call, besides the connection that it is given.
    #[serde(default)]
    pub hosts: Vec<HostPattern>,
    /// What it asks for, if the defaults are too little.
    pub limits: Option<Limits>,
    /// By the name of a type: the schema of an activity's or a dataset's `typeProperties`, or an item's `settings`.
    #[serde(default)]
    pub settings: BTreeMap<String, Schema>,
    #[serde(default)]
    pub item_types: Vec<ItemType>,
    #[serde(default)]
    pub activities: Vec<String>,
    #[serde(default)]
    pub activity_traits: Vec<ActivityTraits>,
    #[serde(default)]
    pub connectors: Vec<Connector>,
    #[serde(default)]
    pub connection_types: Vec<ConnectionType>,
    #[serde(default)]
    pub routes: Vec<Route>,
    #[serde(default)]
    pub services: Vec<ItemService>,
    #[serde(default)]
    pub sidecars: Vec<Sidecar>,
    #[serde(default)]
    pub programs: Vec<crate::sidecars::Program>,
    #[serde(default)]
    pub commands: Vec<crate::commands::Command>,
    #[serde(default)]
    pub subscriptions: Vec<crate::subscriptions::Subscription>,
    #[serde(default)]
    pub shortcut_kinds: Vec<crate::shortcuts::ShortcutKind>,
    /// By an error's code: the HTTP status with which its routes answer, where the error's kind gives another.
    #[serde(default)]
    pub statuses: BTreeMap<String, u16>,
    /// By the name of an item type that another plugin provides: jobs of its items that this plugin runs.
    #[serde(default)]
    pub jobs: BTreeMap<String, Vec<JobType>>,
}

/// What a plugin that starts these activity types needs to know of them. The WIT explains the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ActivityTraits {
    pub types: Vec<String>,
    pub secrets: Option<SecretHandover>,
    pub arguments: Vec<String>,
    pub ignores_connection: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretHandover {
    Marked,
    Listed,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ItemType {
    pub name: String,
    /// Other spellings that Git folders use.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// A folder that has a file of this name is an item of this type. It has no definition: its plugin reads the folder.
    pub marker: Option<String>,
    /// Its segment in Fabric's API, after `/v1/workspaces/{id}/`.
    pub collection: Option<String>,
    #[serde(default)]
    pub creation: Creation,
    /// The calls on its definition that Fabric's API answers with an operation. By default, both if `creation` is one.
    pub definition_operations: Option<Vec<DefinitionCall>>,
    /// Whether Fabric's API refuses to get or update its definition.
    #[serde(default)]
    pub no_definition: bool,
    /// The format that its definition is converted to for a client that names none.
    pub default_format: Option<String>,
    /// Likewise for Git and deployments.
    pub export_format: Option<String>,
    /// The types of the items that the host keeps beside each of this type, under the same name.
    #[serde(default)]
    pub companions: Vec<String>,
    /// The key in an item's state that holds the id of the item that owns it. It is deleted with its owner.
    pub owner_key: Option<String>,
    /// The type of an item that is made with each one that a client creates with no definition, and that it owns.
    pub default_child: Option<String>,
    /// Whether its `properties` depend on other items, so that they are not kept.
    #[serde(default)]
    pub describes_others: bool,
    /// Whether the plugin exports a reactor for items of this type.
    #[serde(default)]
    pub reacts: bool,
    /// Whether the plugin exports a checker for items of this type.
    #[serde(default)]
    pub checks: bool,
    /// Whether the plugin only keeps definitions of this type. Any other plugin that provides it then takes over.
    #[serde(default)]
    pub stored_only: bool,
    #[serde(default)]
    pub jobs: Vec<JobType>,
    /// The one of them that `muslin run` starts.
    pub default_job: Option<String>,
    /// Its top-level folders in OneLake.
    #[serde(default)]
    pub storage_roots: Vec<String>,
    /// The one of them where its managed tables are published. It is read-only to everybody.
    pub managed_root: Option<String>,
    /// Those of them that only its own plugin writes.
    #[serde(default)]
    pub own_roots: Vec<String>,
    /// Those of them that may hold shortcuts.
    #[serde(default)]
    pub shortcut_roots: Vec<String>,
    /// Whether the other items' tables that its queries read count as its sources, in lineage.
    #[serde(default)]
    pub consumes: bool,
    /// Whether the plugin exports sessions for items of this type. Queries then go through one.
    #[serde(default)]
    pub sessions: bool,
    /// Whether the plugin exports a language for items of this type.
    #[serde(default)]
    pub queryable: bool,
    /// By the name that `{{ITEM.name}}` has for it: a JSON pointer to `/displayName`, or into `/properties`.
    #[serde(default)]
    pub placeholders: BTreeMap<String, String>,
}

/// How Fabric's API answers a request to create an item.
#[derive(Clone, Copy, Default, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Creation {
    #[default]
    Immediate,
    /// With a long-running operation.
    Operation,
    /// Clients can neither create nor delete one.
    Refused,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum DefinitionCall {
    Get,
    Update,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobType {
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// A JSON pointer to the job's parameters, within the body of a request that starts it. With none, only a plugin
    /// starts the job.
    pub parameters: Option<String>,
    /// The name of a parameter that holds the rest of that body's `executionData`.
    pub rest: Option<String>,
}

impl JobType {
    fn is_named(&self, name: &str) -> bool {
        self.aliases.iter().chain([&self.name]).any(|it| it.eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Deserialize, Eq, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub name: String,
    /// `*` is any.
    pub method: String,
    /// The host looks up `{workspace}`, `{item}` and `{job}`. Any other `{name}` is a parameter, and a last `{name*}`
    /// is the rest of the path.
    pub path: String,
    /// The type that the item must have. With `{workspace}` alone, the route lists the content for each such item.
    #[serde(default)]
    pub item_type: String,
    /// The least that the caller must be in the workspace. By default, a Viewer.
    pub role: Option<Role>,
    /// Whether the body is bytes, and not JSON.
    #[serde(default)]
    pub raw: bool,
    /// Of the tokens that it takes, in place of Fabric's.
    pub audience: Option<String>,
    /// The HTTP status of a reply with content, if not 200.
    pub status: Option<u16>,
}

/// It is served at `[PREFIX]ITEM.NAME.fabric.microsoft.com`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ItemService {
    pub name: String,
    pub item_types: Vec<String>,
    #[serde(default)]
    pub prefixes: Vec<String>,
    /// What its paths start with. Any other is not found, whoever asks.
    pub paths: Vec<String>,
    /// Of the tokens that it takes, besides those for its own address.
    pub audiences: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Connector {
    pub binding: BindingKind,
    pub store_types: Vec<String>,
}

/// What a store is: an item, or a connection that is bound to a folder or a URL.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum BindingKind {
    Item,
    Folder,
    Url,
    /// A connection that is bound to an item.
    #[serde(rename = "stand-in")]
    StandIn,
    /// The plugin itself is the store, so a dataset names no connection.
    None,
}

impl BindingKind {
    fn adjective(self) -> String {
        match self {
            Self::None => "connectionless".to_owned(),
            Self::StandIn => "stand-in".to_owned(),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for BindingKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // As the key in `muslin.toml` is spelled.
        let kind = if *self == Self::StandIn { &Self::Item } else { self };
        formatter.write_str(&format!("{kind:?}").to_lowercase())
    }
}

impl ItemType {
    fn lacks_managed_root(&self) -> bool {
        self.managed_root.as_ref().is_some_and(|root| !self.storage_roots.contains(root))
    }

    pub fn is_operation(&self, call: DefinitionCall) -> bool {
        self.definition_operations.as_ref().map_or(self.creation == Creation::Operation, |calls| calls.contains(&call))
    }

    /// A job by its name or an alias, in any letter case. `DefaultJob` is Fabric's name for the default one.
    pub(crate) fn job(&self, name: &str) -> Result<&JobType> {
        let name = self.default_job.as_deref().filter(|_| name.eq_ignore_ascii_case("DefaultJob")).unwrap_or(name);
        self.jobs.iter().find(|job| job.is_named(name)).ok_or_else(|| {
            let (item_type, known) = (&self.name, Vec::from_iter(self.jobs.iter().map(|job| &job.name)));
            let error = match name {
                _ if self.stored_only => self.only_stored("run"),
                "" => Error::invalid(format!("a {item_type} has no job to run")),
                _ => Error::invalid(format!("a {item_type} has no job `{name}`; its jobs are {known:?}")),
            };
            error.with_code("InvalidJobType")
        })
    }

    pub(crate) fn only_stored(&self, verb: &str) -> Error {
        Error::unsupported(format!("no plugin can {verb} the item type `{}`: only its definition is kept", self.name))
    }
}

/// One thing that a plugin provides. No two plugins may share one.
pub struct Provision<'a> {
    /// The type that it belongs to, which is what another plugin's `replaces` names.
    pub name: &'a str,
    /// For messages.
    pub wording: String,
}

impl Manifest {
    pub fn parse(text: &str, label: impl fmt::Display) -> Result<Self> {
        let manifest: Self = crate::plugins_file::parse(text, &label)?;
        let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        let (name, provisions) = (&manifest.name, Vec::from_iter(manifest.provisions()));
        let is_name = |it: &str| it.starts_with(char::is_alphabetic) && it.len() <= 64 && it.bytes().all(is_allowed);
        let problem = if !is_name(name) {
            "a plugin's `name` has up to 64 small letters, digits and hyphens, and starts with a letter".to_owned()
        } else if manifest.sidecars.iter().any(|it| !is_name(&it.name) || it.command.is_empty())
            || manifest.programs.iter().any(|it| !is_name(&it.name) || it.command.is_empty())
        {
            "a sidecar or a program has a `name` that is spelled as a plugin's is, and a `command`".to_owned()
        } else if let Some(stray) = manifest.settings.keys().find(|key| provisions.iter().all(|it| it.name != *key)) {
            format!("[settings.{stray}] is for a type that the plugin does not provide")
        } else if let Some(known) = manifest.item_types.iter().find(|it| it.lacks_managed_root()) {
            format!("the `managed_root` of `{}` is not one of its `storage_roots`", known.name)
        } else {
            drop(provisions);
            return Ok(manifest);
        };
        Err(Error::invalid(problem).within(label))
    }

    /// All that it asks to be granted.
    pub fn capabilities(&self) -> Vec<Capability> {
        [&self.needs[..], &self.wants].concat()
    }

    /// A type that it only stores is left out, since that gives way to any other plugin.
    pub fn provisions(&self) -> impl Iterator<Item = Provision<'_>> {
        let of = |kind: &str, name| Provision { name, wording: format!("the {kind} `{name}`") };
        let item_types = self.item_types.iter().filter(|it| !it.stored_only).map(move |it| of("item type", &it.name));
        let activities = self.activities.iter().map(move |name| of("activity type", name));
        let connectors = self.connectors.iter().flat_map(move |Connector { binding, store_types }| {
            store_types.iter().map(move |name| of(&format!("{} connector for", binding.adjective()), name))
        });
        let connection_types = self.connection_types.iter().map(move |it| of("connection type", &it.name));
        let routes = self.routes.iter().map(|Route { method, path, item_type, .. }| Provision {
            name: item_type,
            wording: format!("the route `{method} {path}`"),
        });
        let sidecars = self.sidecars.iter().map(move |it| of("sidecar", &it.name));
        let services = self.services.iter().map(move |it| of("service", &it.name));
        let jobs = self.jobs.iter().flat_map(|(name, jobs)| {
            jobs.iter().map(move |job| Provision { name, wording: format!("the job `{}` of a {name}", job.name) })
        });
        item_types
            .chain(activities)
            .chain(connectors)
            .chain(connection_types)
            .chain(routes)
            .chain(services)
            .chain(sidecars)
            .chain(jobs)
            .chain(self.commands.iter().map(move |it| of("command", &it.name)))
            .chain(self.shortcut_kinds.iter().map(move |it| of("kind of shortcut", &it.name)))
    }

    pub(crate) fn added_job(&self, item_type: &str, name: &str) -> Option<&JobType> {
        let (_, jobs) = self.jobs.iter().find(|(known, _)| known.eq_ignore_ascii_case(item_type))?;
        jobs.iter().find(|job| job.is_named(name))
    }

    /// Gives up all that it provides for the type of this name.
    pub(crate) fn give_up(&mut self, name: &str) {
        let is_other = |own: &String| !own.eq_ignore_ascii_case(name);
        self.item_types.retain(|it| is_other(&it.name));
        self.activities.retain(is_other);
        self.connectors.iter_mut().for_each(|it| it.store_types.retain(is_other));
        self.connection_types.retain(|it| is_other(&it.name));
        self.routes.retain(|it| is_other(&it.item_type));
        self.services.retain(|it| is_other(&it.name));
        self.sidecars.retain(|it| is_other(&it.name));
        self.commands.retain(|it| is_other(&it.name));
        self.shortcut_kinds.retain(|it| is_other(&it.name));
        self.jobs.retain(|item_type, _| is_other(item_type));
    }

    /// `settings` is called only if the type has a schema.
    pub(crate) fn check_settings(&self, name: &str, settings: impl FnOnce() -> Value) -> Result<()> {
        let Some((name, schema)) = self.settings.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)) else {
            return Ok(());
        };
        schema
            .check(settings())
            .map_err(|error| error.within(format!("the settings of `{name}`, for plugin `{}`", self.name)))
    }
}
