FROM python:3.13-slim
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap git ripgrep && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY fq /src/fq
RUN python -m venv /opt/fq && /opt/fq/bin/pip install --no-cache-dir -c /src/constraints.txt /src
# Open to any user id, so that compose can run the worker as the owner of the workspace.
RUN mkdir -m 1777 /state && useradd --uid 1000 --no-create-home fq
USER fq
ENV PATH=/opt/fq/bin:$PATH HOME=/state
CMD ["fq", "worker", "--queue", "compose"]
