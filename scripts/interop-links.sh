#!/bin/bash
# Runs shovels and federation between Leveret and a RabbitMQ that has those plugins and their
# management plugins, with RabbitMQ at each end in turn. The tests make and remove their own vhosts.
#
#   RABBITMQ_URL=amqp://guest:guest@127.0.0.1:5673/ RABBITMQ_MANAGEMENT_URL=http://127.0.0.1:15673 scripts/interop-links.sh
#
# RabbitMQ must share this machine's loopback. Arguments go to go test. The benchmarks compare with
# a link between two RabbitMQs when RABBITMQ2_URL and RABBITMQ2_MANAGEMENT_URL name a second.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -z "${RABBITMQ_URL:-}" ] || [ -z "${RABBITMQ_MANAGEMENT_URL:-}" ]; then
	echo "Skipped: set RABBITMQ_URL and RABBITMQ_MANAGEMENT_URL to test links against RabbitMQ"
	exit 0
fi
# One at a time: RabbitMQ can answer 500 to a new upstream while other tests' vhosts come and go.
go test -count 1 -parallel 1 -run '/RabbitMQ' ./internal/link "$@"
