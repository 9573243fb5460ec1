# export FQ_REDIS_URL=redis://:PASSWORD@127.0.0.1:6379/0
# docker compose up -d
#
# Redis takes its password from that URL. docs/deployment.md has the rest.
name: fq

services:
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    user: redis
    environment:
      FQ_REDIS_URL: &url ${FQ_REDIS_URL:?Export FQ_REDIS_URL=redis://:PASSWORD@127.0.0.1:6379/0 with a password of your own}
    command:
      - sh
      - -c
      - |
        password=$$(echo "$$FQ_REDIS_URL" | sed -n 's|^redis://:\([A-Za-z0-9._~-]\{1,\}\)@.*|\1|p')
        [ -n "$$password" ] || { echo "FQ_REDIS_URL needs a password of letters, digits and ._~-" >&2; exit 1; }
        exec redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction --requirepass "$$password" "$$@"
      - redis
    ports:
      - 127.0.0.1:${FQ_REDIS_PORT:-6379}:6379
    volumes:
      - redis:/data
    healthcheck:
      test:
        - CMD-SHELL
        - password=$${FQ_REDIS_URL#redis://:}; REDISCLI_AUTH=$${password%@*} redis-cli -p $${REDIS_PORT:-6379} ping | grep -q PONG
      interval: 2s
      timeout: 2s
      retries: 15

  worker: &worker
    build: .
    restart: unless-stopped
    init: true
    # The replicas share /state, so they count as one machine. This is the name that it is shown by.
    hostname: compose
    user: ${FQ_USER:-1000:1000}
    depends_on:
      redis:
        condition: service_healthy
    environment:
      FQ_REDIS_URL: *url
      REDIS_ADDRESS: redis:6379
      # With no value, each is passed on only if it is set.
      ANTHROPIC_API_KEY:
      ANTHROPIC_AUTH_TOKEN:
      ANTHROPIC_BASE_URL:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      MISTRAL_API_KEY:
      ZAI_API_KEY:
      ZAI_BASE_URL:
      DEEPSEEK_API_KEY:
      GEMINI_API_KEY:
      OPENROUTER_API_KEY:
      OLLAMA_BASE_URL: http://ollama:11434/v1
    command:
      - sh
      - -c
      - FQ_REDIS_URL="$${FQ_REDIS_URL%@*}@$$REDIS_ADDRESS/$$(echo "$$FQ_REDIS_URL" | sed -n 's|.*@[^/]*/||p')" exec fq worker --queue compose
    # Time for a model call to end, so that the run is handed over at a step.
    stop_grace_period: 2m
    volumes:
      - ${FQ_WORKSPACE:-${PWD}}:${FQ_WORKSPACE:-${PWD}}
      - state:/state

  # `docker compose logs web` shows the first pairing link.
  web:
    <<: *worker
    profiles: [web]
    working_dir: ${FQ_WORKSPACE:-${PWD}}
    command:
      - sh
      - -c
      - FQ_REDIS_URL="$${FQ_REDIS_URL%@*}@$$REDIS_ADDRESS/$$(echo "$$FQ_REDIS_URL" | sed -n 's|.*@[^/]*/||p')" FQ_QUEUE=compose exec fq web --no-open "$$@"
      - web
      - --host=0.0.0.0
      - --port=7878
      - --url=http://localhost:7878
    ports:
      - 127.0.0.1:7878:7878

  ollama:
    image: ollama/ollama
    profiles: [ollama]
    restart: unless-stopped
    ports:
      - 127.0.0.1:11434:11434
    volumes:
      - ollama:/root/.ollama

volumes:
  redis:
  state:
  ollama:
