use terrane_value::{Cause, Marks, Path, Refinements, Type, Value, convert, unify};

#[test]
fn secrets_never_print() {
    let secret = Value::object([("hunter2", "hunter2".into())]).with_marks(Marks::SENSITIVE);
    let value =
        Value::tuple([1.into(), secret, Value::from("hunter2").with_marks(Marks::EPHEMERAL)]);
    assert_eq!(format!("{value:?}"), "[1, (sensitive value), (ephemeral value)]");
    let error =
        convert(&value, &Type::tuple([Type::Number, Type::map(Type::Number), Type::String]))
            .unwrap_err();
    assert_eq!(error.to_string(), "at [1]: a number is required");
}

#[test]
fn a_set_takes_its_elements_marks() {
    let items = [
        Value::null(Type::Dynamic),
        Value::dynamic(),
        Value::from("b").with_marks(Marks::SENSITIVE),
        "a".into(),
        "b".into(),
    ];
    let (set, marks) = Value::set(Type::Dynamic, items).unmark();
    assert_eq!(format!("{set:?}"), r#"["a", "b", (known after apply), null] as set(string)"#);
    assert_eq!(marks, Marks::SENSITIVE);
}

#[test]
fn deprecations_merge_and_come_off() {
    let (a, b) = (Marks::deprecated("module.m.a", "old"), Marks::deprecated("module.m.b", "older"));
    let value = Value::tuple([
        Value::from(1).with_marks(a),
        Value::from(2).with_marks(b | Marks::SENSITIVE),
    ]);
    assert_eq!(value.deep_marks().deprecations().len(), 2);
    assert_eq!(value.deep_marks().without(a), b | Marks::SENSITIVE);
    let stripped = value.map_marks(&mut Marks::without_deprecations);
    assert_eq!(stripped.marked_paths(), [(Path::new().index(1), Marks::SENSITIVE)]);
}

#[test]
fn causes_survive_conversion_but_do_not_count_in_equality() {
    let unknown = Value::unknown_because(Type::Number, Cause(7));
    let list =
        convert(&Value::tuple(["a".into(), unknown.clone()]), &Type::list(Type::String)).unwrap();
    assert_eq!(list.cause(), Some(Cause(7)));
    assert_eq!(list.equals(&list).cause(), Some(Cause(7)));
    assert_eq!(unknown, Value::unknown(Type::Number));
}

#[test]
fn a_list_of_certain_length_is_known() {
    let two = Refinements { min_length: 2, max_length: Some(2), ..Refinements::not_null() };
    assert_eq!(
        Value::unknown(Type::list(Type::Bool)).refine(two).items().map(<[Value]>::len),
        Some(2)
    );
}

/// Would take hours if any step compared every pair.
#[test]
fn large_collections_unify_and_sort() {
    let count = 30_000;
    let objects =
        Value::tuple((0..count).map(|index| Value::object([(format!("k{index}"), index.into())])));
    let set = convert(&objects, &Type::set(Type::Dynamic)).unwrap();
    assert_eq!((set.ty(), set.children().len()), (&Type::set(Type::map(Type::Number)), count));
    assert_eq!(unify(objects.ty().as_tuple().unwrap().iter().chain([&Type::String])), None);
}
