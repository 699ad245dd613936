//! The arguments of each provisioner, and of the `connection` block.

use std::sync::LazyLock;

use terrane_schema::{Attribute, Block};
use terrane_value::Type;

pub static FILE: LazyLock<Block> =
    LazyLock::new(|| block(Some("destination"), [("source content", Type::String)]));

pub static LOCAL_EXEC: LazyLock<Block> = LazyLock::new(|| {
    let optional = [
        ("interpreter", Type::list(Type::String)),
        ("working_dir", Type::String),
        ("environment", Type::map(Type::String)),
        ("quiet", Type::Bool),
    ];
    block(Some("command"), optional)
});

pub static REMOTE_EXEC: LazyLock<Block> = LazyLock::new(|| {
    block(None, [("inline scripts", Type::list(Type::String)), ("script", Type::String)])
});

pub static CONNECTION: LazyLock<Block> = LazyLock::new(|| {
    let optional = [
        ("type timeout script_path target_platform agent_identity", Type::String),
        ("user password private_key certificate host_key", Type::String),
        ("bastion_host bastion_user bastion_password", Type::String),
        ("bastion_private_key bastion_certificate bastion_host_key", Type::String),
        ("proxy_scheme proxy_host proxy_user_name proxy_user_password", Type::String),
        ("port bastion_port proxy_port", Type::Number),
        ("agent", Type::Bool),
        // Only WinRM reads these. A module that chooses its type by a variable sets them for SSH too.
        ("https insecure use_ntlm", Type::Bool),
        ("cacert", Type::String),
    ];
    block(Some("host"), optional)
});

/// `optional` pairs names, separated by spaces, with their type.
fn block(
    required_text: Option<&str>,
    optional: impl IntoIterator<Item = (&'static str, Type)>,
) -> Block {
    let mut block = Block::new();
    block
        .attributes
        .extend(required_text.map(|name| (name.to_owned(), Attribute::required(Type::String))));
    for (names, ty) in optional {
        block.attributes.extend(
            names.split(' ').map(|name| (name.to_owned(), Attribute::optional(ty.clone()))),
        );
    }
    block
}
