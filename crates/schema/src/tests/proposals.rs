use super::*;
use crate::{normalize_legacy, planned_data_object, proposed_new};

/// Checks a member, and also its twin of a nested type if it has one.
#[track_caller]
fn proposes(name: &str, prior: &str, config: &str, expected: &str) {
    let schema = schema();
    for name in [name, &format!("{name}_attr")].into_iter().filter(|n| schema.member(n).is_some()) {
        let proposed = proposed_new(&schema, &with(name, prior), &with(name, config));
        assert_eq!(proposed, with(name, expected), "{name}");
    }
}

#[test]
fn only_computed_attributes_come_from_the_prior_state() {
    proposes("key", "'old'", "null", "null");
    proposes("id", "'old'", "null", "'old'");
    proposes("mode", "'old'", "null", "'old'");
    proposes("mode", "'old'", "'new'", "'new'");
    proposes("mode", "'old'", "'?'", "'?'");
}

#[test]
fn a_new_object_is_its_configuration() {
    let config = value("{'key': 'a', 'list': [{'key': 'b'}], 'set': [{'key': '?'}], 'one': {}}");
    assert_eq!(proposed_new(&schema(), &value("null"), &config), config);
    assert!(proposed_new(&schema(), &value("null"), &value("null")).is_null());
}

#[test]
fn single_objects_merge_unless_removed() {
    proposes("one", "{'key': 'a', 'id': '1'}", "{'key': 'b'}", "{'key': 'b', 'id': '1'}");
    proposes("one", "{'key': 'a', 'id': '1'}", "null", "null");
    proposes("one", "{'id': '1'}", "'?'", "'?'");
    proposes("group", "{'key': 'a', 'id': '1'}", "{}", "{'id': '1'}");
}

#[test]
fn lists_pair_by_index_and_maps_by_key() {
    let config = "[{'key': 'b'}, {'key': 'a'}]";
    proposes(
        "list",
        "[{'key': 'a', 'id': '1'}]",
        config,
        "[{'key': 'b', 'id': '1'}, {'key': 'a'}]",
    );
    proposes("tuple", "[{'any': 1, 'id': '1'}]", "[{'any': 'x'}]", "[{'any': 'x', 'id': '1'}]");
    proposes("map", "{'b': {'id': '1'}}", "{'a': {}, 'b': {}}", "{'a': {}, 'b': {'id': '1'}}");
    proposes("list", "[{'id': '1'}]", "'?'", "'?'");
}

#[test]
fn set_elements_pair_by_what_is_configured() {
    let prior = "[{'key': 'a', 'id': '1', 'mode': 'x'}, {'key': 'b', 'id': '2', 'mode': 'x'}]";
    let kept = "[{'key': 'b', 'id': '2', 'mode': 'x'}, {'key': 'c'}]";
    proposes("set", prior, "[{'key': 'b'}, {'key': 'c'}]", kept);
    proposes("set", prior, "[{'key': 'a', 'mode': 'y'}]", "[{'key': 'a', 'mode': 'y'}]");
    proposes("set", prior, "[{'key': '?'}, {'key': '?'}]", "[{'key': '?'}, {'key': '?'}]");
}

#[test]
fn a_prior_set_element_is_used_once() {
    let (prior, config) = ("[{'mode': 'x', 'id': '1'}]", "[{'mode': 'x'}, {}]");
    proposes("set", prior, config, "[{'mode': 'x', 'id': '1'}, {}]");
}

#[test]
fn a_computed_nested_type_is_dropped_if_it_had_been_configured() {
    proposes("auto", "{'id': '1', 'mode': 'x'}", "null", "{'id': '1', 'mode': 'x'}");
    proposes("auto", "{'id': '1', 'key': 'a'}", "null", "null");
}

#[test]
fn a_deferred_read_has_unknowns_where_objects_can_be_paired() {
    let config = value("{'mode': 'x', 'list': [{}], 'set': [{}], 'map': {'a': {}}}");
    let expected = "{'mode': 'x', 'id': '?', 'auto': '?', 'group': {'id': '?', 'mode': '?'},
        'list': [{'id': '?', 'mode': '?'}], 'set': [{}], 'map': {'a': {}}}";
    assert_eq!(planned_data_object(&schema(), &config), value(expected));
}

#[test]
fn legacy_blocks_are_never_null_or_unknown() {
    let given = value("{'key': '!a', 'list': null, 'set': '?', 'group': null, 'list_attr': '?'}");
    let expected = "{'key': '!a', 'list_attr': '?',
        'set': [{'key': '?', 'mode': '?', 'id': '?', 'secret': '?', 'password': '?'}]}";
    assert_eq!(normalize_legacy(&schema(), &given), value(expected));
}
