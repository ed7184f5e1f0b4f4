FROM python:3.12-slim

COPY . /src
RUN pip install --no-cache-dir "/src[cluster]" && rm -r /src && useradd --create-home deepshelf

USER deepshelf
WORKDIR /home/deepshelf
ENTRYPOINT ["deepshelf"]
