# The same image as `make image`, for those who build with Docker.
FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /src
COPY . .
RUN make rootfs

FROM scratch
COPY --from=build /src/build/rootfs /
USER 1000:1000
ENTRYPOINT ["/lifeboat"]
