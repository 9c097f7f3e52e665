#!/bin/bash
# Runs other people's clients and test suites against Leveret. Needs Debian 12, Go and npm.
#
#   scripts/interop.sh            every suite
#   scripts/interop.sh quick      the part that CI runs
#   scripts/interop.sh SUITE...   any of: tutorials celery spring amqp091-go pika haproxy rabbit-hole links
#
# It starts a Leveret of its own on loopback, on INTEROP_PORT (5800) and 10000 above it.
# To test a running broker instead, set AMQP_URL. Tests that need the HTTP API run when
# MANAGEMENT_URL names it.
# The haproxy suite always starts its own pair of brokers.
set -euo pipefail
cd "$(dirname "$0")/.."

case "${1:-all}" in
all) suites=(tutorials celery spring amqp091-go pika haproxy rabbit-hole links) ;;
quick) suites=(tutorials celery spring) ;;
*) suites=("$@") ;;
esac

export PYTHON=${PYTHON:-/usr/bin/python3}
scratch=$(mktemp -d)
broker=

clean_up() {
	if [ -n "$broker" ]; then
		kill "$broker" 2>/dev/null || true
		wait "$broker" || true
	fi
	rm -rf "$scratch"
}
trap clean_up EXIT

packages_of() {
	case "$1" in
	tutorials) echo python3-pika ;;
	rabbit-hole) echo curl ;;
	celery) echo python3-celery ;;
	spring) echo librabbitmq-client-java && { command -v javac >/dev/null || echo default-jdk-headless; } ;;
	amqp091-go) ;;
	links) echo curl jq ;;
	pika) echo dpkg-dev python3-pytest python3-gevent python3-tornado python3-mock ;;
	haproxy) echo haproxy iproute2 python3 ;;
	*) echo "unknown suite: $1" >&2 && return 2 ;;
	esac
}

install_packages() {
	local suite package wanted missing=() as_root=()
	for suite in "${suites[@]}"; do
		wanted=$(packages_of "$suite")
		for package in $wanted; do
			[ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
		done
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "Installing ${missing[*]}"
	[ "$(id -u)" = 0 ] || as_root=(sudo)
	"${as_root[@]}" apt-get -qq update
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

start_leveret() {
	local port=${INTEROP_PORT:-5800}
	local amqp=127.0.0.1:$port http=127.0.0.1:$((port + 10000))
	go build -trimpath -pgo=off -o "$scratch/leveret" ./cmd/leveret
	"$scratch/leveret" serve --amqp "$amqp" --http "$http" --data "$scratch/data" 2>"$scratch/leveret.log" &
	broker=$!
	export AMQP_URL=amqp://guest:guest@$amqp/ MANAGEMENT_URL=http://$http
	# An open port would not do as the sign: it might be another broker's.
	for _ in $(seq 300); do
		grep -qs 'Leveret is ready' "$scratch/leveret.log" && return
		kill -0 "$broker" 2>/dev/null || break
		sleep 0.1
	done
	cat "$scratch/leveret.log" >&2
	return 1
}

stop_leveret() {
	local process=$broker
	broker=
	kill "$process" && wait "$process"
}

run_suite() {
	case "$1" in
	celery) "$PYTHON" -B -W ignore -m unittest discover --verbose --start-directory internal/conformance/celery ;;
	spring)
		local classes=$scratch/spring:/usr/share/java/amqp-client.jar:/usr/share/java/slf4j-api.jar:/usr/share/java/slf4j-nop.jar
		javac -d "$scratch/spring" -cp "$classes" internal/conformance/spring/*.java && java -cp "$classes" Replay
		;;
	*) "scripts/interop-$1.sh" ;;
	esac
}

install_packages
[ -n "${AMQP_URL:-}" ] || start_leveret

failed=()
for suite in "${suites[@]}"; do
	echo "== $suite"
	run_suite "$suite" || failed+=("$suite")
done
[ -z "$broker" ] || stop_leveret || failed+=("clean shutdown")

if [ ${#failed[@]} -gt 0 ]; then
	[ ! -f "$scratch/leveret.log" ] || tail -n 50 "$scratch/leveret.log"
	echo "Failed: ${failed[*]}" >&2
	exit 1
fi
echo "Passed: ${suites[*]}"
