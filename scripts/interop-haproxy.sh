#!/bin/bash
# Fails over from a broker to its standby behind HAProxy, with scripts/haproxy.cfg or the file given.
# It runs in a network namespace of its own, which has only loopback and ends with the script.
set -euo pipefail
configuration=$(realpath "${1:-$(dirname "$0")/haproxy.cfg}")
cd "$(dirname "$0")/.."
PATH=$PATH:/usr/sbin

if [ -z "${HAPROXY_SCRATCH:-}" ]; then
	HAPROXY_SCRATCH=$(mktemp -d)
	export HAPROXY_SCRATCH
	trap 'rm -rf "$HAPROXY_SCRATCH"' EXIT
	go build -trimpath -pgo=off -o "$HAPROXY_SCRATCH/leveret" ./cmd/leveret
	unshare --map-root-user --net scripts/interop-haproxy.sh "$configuration"
	exit
fi

cd "$HAPROXY_SCRATCH"
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
port=5880
elsewhere=192.0.2.1 # to the brokers, another host
export LEVERET_FRONT=:$port LEVERET_ACTIVE=127.0.0.1:5881 LEVERET_STANDBY=127.0.0.1:5882
ip link set lo up
ip address add "$elsewhere/32" dev lo

fail() {
	tail -n 20 ./*.log >&2
	echo "$1" >&2
	exit 1
}

await() {
	for _ in $(seq 600); do
		grep -qsE "$2" "$1" && return
		sleep 0.1
	done
	fail "$1 never said: $2"
}

serve() {
	./leveret serve --standby --config rabbitmq.conf --data data --amqp "$2" --http 127.0.0.1:0 2>"$1.log" &
}

# Sends one message as a user, whose password is its name, from an address.
visit() {
	./leveret bench --uri "amqp://$1:$1@$2:$port" --pmessages 1 --timeout 5 >visit.log 2>&1
}

check_logins() {
	[ "$(grep -cvE 'is ready|is standing by|dropped a write' "$1.log")" = 0 ] || fail "the $1 broker logged health checks"
	visit guest 127.0.0.1 || fail "guest was refused on loopback"
	visit ann "$elsewhere" || fail "ann was refused from another host"
	! visit guest "$elsewhere" || fail "guest got in from another host"
	grep -q ACCESS_REFUSED visit.log || fail "guest failed for another reason than its address"
}

printf '%s\n' 'proxy_protocol = true' 'load_definitions = definitions.json' >rabbitmq.conf
everything='"vhost": "/", "configure": ".*", "write": ".*", "read": ".*"'
cat >definitions.json <<END
{
	"vhosts": [{"name": "/"}],
	"users": [{"name": "guest", "password": "guest", "tags": []}, {"name": "ann", "password": "ann", "tags": []}],
	"permissions": [{"user": "guest", $everything}, {"user": "ann", $everything}]
}
END

serve active "$LEVERET_ACTIVE"
active=$!
await active.log 'is ready'
serve standby "$LEVERET_STANDBY"
await standby.log 'is standing by'
haproxy -db -f "$configuration" >haproxy.log 2>&1 &
await haproxy.log 'amqp/standby is DOWN'
check_logins active

# The consumer is slower than the producer, so confirmed messages are waiting at the kill.
./leveret bench --uri "amqp://guest:guest@127.0.0.1:$port" --queue orders --auto-delete false --flag persistent \
	--confirm 100 --qos 100 --rate 5000 --consumer-rate 4000 --pmessages 15000 --interval 0.1 --timeout 60 \
	--json result.json >bench.log 2>&1 &
bench=$!
await bench.log '^ *1\.[0-9]'
disown "$active" # or the shell would report its death
kill -KILL "$active"
wait "$bench" || fail "the load did not survive the failover"
check_logins standby

"${PYTHON:-python3}" - <<'END' || fail "the counts are wrong"
import json

result = json.load(open("result.json"))
served = [sample["elapsed"] for sample in result["samples"] if sample["confirmed"]]
pause = max(later - earlier for earlier, later in zip(served, served[1:]))
counts = {key: result[key] for key in ("confirmed", "received", "lost", "unread", "reconnects")}
print(f"No confirm for {pause:.1f} s;", counts)
assert result["reconnects"] >= 2 and result["lost"] == result["unread"] == 0
assert result["received"] >= result["confirmed"] > 0
END
