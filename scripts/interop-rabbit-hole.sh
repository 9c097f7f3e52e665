#!/bin/bash
# Runs rabbit-hole's suite against the broker named by AMQP_URL and MANAGEMENT_URL, as guest on loopback.
# Arguments go to go test. The suite deletes every queue, policy and connection that it finds.
set -euo pipefail

: "${AMQP_URL:?must name the broker, such as amqp://guest:guest@127.0.0.1:5672/}"
: "${MANAGEMENT_URL:?must name its HTTP API, such as http://127.0.0.1:15672}"
module=github.com/michaelklishin/rabbit-hole/v3@v3.5.0
api=${MANAGEMENT_URL%/}
port=$(sed -E 's|.*:([0-9]+)(/.*)?$|\1|' <<<"$AMQP_URL")
scratch=$(mktemp -d)

call() { curl --fail --silent --show-error -u guest:guest -H 'Content-Type: application/json' -X "$1" "$api/api/$2" "${@:3}"; }

clean_up() {
	call DELETE vhosts/rabbit%2Fhole || true
	call DELETE users/policymaker || true
	rm -rf "$scratch"
}
trap clean_up EXIT
cd "$scratch"

go mod download "$module"
cp -r --no-preserve=mode "$(go env GOMODCACHE)/$module/." .

# The suite has no setting for the broker's addresses. Its shovels and upstreams must lead there too.
sed -i -E "s|http://127.0.0.1:15672|$api|; s|\b5672\b|$port|; s#(amqp://(127.0.0.1|localhost))/#\1:$port/#g" \
	rabbithole_test.go health_checks_test.go

# A test that names any other host is skipped, so that no broker tries to reach it.
awk 'NR == FNR { if (/^\t*It\(/) test = FNR; if (/amqps?:\/\/(server-name|example\.com|128\.)/) remote[test]; next }
	{ print $0 (FNR in remote ? " Skip(\"names a host other than loopback\")" : "") }' \
	rabbithole_test.go rabbithole_test.go >skipping
mv skipping rabbithole_test.go

# What the suite's own set-up does with rabbitmqctl.
everything='{"configure": ".*", "write": ".*", "read": ".*"}'
call PUT users/policymaker -d '{"password": "policymaker", "tags": "policymaker"}'
call PUT permissions/%2F/policymaker -d "$everything"
call PUT vhosts/rabbit%2Fhole
call PUT permissions/rabbit%2Fhole/guest -d "$everything"
call PUT cluster-name -d '{"name": "rabbitmq@localhost"}'

status=0
GOMEGA_DEFAULT_EVENTUALLY_TIMEOUT=5s go test -trimpath -vet=off -v . -ginkgo.no-color "$@" >output 2>&1 || status=$?
[ "$status" = 0 ] || cat output
grep -E '[0-9]+ Passed' output
exit "$status"
