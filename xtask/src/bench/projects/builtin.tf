resource "terraform_data" "item" {
  count = var.size
  input = { name = "item-${count.index}", zone = "zone-${count.index % 3}" }
}
