FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build
# Published ports arrive on the container's own interface, so it listens on all of them.
# Such clients are not on loopback: guest is refused, and RABBITMQ_DEFAULT_USER names another user.
RUN mkdir -p /image/conf.d /image/data && \
    printf 'listeners.tcp.default = 5672\nmanagement.tcp.port = 15672\n' >/image/conf.d/10-listeners.conf

FROM scratch
# Shovels and federation check amqps peers against these.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/leveret /usr/local/bin/
COPY --from=build /image/conf.d /etc/leveret
COPY --from=build --chown=65532:65532 /image/data /var/lib/leveret
USER 65532:65532
VOLUME /var/lib/leveret
EXPOSE 5672 15672
ENTRYPOINT ["/usr/local/bin/leveret"]
CMD ["serve", "--config", "/etc/leveret", "--data", "/var/lib/leveret"]
