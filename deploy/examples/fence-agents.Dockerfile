# The image for fence-ipmi.yaml and fence-redfish.yaml.
FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates fence-agents ipmitool \
    && rm -rf /var/lib/apt/lists/*
