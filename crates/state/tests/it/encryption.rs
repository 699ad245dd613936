use std::fs;
use std::sync::Arc;

use terrane_state::Encryption;
use terrane_state::encryption::{Method, Passphrase, Pbkdf2};

use crate::{Folder, SECRET, assert_has, create, files_under, listed, text_of};

fn method(passphrase: &str) -> Method {
    let keys =
        Pbkdf2::new("key_provider.pbkdf2.k".to_owned(), Passphrase::Text(passphrase.to_owned()));
    Method::AesGcm { keys: Arc::new(Pbkdf2 { iterations: 10, ..keys }), aad: Vec::new() }
}

fn with(folder: Folder, methods: Vec<Method>) -> Folder {
    Folder { encryption: Arc::new(Encryption::new(methods)), ..folder }
}

#[track_caller]
fn assert_all_sealed(folder: &Folder) {
    for file in files_under(folder.dir.path()) {
        let bytes = fs::read(&file).unwrap();
        let has = |part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
        assert!(!has(SECRET.as_bytes()) && !has(b"\n\x1f\x8b"), "{file:?} is not encrypted");
    }
}

#[test]
fn the_journal_is_encrypted_and_still_recovers() {
    let folder = with(Folder::new(), vec![method("first")]);
    let transaction = folder.open("apply");
    create(&transaction, "a");
    let killed = folder.killed();
    assert_all_sealed(&killed);
    assert_eq!(listed(&killed.storage().read().unwrap().state), ["a"]);
}

#[test]
fn backup_and_history_follow_each_change_of_method() {
    let folder = Folder::new();
    folder.apply(&["a"]);
    let folder = with(folder, vec![method("first")]);
    assert_has(&text_of([&folder.storage().read().unwrap_err()]), &["not encrypted"]);

    let folder = with(folder, vec![method("first"), Method::Unencrypted]);
    folder.apply(&[]);
    assert_all_sealed(&folder);
    let folder = with(folder, vec![method("second"), method("first")]);
    folder.apply(&[]);

    let folder = with(folder, vec![method("second")]);
    let history = folder.storage().history();
    assert_eq!(
        history
            .entries()
            .iter()
            .map(|entry| listed(&history.load(entry).unwrap()))
            .collect::<Vec<_>>(),
        [["a"]; 3]
    );
    for (methods, reason) in
        [(vec![method("first")], "the key is wrong"), (Vec::new(), "it is encrypted")]
    {
        assert_has(
            &text_of([&with(folder.killed(), methods).storage().read().unwrap_err()]),
            &[reason],
        );
    }
}

#[test]
fn a_torn_envelope_is_damage_and_not_plain_text() {
    let folder = with(Folder::new(), vec![method("first")]);
    folder.apply(&["a"]);
    let bytes = fs::read(folder.file()).unwrap();
    fs::write(folder.file(), &bytes[..bytes.len() / 2]).unwrap();
    assert_has(&text_of([&folder.storage().read().unwrap_err()]), &["damaged", "cut short"]);
}
