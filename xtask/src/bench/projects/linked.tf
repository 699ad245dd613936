terraform {
  required_providers {
    null   = { source = "hashicorp/null", version = "3.3.0" }
    random = { source = "hashicorp/random", version = "3.9.0" }
  }
}

locals {
  services = { for i in range(var.size / 1000) : i => [for j in range(500) : "svc-${i}-${j}"] }
  names    = toset(flatten(values(local.services)))
}
resource "random_id" "key" {
  for_each    = local.names
  byte_length = 8
}
resource "null_resource" "service" {
  for_each = local.names
  triggers = { key = random_id.key[each.key].hex, settings = jsonencode({ name = each.key }) }
}
output "ids" { value = { for name, service in null_resource.service : name => service.id } }
