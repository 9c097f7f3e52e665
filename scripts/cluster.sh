#!/usr/bin/env bash
# Runs three nodes on loopback until Ctrl-C: AMQP on 5672-5674, HTTP on 15672-15674, peers on 25672-25674.
# A node that is killed stays down, so that the others can be watched going on without it.
#
#   scripts/cluster.sh [flags of `leveret serve`]
#
# CLUSTER_DATA moves the folder of the nodes and their secret, and CLUSTER_HOST their address.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
data=${CLUSTER_DATA:-$root/cluster-data}
host=${CLUSTER_HOST:-127.0.0.1}
peers=n1=$host:25672,n2=$host:25673,n3=$host:25674

umask 077
mkdir -p "$data"
if [[ ! -s $data/secret ]]; then
  od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >"$data/secret"
fi

stop() {
  trap '' INT TERM HUP
  # shellcheck disable=SC2046 # one word for each node
  kill $(jobs -p) 2>/dev/null || true
  wait
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

# The nodes' last lines come after the signal, so this must outlive it.
label() {
  trap '' TERM
  while IFS= read -r line; do printf '%s %s\n' "$1" "$line"; done
}

# A second signal would cut a stop short, so Ctrl-C must reach the nodes only through this script.
set -m
for i in 1 2 3; do
  line=("$root/bin/leveret" serve --node "n$i" --peers "$peers" --cluster-secret-file "$data/secret"
    --data "$data/n$i" --amqp "$host:$((5671 + i))" --http "$host:$((15671 + i))" "$@")
  "${line[@]}" 2> >(label "n$i") &
  echo "n$i is process $!: ${line[*]}"
done
set +m
wait
