# docker build --file Containerfile --tag muslin .
# docker run --rm --volume "$PWD:/project" muslin test
FROM rust:1-bookworm AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package muslin

# Notebooks need Python, and their ODBC drivers these libraries.
FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgssapi-krb5-2 libltdl7 libodbc2 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/muslin /usr/local/bin/muslin
RUN muslin precompile
WORKDIR /project
ENTRYPOINT ["muslin"]
