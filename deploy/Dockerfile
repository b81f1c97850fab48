# From the repository's root: docker build -f deploy/Dockerfile -t questgate .
ARG PYTHON=python:3.11-slim-bookworm

FROM ${PYTHON} AS build
COPY . /source
RUN python -m venv /opt/questgate \
    && /opt/questgate/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[postgres]"

FROM ${PYTHON}
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap curl fonts-wqy-microhei git tini \
    && rm -rf /var/lib/apt/lists/*
# Build with your own id, and a mounted project folder can be written.
ARG USER_ID=1000
RUN useradd --uid ${USER_ID} --create-home questgate \
    && install -d -m 700 -o questgate -g questgate /data
COPY --from=build /opt/questgate /opt/questgate
RUN ln -s /opt/questgate/bin/questgate /usr/local/bin/questgate

USER ${USER_ID}
WORKDIR /home/questgate
ENV QUESTGATE_HOME=/data \
    QUESTGATE_SERVER__HOST=0.0.0.0 \
    QUESTGATE_SERVER__PORT=8750 \
    QUESTGATE_LOG__SIGN_IN_LINK=false
VOLUME /data
EXPOSE 8750 8751 18789
HEALTHCHECK --start-period=30s \
    CMD curl -fsS --noproxy '*' "http://127.0.0.1:$QUESTGATE_SERVER__PORT/healthz" || exit 1
# Jobs' supervisors are orphans by design, so something must reap them.
ENTRYPOINT ["tini", "--", "questgate"]
CMD ["serve"]
