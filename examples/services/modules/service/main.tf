terraform {
  required_providers {
    local  = { source = "hashicorp/local", version = "~> 2.9" }
    null   = { source = "hashicorp/null", version = "~> 3.3" }
    random = { source = "hashicorp/random", version = "~> 3.9" }
    tls    = { source = "hashicorp/tls", version = "~> 4.3" }
  }
}

resource "tls_private_key" "this" {
  algorithm = "ED25519"
}

resource "tls_cert_request" "this" {
  private_key_pem = tls_private_key.this.private_key_pem
  dns_names       = [var.host]
}

resource "tls_locally_signed_cert" "this" {
  cert_request_pem      = tls_cert_request.this.cert_request_pem
  ca_cert_pem           = var.authority.certificate
  ca_private_key_pem    = var.authority.key
  validity_period_hours = 2160
  allowed_uses          = ["digital_signature", "server_auth"]
}

resource "random_password" "token" {
  length = 32
}

resource "local_sensitive_file" "settings" {
  filename        = "${var.folder}/settings.json"
  file_permission = "0600"
  content = jsonencode({
    port        = var.port
    certificate = tls_locally_signed_cert.this.cert_pem
    key         = tls_private_key.this.private_key_pem
    token       = random_password.token.result
  })
}

resource "null_resource" "restart" {
  triggers = { settings = local_sensitive_file.settings.id }

  provisioner "local-exec" {
    command = "echo A real project would restart the service here."
  }
}

output "url" {
  value = "https://${var.host}:${var.port}"
}
