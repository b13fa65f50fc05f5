# From the repository's root: docker build --file deploy/Dockerfile --tag refold .
FROM python:3.12-slim AS installed
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
RUN pip install --no-cache-dir uv
COPY . /source
WORKDIR /source
RUN uv venv /opt/refold && uv pip install --python /opt/refold --compile-bytecode --constraint constraints.txt .

# Kernels are built for one common CPU, so that they load on every node and all nodes round alike.
FROM python:3.12-slim AS amd64
ENV NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=+avx2,+fma
FROM python:3.12-slim AS arm64
ENV NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES=+neon

FROM ${TARGETARCH}
COPY --from=installed /opt/refold /opt/refold
COPY deploy/precompile.sh /opt/
ENV PATH=/opt/refold/bin:$PATH NUMBA_CACHE_DIR=/var/cache/refold/numba MPLCONFIGDIR=/var/cache/refold/matplotlib
# Any user may run the image, and Numba loads only from a folder that it can write to.
RUN sh /opt/precompile.sh && chmod -R a+rwX /var/cache/refold
RUN useradd --uid 1000 --create-home refold
USER 1000:1000
WORKDIR /home/refold
CMD ["refold", "worker"]
