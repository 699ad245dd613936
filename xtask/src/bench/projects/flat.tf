terraform {
  required_providers {
    null   = { source = "hashicorp/null", version = "3.3.0" }
    random = { source = "hashicorp/random", version = "3.9.0" }
  }
}

resource "null_resource" "item" {
  count    = var.size
  triggers = { name = "item-${count.index}", zone = "zone-${count.index % 3}" }
}
