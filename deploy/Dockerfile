# Build from the repository's root: docker build -f deploy/Dockerfile -t throng:local .
ARG RUST_IMAGE=rust:1.95.0-bookworm
# The musl variant is linked statically.
ARG BUSYBOX_IMAGE=busybox:1.37.0-musl

FROM ${BUSYBOX_IMAGE} AS busybox

FROM ${RUST_IMAGE} AS build
WORKDIR /src
COPY . .
RUN CARGO_PROFILE_RELEASE_STRIP=symbols cargo build --release --locked \
    && mkdir -p /out/usr/libexec \
    && cp target/release/throng /out/usr/libexec/ \
    && rm -r target
# Its shared libraries, and the roots that TLS to NATS needs.
RUN cp -L --parents $(ldd /out/usr/libexec/throng | grep -o '/[^ ]*') /etc/ssl/certs/ca-certificates.crt /out

FROM scratch AS runtime
# For health checks and the scripts.
COPY --from=busybox /bin/busybox /bin/busybox
# A new volume takes the owner of the directory that it covers, so nothing has to start as root.
RUN ["/bin/busybox", "sh", "-ec", "/bin/busybox --install -s /bin; \
    echo throng:x:10001:10001::/:/bin/sh >/etc/passwd; \
    echo throng:x:10001: >/etc/group; \
    mkdir -p /secrets/cluster /secrets/nats /secrets/grafana /secrets/game /secrets/ticket /secrets/tls /nats-data; \
    chown throng:throng /secrets/* /nats-data"]
COPY --from=build /out/ /
COPY deploy/image/ /usr/bin/
USER 10001:10001
ENTRYPOINT ["throng"]
CMD ["--help"]
