//! Bounds the depth of a plan while it is decoded, so that no plugin can overflow the host's stack.

use crate::plan::{Expr, MAX_DEPTH, Plan};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::cell::Cell;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

fn deeper<T, E: Error>(decode: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let decoded = if depth < MAX_DEPTH { decode() } else { Err(E::custom("the plan is nested too deeply")) };
    DEPTH.set(depth);
    decoded
}

macro_rules! bounded {
    ($($tree:ident),+) => {$(
        impl<'de> Deserialize<'de> for $tree {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deeper(|| $tree::deserialize(deserializer))
            }
        }

        impl Serialize for $tree {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $tree::serialize(self, serializer)
            }
        }
    )+};
}

bounded!(Plan, Expr);
