# Only the Harbor back end uses this. Add whatever else the tests need.
FROM {{ image }}
RUN apt-get update && apt-get install -y --no-install-recommends git python3 curl ca-certificates
{%- if tools %}
RUN {{ tools }}
{%- endif %}
COPY . /start
RUN git clone -q -b main /start/base.bundle /app && git -C /app remote remove origin
WORKDIR /app
{%- if setup %}
RUN sh /start/setup.sh
{%- endif %}
