#!/bin/bash
# Runs pika's acceptance tests, from Debian's source package, against the broker named by AMQP_URL.
# Arguments go to pytest. scripts/interop.sh installs the packages that this needs.
set -euo pipefail

if [[ ! ${AMQP_URL:-} =~ ^amqp://guest:guest@(127\.0\.0\.1|localhost):([0-9]+)/?$ ]]; then
	echo "AMQP_URL must be amqp://guest:guest@127.0.0.1:PORT/, as the suite assumes the rest" >&2
	exit 2
fi
port=${BASH_REMATCH[2]}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Source lists of its own leave the system's apt as it is, and need no root.
mkdir -p apt/sources apt/lists/partial apt/cache
if [ -f /etc/apt/sources.list.d/debian.sources ]; then
	sed 's/^Types:.*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >apt/sources/debian.sources
else
	sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >apt/sources/debian.list
fi
apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$scratch/apt/sources"
	-o "Dir::State::Lists=$scratch/apt/lists" -o "Dir::Cache=$scratch/apt/cache")
if ! { "${apt[@]}" update && "${apt[@]}" source python-pika; } >apt/log 2>&1; then
	cat apt/log >&2
	exit 1
fi
cd python-pika-1.2.0

# The suite has no setting for the port. Its other acceptance files never reach a broker,
# and one of them looks up hosts on the internet.
files=(tests/acceptance/blocking_adapter_test.py tests/acceptance/async_adapter_tests.py)
sed -i "s/\b5672\b/$port/" "${files[@]}" tests/base/async_test_base.py
unset PIKA_TEST_TLS

# RabbitMQ 4.2 fails this one too: an unknown exchange type now closes only the channel.
outdated=${files[0]}::TestInvalidExchangeTypeRaisesConnectionClosed
"${PYTHON:-/usr/bin/python3}" -B -m pytest -q --disable-warnings --tb=short --show-capture=no \
	--deselect "$outdated" "${files[@]}" "$@"
