variable "host" {
  description = "The name on the certificate."
  type        = string
}

variable "port" {
  description = "The port that the service listens on."
  type        = number
}

variable "folder" {
  description = "Where its files go."
  type        = string
}

variable "authority" {
  description = "Who signs the certificate."
  type        = object({ certificate = string, key = string })
}
