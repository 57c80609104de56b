//! The bounds that keep one expression from exhausting a plugin's stack or memory.

/// Characters in one expression, as in Fabric. Text around `@{…}` does not count.
pub(crate) const MAX_LENGTH: usize = 8192;

/// Calls and brackets inside one another. Parsing and evaluation both recurse, on a stack of 1 MB.
pub(crate) const MAX_DEPTH: usize = 100;

/// Items from one `range`, as in Fabric.
pub(crate) const MAX_RANGE: i64 = 100_000;

/// Bytes of text and array slots built by one evaluation. Nested calls of `replace` grow exponentially.
pub(crate) const MAX_BUILT_BYTES: usize = 128 << 20;

/// What a node or an attribute of parsed XML counts for against that limit.
pub(crate) const XML_NODE_BYTES: usize = 256;

/// XML elements inside one another. Reading, writing and converting all recurse.
pub(crate) const MAX_XML_DEPTH: u32 = 64;

/// Characters in an XPath query. A chain of operators recurses once for each.
pub(crate) const MAX_XPATH_LENGTH: usize = 1024;

/// Nodes that one XPath query may visit: ample for a few passes over a large response, and over in seconds.
pub(crate) const MAX_XPATH_VISITS: usize = 10_000_000;
