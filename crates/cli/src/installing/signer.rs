use terrane_install::{CloudSigner, Headers, S3Access};

/// Signs module downloads with the credentials that the backends would find.
pub struct Signer;

impl CloudSigner for Signer {
    fn sign_s3(&self, _url: &str, _access: &S3Access) -> Result<Headers, String> {
        Err("s3 sources are not supported yet".into())
    }

    fn sign_gcs(&self, _url: &str) -> Result<Headers, String> {
        Err("gcs sources are not supported yet".into())
    }
}
