# docs/deploy.md has the commands. The three secrets come from the file .env beside this one.
name: rollyard

x-rollyard: &rollyard
  build:
    context: ../..
    dockerfile: infra/docker/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 45s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: rollyard
      POSTGRES_PASSWORD: ${STORE_PASSWORD:?put 8 or more letters and digits in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which is closed while the image sets a new database up.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=rollyard"]
      interval: 2s
      retries: 60

  minio:
    image: quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    restart: unless-stopped
    # A folder that is there before the first start becomes a bucket.
    entrypoint: ["sh", "-c", "mkdir -p /data/rollyard && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: rollyard
      MINIO_ROOT_PASSWORD: ${STORE_PASSWORD:?}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
    volumes:
      - minio:/data
    healthcheck:
      test: ["CMD", "mc", "ready", "local"]
      interval: 2s
      retries: 60

  functions:
    <<: *rollyard
    environment:
      DATABASE_URL: postgres://rollyard:${STORE_PASSWORD:?}@postgres:5432/rollyard
      S3_BUCKET: rollyard
      S3_ENDPOINT: http://minio:9000
      AWS_ACCESS_KEY_ID: rollyard
      AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?}
      ROLLYARD_API_KEY: ${ROLLYARD_API_KEY:?put the first admin key in .env}
      ROLLYARD_SECRET_KEY: ${ROLLYARD_SECRET_KEY:?put a long random value in .env}
      ROLLYARD_ALLOW_HOSTS: ${ROLLYARD_ALLOW_HOSTS:-}
      ROLLYARD_PUBLIC_URL: ${ROLLYARD_PUBLIC_URL:-}
      ROLLYARD_DRAIN_SECONDS: "30"
    ports:
      - 127.0.0.1:${PORT:-8787}:8787
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - models:/data
    depends_on:
      postgres:
        condition: service_healthy
      minio:
        condition: service_healthy
    healthcheck:
      test:
        - CMD
        - node
        - --eval
        - fetch(`http://127.0.0.1:$${process.env.PORT}/health?probe=readiness`).then((reply) => process.exit(Number(!reply.ok)))
      interval: 10s
      start_period: 60s

  learner:
    <<: *rollyard
    # A fixed name, so that a new container takes the lease over at once.
    command: ["learn", "--name", "compose"]
    environment:
      ROLLYARD_URL: http://functions:8787
      ROLLYARD_API_KEY: ${ROLLYARD_API_KEY:?}
    volumes:
      - models:/data
    depends_on:
      functions:
        condition: service_healthy

volumes:
  postgres:
  minio:
  # Shared, so that the sampler and the learner start from the same base model.
  models:
