use terrane_address::DeposedKey;
use terrane_state::{Edit, State};

use crate::{address, listed, put};

fn after(names: &[&str], edits: Vec<Edit>) -> State {
    let mut state = State::default();
    names.iter().map(|name| put(name)).chain(edits).for_each(|edit| state.apply(edit));
    state
}

#[test]
fn a_deposed_object_comes_back_only_into_an_empty_place() {
    let key = DeposedKey::random();
    let depose = Edit::Depose { address: address("a"), key: key.clone() };
    let restore = Edit::Restore { address: address("a"), key };
    assert_eq!(listed(&after(&["a"], vec![depose.clone()])), ["a deposed"]);
    assert_eq!(listed(&after(&["a"], vec![depose.clone(), restore.clone()])), ["a"]);
    assert_eq!(listed(&after(&["a"], vec![depose, put("a"), restore])), ["a", "a deposed"]);
}

#[test]
fn a_resource_goes_with_its_last_object() {
    assert!(after(&["a"], vec![Edit::Remove { address: address("a"), deposed: None }]).is_empty());
}

#[test]
fn a_move_never_overwrites() {
    let resource = |name| address(name).resource_addr();
    let state = after(
        &["a[0]", "a[1]", "b[1]"],
        vec![Edit::MoveResource { from: resource("a"), to: resource("b") }],
    );
    assert_eq!(listed(&state), ["a[1]", "b[0]", "b[1]"]);
    assert_eq!(state.current(&address("b[1]")).unwrap().id().unwrap(), "b[1]");
}

#[test]
fn a_module_can_move_into_itself_and_back() {
    let moving = |from: &str, to: &str| Edit::MoveModule {
        from: from.parse().unwrap(),
        to: to.parse().unwrap(),
    };
    let before = ["module.m.x.a", "module.m.module.m.x.a"];
    let inwards = moving("module.m", "module.m.module.m");
    assert_eq!(
        listed(&after(&before, vec![inwards.clone()])),
        ["module.m.module.m.x.a", "module.m.module.m.module.m.x.a"]
    );
    let returned = after(&before, vec![inwards, moving("module.m.module.m", "module.m")]);
    assert!(returned.difference(&after(&before, Vec::new())).is_empty());
}
