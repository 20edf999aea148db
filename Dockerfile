# The image for `knurl sweep --on kubernetes`: docker build --tag knurl .
FROM condaforge/miniforge3
RUN apt-get update && apt-get install --yes --no-install-recommends make && rm -rf /var/lib/apt/lists/*

# The installation uses the libraries, Python and mpirun in .env/, so that stays.
WORKDIR /opt/knurl
COPY environment.yml Makefile ./
COPY scripts scripts
COPY configs/extras.txt configs/
RUN make extras && conda install --yes --prefix /opt/knurl/.env rclone && conda clean --all --yes
COPY . .
ENV PATH=/opt/knurl/.env/bin:$PATH
RUN cmake --preset env -DKNURL_TESTS=OFF && cmake --build build --parallel 4 && cmake --install build && rm -rf build

# Open MPI will not run as root. The manifests name this number.
RUN getent passwd 1000 || useradd --create-home --uid 1000 knurl
USER 1000
WORKDIR /tmp
CMD ["knurl", "--help"]
