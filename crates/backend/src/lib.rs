//! Where teams keep state: s3, azurerm, gcs, pg and http, with their credentials, and the names of
//! objects and locks that the references use. Also the AWS KMS source of encryption keys.
//!
//! It moves bytes and takes locks. It knows nothing of what a state means.

mod catalog;
mod settings;

pub use catalog::Kind;
pub use settings::Environment;
