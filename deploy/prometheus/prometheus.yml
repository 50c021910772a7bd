global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

# Docker's DNS answers a service's name with the address of each of its running containers.
scrape_configs:
  - job_name: coordinator
    static_configs:
      - targets: ["coordinator:7411"]

  - job_name: node
    dns_sd_configs:
      - { names: [node], type: A, port: 7420, refresh_interval: 5s }

  - job_name: gateway
    dns_sd_configs:
      - { names: [gateways], type: A, port: 7400, refresh_interval: 5s }
