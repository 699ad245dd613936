//! Checks that commands make of their arguments after parsing.

use std::str::FromStr;

use terrane_address::AddressError;
use terrane_syntax::Diagnostic;

/// The error for two options that exclude each other.
pub fn clash(first: &str, second: &str) -> Diagnostic {
    Diagnostic::error(
        "Incompatible options",
        format!("{first} and {second} cannot be used together."),
    )
}

/// Reads an address that the user typed. `place` says where, as in `-target`.
pub fn address<T: FromStr<Err = AddressError>>(text: &str, place: &str) -> Result<T, Diagnostic> {
    text.parse().map_err(|error: AddressError| {
        let error = Diagnostic::error(format!("Invalid address in {place}"), error.sentence());
        match text.contains('[') && !text.contains('"') {
            true => error.hint(
                "A shell removes double quotes unless the whole address is in single quotes.",
            ),
            false => error,
        }
    })
}
