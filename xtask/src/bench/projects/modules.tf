terraform {
  required_providers {
    null   = { source = "hashicorp/null", version = "3.3.0" }
    random = { source = "hashicorp/random", version = "3.9.0" }
  }
}

module "team" {
  source = "./team"
  count  = var.size / 4
  name   = "team-${count.index}"
}
module "audit" {
  source     = "./team"
  name       = sha1(join(",", module.team[*].id))
  depends_on = [module.team]
}
