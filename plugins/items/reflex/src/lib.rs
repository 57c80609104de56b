//! Reflex, or Activator: its rules start jobs when files change in OneLake, and when jobs start and end.

mod conditions;
mod events;
mod rules;

use plugin_sdk::catalog::{Item, Part};
use plugin_sdk::reactions::{Event, Reaction};
use plugin_sdk::{ItemType, NoSettings, Reactor, Result};
use serde_json::{Value, json};

struct Reflex;

impl ItemType for Reflex {
    type Settings = NoSettings;

    fn prepare(_: &Item, _: NoSettings) -> Result<Value> {
        Ok(json!({}))
    }

    fn convert(item: &Item, format: &str) -> Result<Vec<Part>> {
        if format.eq_ignore_ascii_case("json") { item.parts(|_| true) } else { Err(item.unknown_format(format)) }
    }
}

impl Reactor for Reflex {
    fn react(item: &Item, events: &[Event]) -> Result<Reaction> {
        let (mut reaction, shown) = (
            Reaction { activations: Vec::new(), listens: false, wake_at: None },
            Vec::from_iter(events.iter().map(events::shown)),
        );
        for (name, rule) in rules::running(item)? {
            match rule {
                Ok(rule) => {
                    reaction.listens = true;
                    reaction.activations.extend(
                        (0..).zip(&shown).filter_map(|(place, event)| rule.activation(&name, place, event.as_ref()?)),
                    );
                }
                Err(error) if events.is_empty() => {
                    plugin_sdk::log!("the rule `{name}` of `{}` does not run: {}", item.name, error.message)
                }
                Err(_) => {}
            }
        }
        Ok(reaction)
    }
}

plugin_sdk::export_item_type!(Reflex);
plugin_sdk::export_reactor!(Reflex);
