# A cluster on one machine. docs/deployment.md says what to put in .env.
x-sentinel: &sentinel
  build: .
  environment:
    DATABASE_URL: postgres://sentinel:${POSTGRES_PASSWORD:?Set it in .env}@postgres/sentinel
    REDIS_URL: redis://redis:6379/0
    SENTINEL_SECRET_KEY: ${SENTINEL_SECRET_KEY:?Set it in .env}
    SENTINEL_BASE_URL: ${SENTINEL_BASE_URL:-http://localhost:8000}
    # A proxy on the host connects from an address that Docker chooses, and the port is published on loopback only.
    SENTINEL_TRUSTED_PROXY: ${SENTINEL_TRUSTED_PROXY:-*}
    SENTINEL_ALLOWED_HOSTS: ${SENTINEL_ALLOWED_HOSTS:-}
    SENTINEL_ALLOW_NETWORKS: ${SENTINEL_ALLOW_NETWORKS:-}
    SENTINEL_OUTBOUND_PROXY: ${SENTINEL_OUTBOUND_PROXY:-}
    SENTINEL_OUTBOUND_PROXY_BYPASS: ${SENTINEL_OUTBOUND_PROXY_BYPASS:-}
    SENTINEL_LOG_LEVEL: ${SENTINEL_LOG_LEVEL:-INFO}
    SENTINEL_SEMANTIC_MODEL: ${SENTINEL_SEMANTIC_MODEL:-}
    SENTINEL_SMTP_URL: ${SENTINEL_SMTP_URL:-}
    SENTINEL_MAIL_FROM: ${SENTINEL_MAIL_FROM:-}
    SENTINEL_TIME_ZONE: ${SENTINEL_TIME_ZONE:-UTC}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  restart: unless-stopped
  stop_grace_period: 30s

services:
  web:
    <<: *sentinel
    command: [serve, --host, 0.0.0.0, --crawls, "0"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
      start_period: 30s

  worker:
    <<: *sentinel
    command: [worker]
    deploy: { replicas: 2 }

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: sentinel
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, sentinel]
      interval: 5s
    restart: unless-stopped

  redis:
    image: redis:7.2
    command: [redis-server, --save, ""] # Job state is in the database, so nothing is persisted.
    restart: unless-stopped

volumes:
  database:
