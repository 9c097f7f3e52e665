#!/usr/bin/env bash
# Runs a mixed load on a fresh broker while other clients are killed, and fails if a message is lost or if memory,
# descriptors or disk grow. Linux only.
#
#   scripts/soak.sh [MINUTES [NODES]]      30 and 1
#
# SOAK_HOST moves its address on loopback.
set -euo pipefail

seconds=$((${1:-30} * 60))
nodes=${2:-1}
host=${SOAK_HOST:-127.0.0.2}
leveret=$(cd "$(dirname "$0")/.." && pwd)/bin/leveret
work=$(mktemp -d)
# shellcheck disable=SC2046 # one word for each process
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"' EXIT

brokers=() peers='' uris=''
od -An -N32 -tx1 /dev/urandom >"$work/secret"
for ((i = 1; i <= nodes; i++)); do
  peers+=n$i=$host:$((25671 + i)), uris+=${uris:+,}amqp://$host:$((5671 + i))
done
for ((i = 1; i <= nodes; i++)); do
  flags=(--data "$work/data/n$i" --amqp "$host:$((5671 + i))" --http "$host:$((15671 + i))")
  ((nodes == 1)) || flags+=(--node "n$i" --peers "$peers" --cluster-secret-file "$work/secret")
  touch "$work/n$i.log"
  "$leveret" serve "${flags[@]}" 2>"$work/n$i.log" &
  brokers+=($!)
done
until (($(cat "$work"/n*.log | grep -c 'is ready') == nodes)); do
  kill -0 "${brokers[@]}" || { cat "$work"/n*.log && exit 1; }
  sleep 0.1
done

bench=("$leveret" bench --uris "$uris" --quiet --disable-connection-recovery)
declare -A steady=(
  [durable]='-r 4000 -s 1KiB -f persistent -c 500 -q 200 -A 20'
  [quorum]='-r 1000 -qq -c 100 -q 100'
  [sizes]='-r 200 -s 100:90,16KiB:9,1MiB:1 -c 50 -q 50'
  [fanout]='--workload fanout -y 10 -r 500 -a'
  [topic]='--workload topic --bindings 1000 --keys 5000 -r 2000'
  [dead-letters]='--dead-letter-after 2s -r 1000 -s 4KiB -f persistent -c 100'
  [priorities]='--priorities 5 -r 500 -f persistent -m 20 -n 10'
  [churn]='--workload rpc --direct-reply-to -r 100 --churn queues --churn-rate 10'
  [shared]='-u soak-shared -ad false -r 500 -f persistent -c 100 -q 100'
)
victims=(
  '-x 0 -u soak-shared -p -sb -q 50 -L 60000000' # it holds some of a steady load's messages, and never acks
  '-qa x-expires=5000 -r 20 -s 4MiB -c 5'
  '-qa x-expires=5000 -r 5000 -s 2KiB -f persistent -R 100 -q 1000'
  '-qa x-expires=5000 -r 1000 -m 100000'
  '-qa x-expires=5000 --workload rpc --direct-reply-to -r 200'
  '-x 0 -y 0 --churn connections --churners 4 --churn-rate 50'
)
declare -A running
for name in "${!steady[@]}"; do
  # shellcheck disable=SC2086 # a load is many words
  "${bench[@]}" ${steady[$name]} --time "$seconds" --json "$work/$name.json" >"$work/$name.out" 2>&1 &
  running[$name]=$!
done

sample() {
  local memory=0 descriptors=0 pid
  for pid in "${brokers[@]}"; do
    memory=$((memory + $(awk '/RssAnon/ {print $2}' "/proc/$pid/status")))
    descriptors=$((descriptors + $(find "/proc/$pid/fd" -mindepth 1 2>/dev/null | wc -l || true)))
  done
  echo "$((memory / 1024)) $descriptors $(du -sm "$work/data" 2>/dev/null | cut -f1 || true)"
}

killed=0
sleep 3
for ((end = SECONDS + seconds - 10; SECONDS < end; killed++)); do
  # shellcheck disable=SC2086
  "${bench[@]}" ${victims[killed % ${#victims[@]}]} >/dev/null 2>&1 &
  sleep "1.$((RANDOM % 100))"
  kill -9 $! || { echo "a client ended by itself: ${victims[killed % ${#victims[@]}]}" && exit 1; }
  wait $! 2>/dev/null || true
  sample >>"$work/samples"
done

failed=0
for name in "${!running[@]}"; do
  wait "${running[$name]}" || { failed=1 && cat "$work/$name.out"; }
  echo "$name: $(grep -oE '"(sent|received|lost|duplicated)": *[0-9]+' "$work/$name.json" | head -4 | xargs)"
done
echo "$killed clients were killed"
grep -h 'level=ERROR' "$work"/n*.log && failed=1

# The first fifth is left out, for the warming up.
column=0
for figure in 'memory in MiB' descriptors 'disk in MiB'; do
  awk -v figure="$figure" -v column=$((++column)) -v count="$killed" '
    { fifth = int(5 * (NR - 1) / count); sum[fifth] += $column; samples[fifth]++ }
    END {
      printf "%s, by fifths:", figure
      for (i = 0; i < 5; i++) printf " %.0f", sum[i] / samples[i]
      print ""
      exit sum[4] / samples[4] > 1.2 * sum[1] / samples[1]
    }' "$work/samples" || failed=1
done
exit $failed
