//! The variables that a provider is started with.

use std::ffi::OsString;

use crate::wire::MAGIC_COOKIE;

/// Go collects garbage an eighth as often as by default, or a quarter as often in a large provider,
/// which starts with a large heap and may run once for each region...
const GC_PERCENT: &str = "800";
const GC_PERCENT_IF_LARGE: &str = "400";
const LARGE_EXECUTABLE_BYTES: u64 = 64 << 20;
/// ...until its memory nears this, when it collects as often as it must.
const MEMORY_LIMIT: &str = "700MiB";

/// The SDK's log, and each part of it: one with no level of its own still gathers every message's
/// fields before it drops them.
const SDK_LOGS: [&str; 5] = [
    "TF_LOG_SDK",
    "TF_LOG_SDK_PROTO",
    "TF_LOG_SDK_FRAMEWORK",
    "TF_LOG_SDK_HELPER_SCHEMA",
    "TF_LOG_SDK_MUX",
];

/// The variables to add to the user's own, which `user` looks up.
pub(super) fn variables(
    provider_name: &str,
    executable_bytes: u64,
    logging: bool,
    user: impl Fn(&str) -> Option<OsString>,
) -> Vec<(String, &'static str)> {
    let is_set = |name: &str| user(name).is_some_and(|value| !value.is_empty());
    let mut defaults =
        vec![("PLUGIN_MIN_PORT".into(), "10000"), ("PLUGIN_MAX_PORT".into(), "25000")];
    if !logging {
        // Providers otherwise format every trace message, which about doubles their CPU time.
        if !is_set("TF_LOG_SDK") {
            defaults.extend(SDK_LOGS.map(|name| (name.into(), "off")));
        }
        let own_log = format!("TF_LOG_PROVIDER_{}", provider_name.to_uppercase().replace('-', "_"));
        defaults.push((own_log, "off"));
    }
    if !is_set("GOGC") {
        let is_large = executable_bytes > LARGE_EXECUTABLE_BYTES;
        let percent = if is_large { GC_PERCENT_IF_LARGE } else { GC_PERCENT };
        defaults.extend([("GOGC".into(), percent), ("GOMEMLIMIT".into(), MEMORY_LIMIT)]);
    }
    defaults.retain(|(name, _)| !is_set(name));
    defaults.push((MAGIC_COOKIE.0.into(), MAGIC_COOKIE.1));
    defaults.push(("PLUGIN_PROTOCOL_VERSIONS".into(), "6,5"));
    defaults
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tuning(logging: bool, user: &[&str]) -> Vec<String> {
        variables("google-beta", 0, logging, |name| user.contains(&name).then(|| "1".into()))
            .into_iter()
            .map(|(name, _)| name)
            .filter(|name| !name.contains("PLUGIN"))
            .collect()
    }

    #[test]
    fn tuning_yields_to_the_user() {
        let own_log = "TF_LOG_PROVIDER_GOOGLE_BETA";
        assert_eq!(tuning(false, &[]), [&SDK_LOGS[..], &[own_log, "GOGC", "GOMEMLIMIT"]].concat());
        assert_eq!(tuning(false, &["TF_LOG_SDK", "GOGC"]), [own_log]);
        assert_eq!(tuning(true, &["GOMEMLIMIT"]), ["GOGC"]);
    }
}
