//! Arithmetic.

use std::cmp::Ordering;

use terrane_value::{BigInt, Number, Type, Value, convert};

use super::{any, define, number};
use crate::call::{Call, CallError, Result};
use crate::{Function, float, limits};

pub fn functions() -> Vec<Function> {
    let unary = |name, description, param, body: fn(&Number) -> Number| {
        define(name, description, [param], Type::Number, move |call| {
            Ok(body(&call.number(0)).into())
        })
    };
    vec![
        unary(
            "abs",
            "Returns a number without its sign.",
            number("num").outer_marks(),
            Number::abs,
        ),
        unary("ceil", "Rounds a number up.", number("num"), Number::ceil),
        unary("floor", "Rounds a number down.", number("num"), Number::floor),
        define(
            "signum",
            "Returns -1, 0 or 1 for the sign of a whole number.",
            [number("num")],
            Type::Number,
            |call| Ok(call.integer(0)?.signum().into()),
        ),
        define(
            "log",
            "Returns a number's logarithm to a base.",
            [number("num"), number("base")],
            Type::Number,
            |call| in_floats(call, |number, base| libm::log(number) / libm::log(base)),
        ),
        define(
            "pow",
            "Raises a number to a power.",
            [number("num"), number("power")],
            Type::Number,
            |call| in_floats(call, float::pow),
        ),
        define("max", "Returns the greatest number.", [], Type::Number, |call| {
            extreme(call, Ordering::Greater)
        })
        .variadic(number("numbers")),
        define("min", "Returns the least number.", [], Type::Number, |call| {
            extreme(call, Ordering::Less)
        })
        .variadic(number("numbers")),
        define("sum", "Adds up a list or set of numbers.", [any("list")], Type::Dynamic, sum)
            .inferring(|_| Ok(Type::Number)),
        define(
            "parseint",
            "Reads a whole number in a base.",
            [any("number"), number("base")],
            Type::Dynamic,
            parse_int,
        )
        .inferring(parse_int_type),
        define(
            "range",
            "Counts from a start up to a limit, by a step.",
            [],
            Type::list(Type::Number),
            range,
        )
        .variadic(number("params")),
    ]
}

fn in_floats(call: &Call, operation: fn(f64, f64) -> f64) -> Result {
    let float = |index| {
        let number = call.number(index);
        let fits = |float: &f64| float.is_finite() || number.is_infinite();
        Some(number.to_f64())
            .filter(fits)
            .ok_or_else(|| CallError::at(index, "the number is above 1.8e308"))
    };
    let result = Number::from_f64(operation(float(0)?, float(1)?));
    Ok(result.ok_or_else(|| CallError::new("the result is not a real number"))?.into())
}

fn extreme(call: &Call, side: Ordering) -> Result {
    let numbers = call.args.iter().filter_map(Value::as_number);
    let best = numbers.reduce(|best, next| if next.compare(best) == side { next } else { best });
    Ok(best.ok_or_else(|| CallError::new("at least one number is required"))?.clone().into())
}

fn sum(call: &Call) -> Result {
    let items =
        call.arg(0).items().ok_or_else(|| call.wrong_type(0, "a list or set of numbers"))?;
    if !call.arg(0).is_wholly_known() {
        return Ok(call.unknown(Type::Number));
    }
    let mut numbers = items.iter().enumerate().map(|(index, item)| {
        let number = convert(item, &Type::Number).ok().and_then(|item| item.as_number().cloned());
        number.ok_or_else(|| CallError::at(0, format!("element {index} is not a number")))
    });
    let first = numbers
        .next()
        .ok_or_else(|| CallError::at(0, "the list is empty; use sum(concat([0], list))"))??;
    let add = |total: Number, next: Result<Number>| {
        total.plus(&next?).map_err(|error| CallError::new(error.to_string()))
    };
    Ok(numbers.try_fold(first, add)?.into())
}

fn parse_int_type(call: &Call) -> Result<Type> {
    if *call.arg(0).ty() == Type::String {
        Ok(Type::Number)
    } else {
        Err(call.wrong_type(0, "a string"))
    }
}

fn parse_int(call: &Call) -> Result {
    parse_int_type(call)?;
    let base = u8::try_from(call.integer(1)?).ok().filter(|base| (2..=62).contains(base));
    let base = base.ok_or_else(|| call.invalid(1, "is not a base from 2 to 62"))?;
    let text = call.text(0);
    if text.len() > limits::INTEGER_DIGITS {
        return Err(CallError::at(
            0,
            format!("the number is above the limit of {} digits", limits::INTEGER_DIGITS),
        ));
    }
    let digit = |byte: u8| match byte {
        b'A'..=b'Z' if base > 36 => Some(byte - b'A' + 36),
        _ => char::from(byte).to_digit(36).map(|digit| digit as u8),
    };
    let digits: Option<Vec<u8>> =
        text.strip_prefix(['+', '-']).unwrap_or(text).bytes().map(digit).collect();
    let sign = BigInt::from(if text.starts_with('-') { -1 } else { 1 }).sign();
    let integer = digits
        .filter(|digits| !digits.is_empty())
        .and_then(|all| BigInt::from_radix_be(sign, &all, base.into()));
    Ok(Number::from_bigint(
        integer.ok_or_else(|| call.invalid(0, "is not a whole number in that base"))?,
    )
    .into())
}

fn range(call: &Call) -> Result {
    let (mut next, end) = match call.args.len() {
        1 => (Number::from_f64(0.0).unwrap_or(Number::ZERO), call.number(0)),
        2 | 3 => (call.number(0), call.number(1)),
        _ => {
            return Err(CallError::new(
                "give a limit; a start and a limit; or a start, a limit and a step",
            ));
        }
    };
    let step = if call.args.len() == 3 {
        call.number(2)
    } else {
        if end.compare(&next).is_lt() { -1 } else { 1 }.into()
    };
    let past_end = if step.is_negative() { Ordering::Less } else { Ordering::Greater };
    if next.compare(&end) == past_end {
        return Err(CallError::at(2, "the step leads away from the limit"));
    }
    let mut numbers = Vec::new();
    while next != end && next.compare(&end) != past_end {
        if numbers.len() == limits::RANGE_LENGTH {
            return Err(CallError::new(format!(
                "the range is above the limit of {} numbers",
                limits::RANGE_LENGTH
            )));
        }
        let following = next.plus(&step).map_err(|error| CallError::new(error.to_string()))?;
        numbers.push(std::mem::replace(&mut next, following).into());
    }
    Ok(Value::list(Type::Number, numbers))
}
