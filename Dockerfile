FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin interlock

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/interlock /usr/local/bin/
RUN useradd --system --uid 10001 --create-home interlock
USER 10001
WORKDIR /home/interlock
ENV INTERLOCK_LOG_FORMAT=json
EXPOSE 7700
ENTRYPOINT ["interlock"]
CMD ["serve", "--listen", "0.0.0.0:7700"]
