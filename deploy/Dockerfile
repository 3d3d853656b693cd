# Built from the repository's root: docker build -f deploy/Dockerfile -t nirvis .
FROM python:3.11-slim

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[serve]" \
    && rm -r /source \
    && useradd --system nirvis \
    && install -d -o nirvis -m 700 /data

USER nirvis
WORKDIR /data
VOLUME /data
ENV NIRVIS_CACHE=/data/models
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["nirvis"]
CMD ["serve", "people.gallery", "--host", "0.0.0.0"]
