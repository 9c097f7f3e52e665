#!/bin/sh
# Runs the tutorial patterns with pika and amqplib against the broker named by AMQP_URL.
# Needs npm, and pika for $PYTHON (default /usr/bin/python3, where Debian's python3-pika goes).
set -eu

: "${AMQP_URL:?must name the broker, such as amqp://guest:guest@127.0.0.1:5672/}"
cd "$(dirname "$0")/../internal/conformance"

"${PYTHON:-/usr/bin/python3}" -B -m unittest discover --verbose --start-directory pika

cd amqplib
npm ci --no-audit --no-fund
npm test
