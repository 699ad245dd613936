//! Flag values as Go's `flag` package reads them.

use std::time::Duration;

pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Reads `1h30m`, `1.5s` or `0`. A negative duration is no time at all.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(Duration::ZERO);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut seconds = 0.0;
    loop {
        let (amount, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        seconds += amount.parse::<f64>().ok()? * seconds_in(unit)?;
        rest = after;
        if rest.is_empty() {
            break;
        }
    }
    // Go's limit, which also keeps `now + duration` from overflowing.
    let duration = Duration::try_from_secs_f64(seconds).ok().filter(|d| d.as_nanos() < 1 << 63)?;
    Some(if text.starts_with('-') { Duration::ZERO } else { duration })
}

fn seconds_in(unit: &str) -> Option<f64> {
    match unit {
        "ns" => Some(1e-9),
        "us" | "µs" | "μs" => Some(1e-6),
        "ms" => Some(1e-3),
        "s" => Some(1.0),
        "m" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_go_reads_them() {
        for (text, millis) in
            [("0", 0), ("1m30s", 90_000), ("1.5h", 5_400_000), (".5s", 500), ("-3s", 0)]
        {
            assert_eq!(parse_duration(text), Some(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "5", "s", "1d", "1s5", "1 s", "1.2.3s", "9999999h"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }
}
