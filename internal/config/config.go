// Package config reads rabbitmq.conf, and RabbitMQ's variables for the default user.
//
// Any value may be a password, on a line with a mistyped key, so no message quotes one.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/shard/client"
)

// maxErrors is how many faulty lines are reported at once.
const maxErrors = 20

// Settings are what a configuration says.
type Settings struct {
	// Node lacks only what no key sets: the data folder, the shards and the logger.
	Node     node.Config
	LogLevel slog.Level
	LogJSON  bool
	// Notices tell of the lines that do not do what they would in RabbitMQ.
	Notices []Notice
}

// Notice is a remark about a line.
type Notice struct{ Line, Key, Text string }

// builder holds what can be settled only once every line is known.
type builder struct {
	Settings
	amqp, amqps         listenerGroup
	http, https, legacy webListener
	legacyIsTLS         bool
	amqpTLS, webTLS     tlsOptions
	login               certLogin
	tags                []string // nil until one is named
	levels              [levelSources]*slog.Level
	absoluteDisk        uint64
}

// Load reads a file, or the *.conf files of a folder, or with an empty path only the environment.
func Load(path string, getenv func(string) string) (*Settings, error) {
	r := reader{getenv: getenv}
	if path != "" {
		if err := r.readPath(path); err != nil {
			return nil, err
		}
	}
	return r.settings()
}

func (r *reader) settings() (*Settings, error) {
	b := &builder{login: certLogin{from: "distinguished_name", kind: "dns"}}
	b.Node = node.Config{
		Seed: new(catalog.DefaultSeed()), Limits: client.DefaultLimits, Watermarks: alarm.DefaultWatermarks,
		LoopbackUsers: []string{"guest"},
	}
	faults := r.faults
	for _, e := range withoutOverridden(r.entries) {
		if len(faults) >= maxErrors {
			break
		}
		if err := b.apply(e); err != nil {
			faults = append(faults, err)
		}
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	b.finish(r.getenv)
	if err := cmp.Or(b.buildListeners(), b.buildIdentify()); err != nil {
		return nil, err
	}
	return &b.Settings, nil
}

// withoutOverridden keeps the last entry for each key.
func withoutOverridden(entries []entry) (kept []entry) {
	seen := map[string]bool{}
	for _, e := range slices.Backward(entries) {
		if !seen[e.key] {
			seen[e.key], kept = true, append(kept, e)
		}
	}
	slices.Reverse(kept)
	return kept
}

func (b *builder) apply(e entry) error {
	r := findRule(e.path)
	if r == nil {
		return unknownKey(e)
	}
	switch err := r.apply(b, e); {
	case err != nil && e.surprise != "":
		return e.fault(fmt.Errorf("%w (%s)", err, e.surprise))
	case err != nil:
		return e.fault(err)
	case e.surprise != "":
		b.notice(e, e.surprise)
	}
	return nil
}

func (b *builder) notice(e entry, text string) {
	b.Notices = append(b.Notices, Notice{e.line, e.key, text})
}

func (b *builder) finish(getenv func(string) string) {
	seed := b.Node.Seed
	seed.User = cmp.Or(getenv("RABBITMQ_DEFAULT_USER"), seed.User)
	seed.Password = cmp.Or(getenv("RABBITMQ_DEFAULT_PASS"), seed.Password)
	seed.VHost = cmp.Or(getenv("RABBITMQ_DEFAULT_VHOST"), seed.VHost)
	if b.tags != nil {
		seed.Tags = b.tags
	}
	if level := cmp.Or(b.levels[:]...); level != nil {
		b.LogLevel = *level
	}
	marks := &b.Node.Watermarks
	marks.FreeDiskBytes = cmp.Or(b.absoluteDisk, marks.FreeDiskBytes)
}

func (e entry) fault(err error) error { return fmt.Errorf("%s: %s: %w", e.line, e.key, err) }
