//! IP addresses and prefixes. Unlike the standard library's parser, this one reads leading zeros
//! as decimal, as the references do.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy)]
pub struct Address {
    pub value: u128,
    /// 32 or 128.
    pub width: u32,
}

#[derive(Clone, Copy)]
pub struct Prefix {
    pub first: Address,
    pub length: u32,
}

/// A number with its `count` lowest bits set.
pub fn low_bits(count: u32) -> u128 {
    1u128.checked_shl(count).map_or(u128::MAX, |bit| bit - 1)
}

impl Address {
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(address) = parse_v4(text) {
            return Some(Self { value: address.to_bits().into(), width: 32 });
        }
        let tidy = |part: &str| match parse_v4(part) {
            Some(address) => address.to_string(),
            None if part.starts_with('0') => format!("{:0>1}", part.trim_start_matches('0')),
            None => part.to_owned(),
        };
        let address: Ipv6Addr =
            text.split(':').map(tidy).collect::<Vec<_>>().join(":").parse().ok()?;
        Some(Self { value: address.to_bits(), width: 128 })
    }

    /// An IPv4-mapped IPv6 address counts as IPv4.
    pub fn as_v4(self) -> Option<Ipv4Addr> {
        (self.width == 32 || self.value >> 32 == 0xffff)
            .then(|| Ipv4Addr::from_bits(self.value as u32))
    }

    pub fn with_value(self, value: u128) -> Self {
        Self { value, ..self }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_v4() {
            Some(address) => address.fmt(f),
            None => Ipv6Addr::from_bits(self.value).fmt(f),
        }
    }
}

impl Prefix {
    /// Reads `address/length` and clears the host bits.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let (address, length) = (Address::parse(address)?, decimal(length)?);
        let host_bits = address.width.checked_sub(length)?;
        Some(Self { first: address.with_value(address.value & !low_bits(host_bits)), length })
    }

    pub fn host_bits(self) -> u32 {
        self.first.width - self.length
    }

    pub fn last(self) -> Address {
        self.first.with_value(self.first.value | low_bits(self.host_bits()))
    }

    pub fn contains(self, address: Address) -> bool {
        let differing = match (self.first.as_v4(), address.as_v4()) {
            (Some(first), Some(other)) => u128::from(first.to_bits() ^ other.to_bits()),
            (None, None) => self.first.value ^ address.value,
            _ => return false,
        };
        differing <= low_bits(self.host_bits())
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = if self.first.as_v4().is_some() { 32u32 } else { 128 };
        write!(f, "{}/{}", self.first, width.saturating_sub(self.host_bits()))
    }
}

fn decimal(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

fn parse_v4(text: &str) -> Option<Ipv4Addr> {
    let octets = text.split('.').map(|part| u8::try_from(decimal(part)?).ok());
    <[u8; 4]>::try_from(octets.collect::<Option<Vec<_>>>()?).ok().map(Ipv4Addr::from)
}
