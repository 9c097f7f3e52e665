#!/bin/bash
# Runs amqp091-go's integration tests against the broker named by AMQP_URL. Arguments go to go test.
# Its recovery tests drop connections through the HTTP API, and run only when MANAGEMENT_URL is set.
set -euo pipefail

: "${AMQP_URL:?must name the broker, such as amqp://guest:guest@127.0.0.1:5672/}"
module=github.com/rabbitmq/amqp091-go@v1.17.0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

go mod download "$module"
cp -r --no-preserve=mode "$(go env GOMODCACHE)/$module/." .

# A few tests run only on a product named RabbitMQ, and on any other leave their connection open.
sed -i -E 's/(product.\(string\)|server) == "RabbitMQ"/\1 != ""/' integration_test.go

# The other files hold unit tests, which never reach a broker.
files=(integration_test.go connection_test.go)
if [ -n "${MANAGEMENT_URL:-}" ]; then
	files+=(recovery_test.go)
	# The suite has no setting for the API's address.
	sed -i -E "s|\"http://localhost:(15672\|\"\+port\+\")|\"${MANAGEMENT_URL%/}|" internal/utils/http.go
fi
tests=$(sed -nE 's/^func (Test\w+)\(t .*/\1/p' "${files[@]}" | paste -sd '|')

# With this set, one test would change the memory limit of whichever node rabbitmqctl finds.
unset RABBITMQ_RABBITMQCTL_PATH

status=0
go test -trimpath -vet=off -tags integration -v -run "^($tests)\$" "$@" . >output 2>&1 || status=$?
[ "$status" = 0 ] || cat output
grep -E '^--- (FAIL|SKIP)' output || true
echo "$(grep -c '^--- PASS' output) passed"
exit "$status"
