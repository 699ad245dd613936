use terrane_value::Refinements;

use super::*;
use crate::{Violation, check_compatible, check_plan};

fn paths(violations: &[Violation]) -> String {
    violations.iter().map(|violation| violation.path.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn plan_validity() {
    // Member, prior, configured, planned, and the paths at fault.
    #[rustfmt::skip]
    let table = [
        ("key", "null", "'a'", "'b'", ".key"),
        ("key", "'A'", "'a'", "'A'", ""),
        ("key", "'A'", "null", "'A'", ".key"),
        ("key", "null", "'a'", "null", ".key"),
        ("key", "null", "'a'", "'?'", ".key"),
        ("key", "null", "'?'", "'a'", ".key"),
        ("mode", "null", "null", "'?'", ""),
        ("mode", "null", "'a'", "'b'", ".mode"),
        ("id", "null", "'a'", "'b'", ""),
        ("password", "null", "'a'", "null", ""),
        ("one", "null", "{}", "null", ".one"),
        ("one", "null", "null", "{}", ".one"),
        ("one", "null", "{}", "'?'", ".one"),
        ("one", "null", "'?'", "{}", ".one"),
        ("one_attr", "null", "{'password': 'a'}", "{'id': '?'}", ""),
        ("one_attr", "null", "{}", "'?'", ".one_attr"),
        ("list", "[]", "[{'key': 'a'}]", "[{'key': 'a', 'id': '?'}]", ""),
        ("list", "[]", "[{}, {'key': 'a'}]", "[{}, {'key': 'b'}]", ".list[1].key"),
        ("list", "[{'key': 'A'}]", "[{'key': 'a'}]", "[{'key': 'A'}]", ""),
        ("list", "[]", "[{}]", "[]", ".list"),
        ("list", "[]", "[]", "null", ".list"),
        ("list", "[]", "null", "[]", ""),
        ("list", "[]", "[{}]", "['?']", ".list[0]"),
        ("list_attr", "null", "[{}]", "[{}, {}]", ".list_attr"),
        ("list_attr", "null", "'?'", "[{}]", ".list_attr"),
        ("map", "{}", "{'a': {}}", "{'b': {}}", ".map[\"b\"]"),
        ("map_attr", "null", "{'a': {}}", "{'a': {'key': 'b'}}", ".map_attr[\"a\"].key"),
        ("set", "[]", "[{'key': 'a'}]", "[{'key': 'b'}, {}]", ""),
        ("set", "[]", "[{}]", "['?']", ".set"),
        ("set_attr", "null", "[{}]", "[{'key': 'a'}, {}]", ".set_attr"),
        ("set_attr", "null", "[{}]", "[{'id': '?'}, {'id': '?'}]", ""),
        ("tuple", "[]", "[{'any': 1}]", "[{'any': '1'}]", ".tuple[0].any"),
    ];
    for row @ (name, prior, config, planned, expected) in table {
        let found =
            check_plan(&schema(), &with(name, prior), &with(name, config), &with(name, planned));
        assert_eq!(paths(&found), expected, "{row:?}");
    }
}

#[test]
fn compatibility() {
    // Member, planned, actual, and the paths at fault.
    #[rustfmt::skip]
    let table = [
        ("key", "'?'", "'a'", ""),
        ("key", "'?'", "null", ""),
        ("key", "'a'", "'b'", ".key"),
        ("key", "'a'", "'?'", ".key"),
        ("key", "null", "'a'", ".key"),
        ("any", "'?'", "[1]", ""),
        ("any", "null", "1", ""),
        ("any", "1", "'1'", ".any"),
        ("any", "{'a': '?', 'b': 1}", "{'a': [], 'b': 2}", ".any.b"),
        ("tags", "{'a': '?'}", "{'b': 'x'}", ".tags[\"a\"] .tags[\"b\"]"),
        ("names", "['a', '?']", "['a']", ""),
        ("names", "['a', '?']", "['b']", ".names"),
        ("names", "['?']", "['a', 'b']", ".names"),
        ("names", "['?']", "[]", ".names"),
        ("one", "'?'", "null", ""),
        ("one", "{}", "null", ".one"),
        ("list", "'?'", "[{}, {}]", ""),
        ("list", "[{}]", "[{}, {}]", ".list"),
        ("list", "[{'id': '?', 'key': 'a'}]", "[{'id': '1', 'key': 'b'}]", ".list[0].key"),
        ("map", "{'a': {'key': 'a'}}", "{'a': {}}", ".map[\"a\"].key"),
        ("set", "[{'key': '?'}, {'key': '?'}]", "[{'key': 'a'}]", ""),
        ("set", "[{'key': 'a', 'id': '?'}]", "[{'key': 'b', 'id': '1'}]", ".set"),
        ("set", "[{'key': 'a'}]", "[{'key': 'a'}, {'key': 'b'}]", ".set"),
    ];
    for row @ (name, planned, actual, expected) in table {
        let found = check_compatible(&schema(), &with(name, planned), &with(name, actual));
        assert_eq!(paths(&found), expected, "{row:?}");
    }
    assert_eq!(check_compatible(&schema(), &value("{}"), &value("null")).len(), 1);
}

#[test]
fn refinements_bind_the_result_but_not_the_plan() {
    let prefixed = Refinements { prefix: "id-".into(), ..Refinements::not_null() };
    let refined = value("{}").with_attr("key", Value::unknown(Type::String).refine(prefixed));
    assert_eq!(check_plan(&schema(), &value("null"), &refined, &with("key", "'?'")), []);
    for (actual, faults) in [("'id-1'", 0), ("'other'", 1), ("null", 1)] {
        assert_eq!(check_compatible(&schema(), &refined, &with("key", actual)).len(), faults);
    }
}

#[test]
fn violations_show_values_unless_they_are_secret() {
    let shown = check_compatible(&schema(), &with("key", "'a'"), &with("key", "'b'"));
    assert_eq!(shown[0].to_string(), ".key: was planned as \"a\", but is now \"b\"");

    let marked_map = with("tags", "{'hush1': 'a'}")
        .mark_each([&terrane_value::Path::new().attr("tags")], Marks::SENSITIVE);
    let pairs = [
        (with("secret", "'hush1'"), with("secret", "'hush2'")),
        (with("password", "'hush1'"), with("password", "'hush2'")),
        (with("key", "'!hush1'"), with("key", "'hush2'")),
        (with("names", "['!hush1']"), with("names", "['hush2']")),
        (with("list", "[{'secret': 'hush1'}]"), with("list", "[{'secret': 'hush2'}]")),
        (with("set_attr", "[{'secret': 'hush1'}]"), with("set_attr", "[{'secret': 'hush2'}, {}]")),
        (with("one_attr", "{'secret': 'hush1'}"), with("one_attr", "null")),
        (marked_map, with("tags", "{'hush2': 'a'}")),
    ];
    for (first, second) in pairs {
        let plan = check_plan(&schema(), &value("null"), &first, &second);
        for found in [plan, check_compatible(&schema(), &first, &second)] {
            assert!(!found.is_empty() && !format!("{found:?}").contains("hush"), "{found:?}");
        }
    }
}
