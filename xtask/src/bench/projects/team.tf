variable "name" { type = string }
locals { tags = { for k in ["owner", "cost", "tier"] : k => format("%s-%s", var.name, k) } }
resource "random_id" "suffix" { byte_length = 4 }
resource "null_resource" "part" {
  for_each = local.tags
  triggers = merge(local.tags, { suffix = random_id.suffix.hex, part = each.value })
}
output "id" { value = null_resource.part["owner"].id }
