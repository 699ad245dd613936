//! Why a provisioner failed.

/// The reason is always safe to show. The particulars quote the configuration or a command's
/// output, and are left out when the configuration holds a secret.
#[derive(Debug)]
pub struct Failure {
    pub reason: String,
    pub particulars: Vec<String>,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), particulars: Vec::new() }
    }

    pub fn interrupted() -> Self {
        Self::new("The run was interrupted before the provisioner finished.")
    }

    pub fn with(mut self, label: &str, text: &str) -> Self {
        if !text.is_empty() {
            self.particulars.push(format!("{label}: {text}"));
        }
        self
    }
}

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        Self::new(match error {
            russh::Error::UnknownKey => {
                "The server's key is not the one in host_key or bastion_host_key, nor signed by it."
                    .to_owned()
            }
            other => format!("The SSH connection failed: {other}."),
        })
    }
}
