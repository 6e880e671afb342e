# Untested. From the repository's root: docker build -f deploy/Dockerfile -t bloomgate .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /bloomgate ./cmd/bloomgate && mkdir /data

FROM gcr.io/distroless/static:nonroot
COPY --from=build /bloomgate /bloomgate
COPY --from=build --chown=65532:65532 /data /data
EXPOSE 8480 6480
ENTRYPOINT ["/bloomgate", "serve", "--http", ":8480", "--resp", ":6480"]
CMD ["--data", "/data"]
