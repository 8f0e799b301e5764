# A trial federation on synthetic data: RabbitMQ, two workers and a submitter.
# Each member sees only its own volume, and has its own broker account.
#
#   docker compose up --build --wait
#   docker compose run --rm analyst submit /config/knn.yaml --config submitter.yaml --wait
#   docker compose cp bank_a:/trial/bank_a/results .
#   docker compose down --volumes

name: fedwarren

x-member: &member
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *member
  command: [worker, worker.yaml]
  restart: unless-stopped
  # Longer than the worker's `shutdown_grace`.
  stop_grace_period: 30s
  depends_on:
    rabbitmq: {condition: service_healthy}
  healthcheck:
    test: [CMD, fedwarren, health, worker.yaml]
    interval: 30s
    timeout: 10s
    start_period: 60s

services:
  setup:
    <<: *member
    entrypoint: [sh, /config/setup.sh]
    command: ["amqp://rabbitmq:5672/fedwarren"]
    working_dir: /trial
    network_mode: none
    volumes:
      - ./config/compose:/config:ro
      - definitions:/trial/broker
      - bank_a:/trial/bank_a
      - bank_b:/trial/bank_b
      - analyst:/trial/analyst

  rabbitmq:
    image: rabbitmq:4.2.5
    # The node finds its data again by its host name.
    hostname: rabbitmq
    user: rabbitmq
    restart: unless-stopped
    depends_on:
      setup: {condition: service_completed_successfully}
    volumes:
      - ./config/compose/rabbitmq.conf:/etc/rabbitmq/conf.d/20-fedwarren.conf:ro
      - definitions:/etc/rabbitmq/definitions:ro
      - rabbitmq:/var/lib/rabbitmq
    healthcheck:
      test: [CMD, rabbitmq-diagnostics, -q, check_port_connectivity]
      interval: 30s
      timeout: 20s
      start_period: 60s

  bank_a:
    <<: *worker
    working_dir: /trial/bank_a
    volumes: ["bank_a:/trial/bank_a", /var/cache/fedwarren]

  bank_b:
    <<: *worker
    working_dir: /trial/bank_b
    volumes: ["bank_b:/trial/bank_b", /var/cache/fedwarren]

  analyst:
    <<: *member
    profiles: [submit]
    command: [status, --config, submitter.yaml]
    working_dir: /trial/analyst
    volumes: ["analyst:/trial/analyst", "./config/compose:/config:ro"]

volumes:
  definitions:
  rabbitmq:
  bank_a:
  bank_b:
  analyst:
