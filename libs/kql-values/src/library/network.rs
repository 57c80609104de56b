//! IP addresses, each of which may end in the length of a prefix.

use crate::function::{Arguments, some};
use crate::{Function, Value};
use std::net::{Ipv4Addr, Ipv6Addr};

/// Where IPv6 keeps IPv4's addresses.
const MAPPED: u128 = 0xffff << 32;
const MAPPED_BITS: u32 = 96;

/// In IPv6's terms.
#[derive(Clone, Copy)]
struct Network {
    address: u128,
    prefix: u32,
}

type Reader = fn(&str) -> Option<Network>;

pub const FUNCTIONS: &[Function] = &[
    Function::new("parse_ipv4", "string -> long", |a| some(v4(a.text(0))?.first() as u32)),
    Function::new("parse_ipv4_mask", "string long -> long", |a| some(v4(a.text(0))?.within(a, 1, 32)?.first() as u32)),
    Function::new("format_ipv4", "any long? -> string", |a| {
        some(Ipv4Addr::from(to_format(a)?.first() as u32).to_string())
    }),
    Function::new("format_ipv4_mask", "any long? -> string", |a| some(to_format(a)?.cidr())),
    Function::new("ipv4_netmask_suffix", "string -> long", |a| some(v4(a.text(0))?.prefix - MAPPED_BITS)),
    Function::new("ipv4_compare", "string string long? -> long", |a| some(compare(a, v4, 32)?)),
    Function::new("ipv4_is_match", "string string long? -> bool", |a| some(compare(a, v4, 32)? == 0)),
    Function::new("ipv4_is_in_range", "string string -> bool", |a| is_in(a, v4)),
    Function::new("ipv4_is_in_any_range", "string any any* -> bool", |a| is_in(a, v4)),
    Function::new("ipv4_is_private", "string -> bool", |a| {
        let own = v4(a.text(0))?;
        some(["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"].into_iter().filter_map(v4).any(|it| it.holds(own)))
    }),
    Function::new("ipv4_range_to_cidr_list", "string string -> dynamic", |a| {
        let (mut next, last, mut list) = (v4(a.text(0))?.address, v4(a.text(1))?.address, Vec::new());
        while next <= last {
            let free = next.trailing_zeros().min((last - next + 1).ilog2());
            list.push(Network { address: next, prefix: 128 - free }.cidr());
            next += 1 << free;
        }
        Some(Value::array(list))
    }),
    Function::new("has_ipv4 has_any_ipv4", "string any any* -> bool", |a| has(a, |found, wanted| found == wanted)),
    Function::new("has_ipv4_prefix has_any_ipv4_prefix", "string any any* -> bool", |a| {
        has(a, |found, wanted| found == wanted || wanted.ends_with('.') && found.starts_with(wanted))
    }),
    Function::new("parse_ipv6", "string -> string", |a| some(v6(a.text(0))?.canonical())),
    Function::new("parse_ipv6_mask", "string long -> string", |a| some(v6(a.text(0))?.within(a, 1, 128)?.canonical())),
    Function::new("ipv6_compare", "string string long? -> long", |a| some(compare(a, v6, width(a))?)),
    Function::new("ipv6_is_match", "string string long? -> bool", |a| some(compare(a, v6, width(a))? == 0)),
    Function::new("ipv6_is_in_range", "string string -> bool", |a| is_in(a, v6)),
    Function::new("ipv6_is_in_any_range", "string any any* -> bool", |a| is_in(a, v6)),
];

impl Network {
    fn first(self) -> u128 {
        self.address & u128::MAX.checked_shl(128 - self.prefix).unwrap_or(0)
    }

    fn holds(self, other: Self) -> bool {
        other.prefix >= self.prefix && Self { prefix: self.prefix, ..other }.first() == self.first()
    }

    /// Shortens the prefix to an argument, which counts among the last `bits`.
    fn within(self, arguments: &Arguments, index: usize, bits: u32) -> Option<Self> {
        let given = u32::try_from(arguments.long_or(index, bits.into())?).ok().filter(|it| *it <= bits)?;
        Some(Self { prefix: self.prefix.min(128 - bits + given), ..self })
    }

    fn cidr(self) -> String {
        format!("{}/{}", Ipv4Addr::from(self.first() as u32), self.prefix - MAPPED_BITS)
    }

    fn canonical(self) -> String {
        Ipv6Addr::from(self.first()).segments().map(|it| format!("{it:04x}")).join(":")
    }
}

fn split_prefix(text: &str, bits: u32) -> Option<(&str, u32)> {
    let Some((address, prefix)) = text.trim().split_once('/') else { return Some((text.trim(), 128)) };
    Some((address, 128 - bits + prefix.parse().ok().filter(|it: &u32| *it <= bits)?))
}

fn v4(text: &str) -> Option<Network> {
    let (address, prefix) = split_prefix(text, 32)?;
    let bytes = address.split('.').map(|it| it.parse().ok()).collect::<Option<Vec<u8>>>()?;
    Some(Network { address: MAPPED | u128::from(u32::from_be_bytes(bytes.try_into().ok()?)), prefix })
}

fn v6(text: &str) -> Option<Network> {
    v4(text).or_else(|| {
        let (written, prefix) = split_prefix(text, 128)?;
        let address = u128::from(written.parse::<Ipv6Addr>().ok()?);
        let is_dotted = written.contains('.');
        Some(Network {
            address: if is_dotted && address >> 32 == 0 { address | MAPPED } else { address },
            prefix: if is_dotted && prefix <= 32 { prefix + MAPPED_BITS } else { prefix },
        })
    })
}

fn width(arguments: &Arguments) -> u32 {
    if v4(arguments.text(0)).and(v4(arguments.text(1))).is_some() && arguments.long(2) <= Some(32) { 32 } else { 128 }
}

fn to_format(arguments: &Arguments) -> Option<Network> {
    let network = match arguments.any(0) {
        Value::Long(number) => Network { address: MAPPED | u128::from(u32::try_from(*number).ok()?), prefix: 128 },
        other => v4(other.as_str()?)?,
    };
    network.within(arguments, 1, 32)
}

fn compare(arguments: &Arguments, read: Reader, bits: u32) -> Option<i64> {
    let (a, b) = (read(arguments.text(0))?.within(arguments, 2, bits)?, read(arguments.text(1))?);
    let prefix = a.prefix.min(b.prefix);
    Some(Network { prefix, ..a }.first().cmp(&Network { prefix, ..b }.first()) as i64)
}

fn is_in(arguments: &Arguments, read: Reader) -> Option<Value> {
    let (own, ranges) = (read(arguments.text(0))?, arguments.rest(1).map(|it| read(it.as_str()?)));
    some(ranges.collect::<Option<Vec<_>>>()?.into_iter().any(|it| it.holds(own)))
}

/// An address counts if no letter or digit touches it.
fn has(arguments: &Arguments, is_wanted: fn(&str, &str) -> bool) -> Option<Value> {
    let words = arguments.text(0).split(|it: char| !it.is_alphanumeric() && it != '.');
    let mut found =
        words.flat_map(|word| Vec::from_iter(Vec::from_iter(word.split('.')).windows(4).map(|it| it.join("."))));
    some(found.any(|it| v4(&it).is_some() && arguments.rest(1).any(|wanted| is_wanted(&it, &wanted.text()))))
}
