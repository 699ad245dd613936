//! Completion of a partly typed command line, from the table of commands.

use super::help;
use super::spec::FlagKind;
use crate::commands;

/// The words that can finish `line`, which runs from the program's name to the cursor.
///
/// None are offered where a file name or an address may go, so that the shell completes paths.
pub fn candidates(line: &str) -> Vec<String> {
    let (before, partial) = line.rsplit_once(char::is_whitespace).unwrap_or((line, ""));
    let mut name = String::new();
    for word in before.split_whitespace().skip(1).filter(|word| !word.starts_with('-')) {
        if help::members(&name).is_empty() {
            break;
        }
        name = commands::unalias(format!("{name} {word}").trim_start()).to_owned();
    }
    let mut words: Vec<String> = match commands::find(&name) {
        _ if !partial.starts_with('-') => {
            let members = help::members(&name);
            members.iter().filter_map(|m| m.name.rsplit(' ').next()).map(String::from).collect()
        }
        Some(command) => {
            let offered = command.all_flags().filter(|flag| flag.refusal.is_none());
            let spelled = offered.map(|flag| match flag.kind {
                FlagKind::Switch { .. } => flag.spelling(),
                _ => format!("-{}", flag.name),
            });
            spelled.chain(["-help".to_owned()]).collect()
        }
        None if name.is_empty() => ["-chdir=", "-help", "-version"].map(String::from).into(),
        None => vec!["-help".to_owned()],
    };
    // Shells replace only the text after an equals sign, so a whole word would be doubled there.
    words.retain(|word| word.starts_with(partial) && !partial.contains('='));
    words
}
