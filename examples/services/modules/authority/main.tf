terraform {
  required_providers {
    tls = { source = "hashicorp/tls", version = "~> 4.3" }
  }
}

variable "name" {
  description = "The authority's common name."
  type        = string
}

resource "tls_private_key" "this" {
  algorithm = "ED25519"
}

resource "tls_self_signed_cert" "this" {
  private_key_pem       = tls_private_key.this.private_key_pem
  is_ca_certificate     = true
  validity_period_hours = 87600
  allowed_uses          = ["cert_signing"]

  subject {
    common_name = var.name
  }
}

output "certificate" {
  value = tls_self_signed_cert.this.cert_pem
}

output "key" {
  value     = tls_private_key.this.private_key_pem
  sensitive = true
}
