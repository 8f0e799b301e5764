FROM python:3.12-slim-bookworm AS build
COPY . /source
# uv, unlike pip, keeps to the versions that pyproject.toml pins.
RUN pip install --no-cache-dir uv==0.14.0 \
    && UV_PROJECT_ENVIRONMENT=/opt/fedwarren uv sync --project /source --no-python-downloads \
        --no-dev --no-editable --extra postgres --compile-bytecode

FROM python:3.12-slim-bookworm
COPY --from=build /opt/fedwarren /opt/fedwarren
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/fedwarren --no-create-home fedwarren \
    && install -d -o fedwarren -g fedwarren /var/lib/fedwarren /var/cache/fedwarren \
        /trial/broker /trial/bank_a /trial/bank_b /trial/analyst
# The packages' own folders are read-only, so compiled kernels are cached here.
ENV PATH="/opt/fedwarren/bin:$PATH" \
    NUMBA_CACHE_DIR=/var/cache/fedwarren/numba
USER 10001:10001
WORKDIR /var/lib/fedwarren
ENTRYPOINT ["fedwarren"]
CMD ["worker", "worker.yaml"]
