//! Address arithmetic on CIDR prefixes.

use terrane_value::{Type, Value};

use super::{define, number, strings, text};
use crate::Function;
use crate::call::{Call, CallError, Result};
use crate::ip::{Address, Prefix, low_bits};

pub fn functions() -> Vec<Function> {
    vec![
        define(
            "cidrhost",
            "Returns a prefix's nth address.",
            [text("prefix"), number("hostnum")],
            Type::String,
            host,
        ),
        define(
            "cidrnetmask",
            "Returns an IPv4 prefix's dotted mask.",
            [text("prefix")],
            Type::String,
            netmask,
        ),
        define(
            "cidrsubnet",
            "Returns a prefix's nth subnet that is newbits longer.",
            [text("prefix"), number("newbits"), number("netnum")],
            Type::String,
            subnet,
        ),
        define(
            "cidrsubnets",
            "Allots consecutive subnets of a prefix.",
            [text("prefix")],
            strings(),
            subnets,
        )
        .variadic(number("newbits")),
        define(
            "cidrcontains",
            "Tells whether a prefix holds an address or another prefix.",
            [text("containing_prefix"), text("contained_ip_or_prefix")],
            Type::Bool,
            contains,
        )
        .never_null(false),
    ]
}

fn prefix(call: &Call) -> Result<Prefix> {
    Prefix::parse(call.text(0))
        .ok_or_else(|| call.invalid(0, "is not a CIDR prefix such as \"10.0.0.0/16\""))
}

/// Whether the argument is negative, and its size if that has at most 128 bits.
fn sign_and_size(call: &Call, index: usize) -> Result<(bool, Option<u128>)> {
    let number = call.number(index);
    let integer = number.to_bigint().ok_or_else(|| call.invalid(index, "is not a whole number"))?;
    Ok((number.is_negative(), integer.magnitude().try_into().ok()))
}

fn host(call: &Call) -> Result {
    let prefix = prefix(call)?;
    let last = low_bits(prefix.host_bits());
    let offset = match sign_and_size(call, 1)? {
        (true, size) => size.and_then(|size| last.checked_sub(size - 1)),
        (false, size) => size.filter(|size| *size <= last),
    };
    let offset = offset
        .ok_or_else(|| call.invalid(1, "is outside the prefix, which has too few addresses"))?;
    Ok(prefix.first.with_value(prefix.first.value | offset).to_string().into())
}

fn netmask(call: &Call) -> Result {
    let prefix = prefix(call)?;
    prefix
        .first
        .as_v4()
        .ok_or_else(|| call.invalid(0, "is an IPv6 prefix, which has no dotted mask"))?;
    Ok(prefix.first.with_value(!low_bits(prefix.host_bits())).to_string().into())
}

/// The length of `prefix` plus the argument's new bits.
fn extended(call: &Call, prefix: Prefix, index: usize) -> Result<u32> {
    let length = u32::try_from(call.integer(index)?.saturating_add(prefix.length.into())).ok();
    let width = prefix.first.width;
    let fault =
        || call.invalid(index, &format!("new bits take the prefix's length outside 0 to {width}"));
    length.filter(|length| *length <= width).ok_or_else(fault)
}

fn subnet(call: &Call) -> Result {
    let parent = prefix(call)?;
    let length = extended(call, parent, 1)?;
    let (negative, size) = sign_and_size(call, 2)?;
    let fits = |size: &u128| *size <= low_bits(length.checked_sub(parent.length).unwrap_or(length));
    let size = size.filter(fits).ok_or_else(|| call.invalid(2, "doesn't fit in the new bits"))?;
    let offset = size.checked_shl(parent.first.width - length).unwrap_or(0);
    // The references take a negative number as two's complement, and print the size of the negative result.
    let flip = |value: u128| if negative { value.wrapping_neg() } else { value };
    Ok(Prefix { first: parent.first.with_value(flip(parent.first.value | flip(offset))), length }
        .to_string()
        .into())
}

fn subnets(call: &Call) -> Result {
    let parent = prefix(call)?;
    let mut free = Some(parent.first.value);
    let allotted = call.rest(1).map(|(index, _)| {
        if !(1..=32).contains(&call.integer(index)?) {
            return Err(call.invalid(index, "is not a count of new bits from 1 to 32"));
        }
        let length = extended(call, parent, index)?;
        let mask = low_bits(parent.first.width - length);
        let start = free.and_then(|free| free.checked_add(mask)).map(|start| start & !mask);
        let start = start.filter(|start| *start <= parent.last().value);
        let start = start
            .ok_or_else(|| CallError::at(index, "the prefix has no room left for this subnet"))?;
        free = (start | mask).checked_add(1);
        Ok(Prefix { first: parent.first.with_value(start), length }.to_string().into())
    });
    Ok(Value::list(Type::String, allotted.collect::<Result<Vec<_>>>()?))
}

fn contains(call: &Call) -> Result {
    let outer = prefix(call)?;
    let single = Address::parse(call.text(1)).map(|address| (address, address));
    let ends =
        single.or_else(|| Prefix::parse(call.text(1)).map(|inner| (inner.first, inner.last())));
    let (first, last) =
        ends.ok_or_else(|| call.invalid(1, "is neither an IP address nor a CIDR prefix"))?;
    if first.as_v4().is_some() != outer.first.as_v4().is_some() {
        return Err(CallError::new("one argument is IPv4 and the other IPv6"));
    }
    Ok((outer.contains(first) && outer.contains(last)).into())
}
