# Two gateways on one PostgreSQL. docs/deploying.md says how to start them.
x-gateway: &gateway
  build: ..
  command: [-c, /etc/interlock/interlock.yaml, serve, --listen, "0.0.0.0:7700"]
  volumes: ["./catalog:/etc/interlock:ro"]
  environment:
    DATABASE_URL: postgres://interlock:${POSTGRES_PASSWORD:?}@database/interlock?sslmode=disable
    CALLER_SHA256: ${CALLER_SHA256:?}
    OPERATOR_SHA256: ${OPERATOR_SHA256:?}
  depends_on:
    database: { condition: service_healthy }
  init: true
  restart: unless-stopped
  # A drain takes up to 32 seconds.
  stop_grace_period: 35s

services:
  gateway-1: { <<: *gateway, ports: ["127.0.0.1:7700:7700"] }
  gateway-2: { <<: *gateway, ports: ["127.0.0.1:7702:7700"] }
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: interlock
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["ledger:/var/lib/postgresql/data"]
    healthcheck: { test: [CMD, pg_isready, --host=127.0.0.1, --username=interlock], interval: 2s, retries: 30 }
    restart: unless-stopped

volumes:
  ledger:
