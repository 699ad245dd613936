//! What a step did, against its recording.

use serde_json::{Number, Value};

/// Stands in a recording for a value that differed between two runs of the reference.
const VARIES: &str = "<varies>";
const SHOWN_CHARS: usize = 300;

/// What two runs agree on; every other leaf becomes `VARIES`.
pub fn stable(a: &Value, b: &Value) -> Value {
    match (a, b) {
        (Value::Object(a), Value::Object(b))
            if a.len() == b.len() && a.keys().all(|key| b.contains_key(key)) =>
        {
            a.iter().map(|(key, value)| (key, stable(value, &b[key]))).collect()
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(a, b)| stable(a, b)).collect()
        }
        _ if same(a, b) => a.clone(),
        _ => VARIES.into(),
    }
}

/// Equality in which `1` and `1.0` are one number.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => canonical(a) == canonical(b),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

/// Whole numbers count in every digit; the others as far as a double holds them.
fn canonical(number: &Number) -> String {
    let text = number.to_string();
    match text.parse::<f64>() {
        Ok(0.0) => "0".into(),
        Ok(_) if !text.contains(['.', 'e', 'E']) => text,
        Ok(double) if double.fract() == 0.0 => format!("{double:.0}"),
        Ok(double) => double.to_string(),
        Err(_) => text,
    }
}

/// The first place where `got` departs from the recorded `want`.
pub fn difference(want: &Value, got: &Value) -> Option<String> {
    difference_at(want, got, "")
}

fn difference_at(want: &Value, got: &Value, place: &str) -> Option<String> {
    match (want, got) {
        _ if want == VARIES => got.is_null().then(|| format!("{place}: want a value, got null")),
        (Value::Array(wanted), Value::Array(found)) if place == ".error_at" => {
            let agree = wanted.is_empty() || wanted.iter().any(|line| found.contains(line));
            (!agree).then(|| format!("error reported at {got}, want one of {want}"))
        }
        (Value::Object(want), Value::Object(got)) => {
            let wrong = want.iter().find_map(|(key, want)| match got.get(key) {
                Some(got) => difference_at(want, got, &format!("{place}.{key}")),
                None => Some(format!("{place}.{key}: missing")),
            });
            let surplus = || got.keys().find(|key| !want.contains_key(*key));
            wrong.or_else(|| surplus().map(|key| format!("{place}.{key}: not expected")))
        }
        (Value::Array(want), Value::Array(got)) if want.len() == got.len() => {
            let mut pairs = want.iter().zip(got).enumerate();
            pairs.find_map(|(index, (want, got))| {
                difference_at(want, got, &format!("{place}[{index}]"))
            })
        }
        _ if same(want, got) => None,
        _ => Some(format!(
            "{place}: want {:.SHOWN_CHARS$}, got {:.SHOWN_CHARS$}",
            want.to_string(),
            got.to_string()
        )),
    }
}

/// The row that another run would give, if only its UUIDs were new.
pub fn with_other_uuids(row: &Value) -> Value {
    static UUID: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").expect("a valid pattern")
    });
    serde_json::from_str(&UUID.replace_all(&row.to_string(), "another")).expect("still JSON")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(want: &str, got: &str) -> Option<String> {
        difference(&serde_json::from_str(want).unwrap(), &serde_json::from_str(got).unwrap())
    }

    #[test]
    fn numbers_are_equal_by_value() {
        assert_eq!(check("[1, 0.1, 1e3]", "[1.0, 0.10000000000000000001, 1000]"), None);
        assert!(check("9007199254740993", "9007199254740992").is_some());
        assert!(check("1", "true").is_some());
    }

    #[test]
    fn a_varying_value_only_has_to_be_there() {
        let recorded = stable(
            &serde_json::json!({"id": "a", "n": 1}),
            &serde_json::json!({"id": "b", "n": 1}),
        );
        assert_eq!(check(&recorded.to_string(), r#"{"id": 7, "n": 1}"#), None);
        assert_eq!(
            check(&recorded.to_string(), r#"{"id": null, "n": 1}"#).unwrap(),
            ".id: want a value, got null"
        );
    }

    #[test]
    fn keys_must_match_both_ways() {
        assert_eq!(check(r#"{"a": {"b": 1}}"#, r#"{"a": {}}"#).unwrap(), ".a.b: missing");
        assert_eq!(check("{}", r#"{"a": 1}"#).unwrap(), ".a: not expected");
    }

    #[test]
    fn errors_need_one_place_in_common() {
        assert_eq!(check(r#"{"error_at": ["a:1", "a:2"]}"#, r#"{"error_at": ["a:2"]}"#), None);
        assert_eq!(check(r#"{"error_at": []}"#, r#"{"error_at": ["a:2"]}"#), None);
        assert!(check(r#"{"error_at": ["a:1"]}"#, r#"{"error_at": []}"#).is_some());
    }
}
