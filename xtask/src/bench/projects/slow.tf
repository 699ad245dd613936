terraform {
  required_providers {
    scripted = { source = "example.com/test/scripted", version = "1.2.3" }
  }
}

resource "scripted_thing" "first" {
  count = var.size / 3
  name  = "first-${count.index}"
}
resource "scripted_thing" "second" {
  count = var.size / 3
  name  = "second-${count.index}"
  value = scripted_thing.first[count.index].id
}
resource "scripted_thing" "third" {
  count = var.size / 3
  name  = "third-${count.index}"
  value = scripted_thing.second[count.index].id
}
