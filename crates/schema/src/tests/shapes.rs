use terrane_value::{Path, PathStep};

use super::*;

fn listed(paths: Vec<Path>) -> Vec<String> {
    paths.iter().map(Path::to_string).collect()
}

#[test]
fn the_empty_value_has_the_implied_type() {
    let schema = schema();
    assert!(schema.empty_value().ty().conforms_to(schema.implied_type()));
    assert_eq!(schema.implied_type().attribute("tuple"), Some(&Type::Dynamic));
}

#[test]
fn coercion_says_where_it_failed() {
    let schema = schema().with_attribute("name", Attribute::required(Type::String));
    let failure = |source| schema.coerce(&untyped(source)).unwrap_err().path.to_string();
    assert_eq!(failure("{}"), ".name");
    assert_eq!(failure("{'name': 1, 'list': [{'nope': 1}]}"), ".list[0].nope");
    assert_eq!(failure("{'name': 1, 'map': []}"), ".map");
}

#[test]
fn sensitive_paths_stop_at_sets() {
    let given =
        value("{'list': [{}], 'set': [{}, {'key': 'a'}], 'map_attr': {'a': {}}, 'one': '?'}");
    let expected = [".map_attr[\"a\"].secret", ".secret", ".list[0].secret", ".set"];
    assert_eq!(listed(schema().sensitive_paths(&given)), expected);
    assert!(schema().mark_sensitive(&given).get("set").unwrap().is_sensitive());
}

#[test]
fn write_only_values_are_found_and_nulled_at_any_depth() {
    let given =
        value("{'key': '!k', 'one': {}, 'list_attr': [{'password': '!a'}], 'password': 'b'}");
    assert_eq!(
        listed(schema().set_write_only_paths(&given)),
        [".list_attr[0].password", ".password"]
    );
    assert_eq!(schema().write_only_paths(&given).len(), 3);
    assert_eq!(
        schema().null_write_only(&given),
        value("{'key': '!k', 'one': {}, 'list_attr': [{}]}")
    );
    let path = Path::new().attr("list_attr").index(0).attr("password");
    assert!(schema().attribute_at(&path).unwrap().write_only);
}

#[test]
fn only_read_only_attributes_are_nulled_for_ignore_changes() {
    let given = value("{'id': '1', 'mode': 'x', 'set': [{'id': '2', 'key': 'a'}]}");
    assert_eq!(schema().null_computed(&given), value("{'mode': 'x', 'set': [{'key': 'a'}]}"));
}

#[test]
fn references_are_checked_step_by_step() {
    let mut old = text();
    old.docs.deprecated = true;
    let schema = schema().with_attribute("old", old);
    let check = |path: &str| {
        let step = |word: &str| word.parse().map_or(PathStep::Attr(word.into()), PathStep::Index);
        let problems = schema.check_reference(&path.split(' ').map(step).collect::<Vec<_>>());
        problems.first().map(|problem| (problem.step, problem.summary))
    };
    for fine in ["list 0 key", "map a id", "one key", "set", "tags a", "any a 0", "list_attr 1 id"]
    {
        assert_eq!(check(fine), None, "{fine}");
    }
    assert_eq!(check("0"), Some((0, "Invalid index operation")));
    assert_eq!(check("list 0 kye"), Some((2, "Unsupported attribute")));
    assert_eq!(check("one_attr kye"), Some((1, "Unsupported attribute")));
    assert_eq!(check("list key"), Some((1, "Invalid operation")));
    assert_eq!(check("set 0"), Some((1, "Cannot index a set value")));
    assert_eq!(check("key 0"), Some((1, "Invalid index")));
    assert_eq!(check("old"), Some((0, "Deprecated attribute")));
}
