# The default image has glibc 2.31, and a harness needs 2.35.
FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
RUN apt-get update && apt-get install -y --no-install-recommends gcc g++ make zip \
    libbrotli-dev libcapstone-dev libdebuginfod-dev libdw-dev libelf-dev \
    libiberty-dev libipt-dev libjansson-dev libzstd-dev nettle-dev
COPY . $SRC/project
WORKDIR $SRC/project
COPY .clusterfuzzlite/build.sh $SRC/
