# A certificate authority, and for each service a certificate, a token and a settings file in out/.

variable "services" {
  description = "Each service's port, by name."
  type        = map(number)
  default     = { api = 8443, web = 443 }
}

variable "domain" {
  description = "The domain that the services' names end in."
  type        = string
  default     = "example.test"
}

module "authority" {
  source = "./modules/authority"
  name   = "Example root"
}

module "service" {
  source   = "./modules/service"
  for_each = var.services

  host      = "${each.key}.${var.domain}"
  port      = each.value
  folder    = "${path.root}/out/${each.key}"
  authority = module.authority
}

output "urls" {
  value = { for name, service in module.service : name => service.url }
}
