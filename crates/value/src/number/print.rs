//! Numbers to decimal text.

use std::fmt;

use num_bigint::BigUint;

use super::{Float, Number, Repr};

/// How [`Number::format`] lays out digits: C's `%e`, `%f` and `%g`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Scientific,
    Fixed,
    General,
}

/// `0.digits * 10^point`, without trailing zeros.
struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    /// Exactly `mantissa * 2^exponent`.
    fn exact(mantissa: &BigUint, exponent: i64) -> Decimal {
        let distance = exponent.unsigned_abs();
        let integer = if exponent >= 0 {
            mantissa << distance
        } else {
            mantissa * BigUint::from(5u8).pow(distance as u32)
        };
        let digits = integer.to_radix_be(10);
        let mut decimal = Decimal { point: digits.len() as i64 + exponent.min(0), digits };
        decimal.round_down(usize::MAX);
        decimal
    }

    /// The fewest digits that stay within half a unit in the last place of `float`.
    fn shortest(float: &Float) -> Decimal {
        let mut decimal = Decimal::exact(&float.mantissa, float.exponent);
        if float.is_zero() {
            return decimal;
        }
        let shift = (u64::from(float.precision) + 1).saturating_sub(float.mantissa.bits());
        let (half_units, exponent) = (&float.mantissa << shift, float.exponent - shift as i64);
        let low = Decimal::exact(&(&half_units - 1u8), exponent);
        let high = Decimal::exact(&(&half_units + 1u8), exponent);
        // A tie reads back as the even neighbour, so the ends belong to an even mantissa.
        let owns_ends = !half_units.bit(1);
        for count in 1..=decimal.digits.len() {
            let [below, digit, above] =
                [&low, &decimal, &high].map(|number| number.digit(count as i64 - 1));
            let may_fall = below != digit || (owns_ends && count == low.digits.len());
            let may_rise =
                above != digit && (owns_ends || digit + 1 < above || count < high.digits.len());
            match (may_fall, may_rise) {
                (true, true) => decimal.round(count as i64),
                (true, false) => decimal.round_down(count),
                (false, true) => decimal.round_up(count),
                (false, false) => continue,
            }
            break;
        }
        decimal
    }

    fn len(&self) -> i64 {
        self.digits.len() as i64
    }

    fn digit(&self, index: i64) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.digits.get(index)).copied().unwrap_or(0)
    }

    /// Keeps `count` digits, a tie going to the even one.
    fn round(&mut self, count: i64) {
        if count < 0 || count >= self.len() {
            return;
        }
        let tie = self.digit(count) == 5 && count + 1 == self.len();
        let up = if tie { self.digit(count - 1) % 2 == 1 } else { self.digit(count) >= 5 };
        if up { self.round_up(count as usize) } else { self.round_down(count as usize) }
    }

    fn round_down(&mut self, count: usize) {
        self.digits.truncate(count);
        while self.digits.pop_if(|digit| *digit == 0).is_some() {}
        if self.digits.is_empty() {
            self.point = 0;
        }
    }

    fn round_up(&mut self, count: usize) {
        if count >= self.digits.len() {
            return;
        }
        self.digits.truncate(count);
        while self.digits.pop_if(|digit| *digit == 9).is_some() {}
        if let Some(last) = self.digits.last_mut() {
            *last += 1;
        } else {
            self.digits.push(1);
            self.point += 1;
        }
    }

    fn push_digits(&self, out: &mut String, range: std::ops::Range<i64>) {
        out.extend(range.map(|index| char::from(b'0' + self.digit(index))));
    }

    fn push_fixed(&self, out: &mut String, decimals: i64) {
        self.push_digits(out, (self.point - 1).min(0)..self.point);
        if decimals > 0 {
            out.push('.');
            self.push_digits(out, self.point..self.point + decimals);
        }
    }

    fn push_scientific(&self, out: &mut String, decimals: i64) {
        self.push_digits(out, 0..1);
        if decimals > 0 {
            out.push('.');
            self.push_digits(out, 1..1 + decimals);
        }
        let exponent = if self.digits.is_empty() { 0 } else { self.point - 1 };
        out.push_str(&format!("e{exponent:+03}"));
    }
}

impl Number {
    /// The number as Go's `big.Float` prints it. `precision` counts decimals, or all digits for `General`;
    /// without one, the digits are the fewest that read back the same.
    pub fn format(&self, notation: Notation, precision: Option<usize>) -> String {
        let mut out = String::from(if self.has_minus_sign() { "-" } else { "" });
        let Some(float) = self.float() else {
            return if out.is_empty() { "+Inf" } else { "-Inf" }.into();
        };
        let precision = precision.map(|precision| precision as i64);
        let mut decimal = match precision {
            Some(_) => Decimal::exact(&float.mantissa, float.exponent),
            None => Decimal::shortest(&float),
        };
        if let Some(precision) = precision {
            decimal.round(match notation {
                Notation::Scientific => precision + 1,
                Notation::Fixed => decimal.point + precision,
                Notation::General => precision.max(1),
            });
        }
        let (after_point, after_first) = (decimal.len() - decimal.point, decimal.len() - 1);
        match notation {
            Notation::Scientific => {
                decimal.push_scientific(&mut out, precision.unwrap_or(after_first))
            }
            Notation::Fixed => decimal.push_fixed(&mut out, precision.unwrap_or(after_point)),
            Notation::General => {
                let widest = precision.map_or(6, |precision| precision.max(1));
                if (-4..widest).contains(&(decimal.point - 1)) {
                    decimal.push_fixed(&mut out, after_point);
                } else {
                    decimal.push_scientific(&mut out, after_first);
                }
            }
        }
        out
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small { value, .. } => write!(f, "{value}"),
            _ => f.write_str(&self.format(Notation::Fixed, None)),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
