//! Turns components into machine code, once per user: the code is cached by digest and engine, and then mapped.

use crate::instance::State;
use crate::{Digest, Plugin, Registry, replace_file};
use muslin_catalog::database::Durability;
use muslin_error::{Error, ErrorKind, OrFail, Result};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Config, Engine};

/// How often a running plugin is interrupted, to share its thread and to notice cancellation.
pub(crate) const TICK: Duration = Duration::from_millis(10);

/// Parsers recurse, and this should outlast a guest's own stack of up to 8 MB. The host's imports get as much again.
const WASM_STACK_BYTES: usize = 16 << 20;

pub struct Compiler {
    linker: Linker<State>,
    cache: PathBuf,
}

impl Compiler {
    pub fn new(cache_dir: &Path) -> Result<Arc<Self>> {
        let mut config = Config::new();
        config.epoch_interruption(true).max_wasm_stack(WASM_STACK_BYTES).async_stack_size(2 * WASM_STACK_BYTES);
        let engine = Engine::new(&config).or_fail("cannot start the plugin engine")?;
        let ticking = engine.weak();
        std::thread::spawn(move || {
            while ticking.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                std::thread::sleep(TICK);
            }
        });
        let linker = State::linker(&engine).or_fail("cannot link the host's capabilities")?;
        Ok(Arc::new(Self { linker, cache: cache_dir.join("machine-code") }))
    }

    /// Fills the cache, so that no later run waits for the compiler.
    pub async fn compile_all(self: &Arc<Self>, registry: &Registry) -> Result<()> {
        let plugins = registry.plugins.iter().map(|plugin| self.ready(plugin));
        futures::future::try_join_all(plugins).await.map(drop)
    }

    pub(crate) async fn ready<'a>(self: &Arc<Self>, plugin: &'a Arc<Plugin>) -> Result<&'a InstancePre<State>> {
        let compile = || async {
            let (compiler, plugin) = (self.clone(), plugin.clone());
            tokio::task::spawn_blocking(move || compiler.link(&plugin)).await.map_err(Error::failed)?
        };
        plugin.compiled.get_or_try_init(compile).await
    }

    fn link(&self, plugin: &Plugin) -> Result<InstancePre<State>> {
        plugin.manifest.needs.iter().try_for_each(|capability| plugin.require(*capability))?;
        let failed = |error: Error| Error { kind: ErrorKind::Failed, ..error.within(format!("cannot load {plugin}")) };
        let (bytes, digest) = plugin.component().map_err(failed)?;
        let linked =
            self.component(plugin, &bytes, &digest).and_then(|component| self.linker.instantiate_pre(&component));
        linked.map_err(|error| failed(Error::failed(format!("{error:#}"))))
    }

    fn component(&self, plugin: &Plugin, bytes: &[u8], Digest(digest): &Digest) -> wasmtime::Result<Component> {
        let engine = self.linker.engine();
        let mut engine_hash = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut engine_hash);
        let cached = self.cache.join(format!("{digest}-{:016x}.cwasm", engine_hash.finish()));
        // SAFETY: only `store` writes here, whole files that this engine compiled, in the user's own cache.
        #[allow(unsafe_code)]
        if let Ok(component) = unsafe { Component::deserialize_file(engine, &cached) } {
            return Ok(component);
        }
        tracing::info!("compiling plugin `{}`", plugin.manifest.name);
        let component = Component::new(engine, bytes)?;
        let code = component.serialize().map_err(Error::failed);
        if let Err(error) = code.and_then(|code| replace_file(&cached, &code, 0o600, Durability::Synced)) {
            tracing::warn!(
                "cannot cache machine code in {}, so each run compiles it: {}",
                self.cache.display(),
                error.message
            );
        }
        Ok(component)
    }
}
