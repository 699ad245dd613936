# A certificate authority, pinned to the release before one that would replace it.

terraform {
  required_providers {
    tls = {
      source  = "hashicorp/tls"
      version = "4.1.0"
    }
  }
}

resource "tls_private_key" "root" {
  algorithm = "ED25519"
}

resource "tls_self_signed_cert" "root" {
  private_key_pem       = tls_private_key.root.private_key_pem
  is_ca_certificate     = true
  validity_period_hours = 87600
  allowed_uses          = ["cert_signing"]

  subject {
    common_name = "Example root"
  }
}

# Stands for every machine that trusts the certificate.
resource "terraform_data" "trust_store" {
  triggers_replace = tls_self_signed_cert.root.validity_end_time
}
