package config

import (
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/shard/client"
)

const (
	minFrameMax = 8192
	// maxMessageSize is RabbitMQ's own bound on max_message_size.
	maxMessageSize = 512 << 20
	// maxDiskFraction is in multiples of the machine's memory.
	maxDiskFraction = 1000
)

// The keys that can set the log level, strongest first.
const (
	consoleLevel = iota
	defaultLevel
	fileLevel
	levelSources
)

var loginRules = []rule{
	{"default_user", set(nonEmpty, func(b *builder) *string { return &b.Node.Seed.User })},
	{"default_pass", set(password, func(b *builder) *string { return &b.Node.Seed.Password })},
	{"default_vhost", set(nonEmpty, func(b *builder) *string { return &b.Node.Seed.VHost })},
	{"default_permissions.configure", set(text, func(b *builder) *string { return &b.Node.Seed.Configure })},
	{"default_permissions.write", set(text, func(b *builder) *string { return &b.Node.Seed.Write })},
	{"default_permissions.read", set(text, func(b *builder) *string { return &b.Node.Seed.Read })},
	{"default_user_tags.*", with(boolean, func(b *builder, e entry, on bool) {
		b.tags = toggle(b.tags, strings.ToLower(e.name()), on)
	})},
	{"loopback_users", with(word("none"), func(b *builder, _ entry, _ string) { b.Node.LoopbackUsers = []string{} })},
	{"loopback_users.*", with(boolean, func(b *builder, e entry, on bool) {
		b.Node.LoopbackUsers = toggle(b.Node.LoopbackUsers, e.name(), on)
	})},
	{"auth_mechanisms.*", with(word("plain", "amqplain", "external", "anonymous"), (*builder).addMechanism)},
	{"ssl_cert_login_from", set(
		word("distinguished_name", "common_name", "subject_alternative_name", "subject_alt_name"),
		func(b *builder) *string { return &b.login.from })},
	{"ssl_cert_login_san_type", set(word("dns", "ip", "email", "uri"), func(b *builder) *string { return &b.login.kind })},
	{"ssl_cert_login_san_index", set(integer(0, math.MaxUint16), func(b *builder) *int { return &b.login.index })},
}

var limitRules = []rule{
	{"heartbeat", set(integer[uint16](0, math.MaxUint16), func(b *builder) *uint16 { return &b.Node.Limits.Heartbeat })},
	{"channel_max", set(integer[uint16](0, math.MaxUint16), func(b *builder) *uint16 { return &b.Node.Limits.ChannelMax })},
	{"frame_max", with(size, (*builder).setFrameMax)},
	{"max_message_size", set(integer(1, maxMessageSize), func(b *builder) *int { return &b.Node.Limits.MaxMessageSize })},
	{"consumer_timeout", set(milliseconds, func(b *builder) *time.Duration { return &b.Node.Limits.ConsumerTimeout })},
	{"handshake_timeout", set(milliseconds, func(b *builder) *time.Duration { return &b.Node.Limits.HandshakeTimeout })},
	{"ssl_handshake_timeout", set(milliseconds, func(b *builder) *time.Duration { return &b.Node.TLSTimeout })},
	{"vm_memory_high_watermark.relative", set(fraction(1), func(b *builder) *float64 { return &b.marks().MemoryFraction })},
	{"vm_memory_high_watermark.absolute", set(watermark, func(b *builder) *uint64 { return &b.marks().MemoryBytes })},
	{"total_memory_available_override_value", set(watermark, func(b *builder) *uint64 { return &b.marks().MachineMemory })},
	{"disk_free_limit.absolute", set(watermark, func(b *builder) *uint64 { return &b.absoluteDisk })},
	{"disk_free_limit.relative", with(fraction(maxDiskFraction), func(b *builder, _ entry, f float64) {
		b.marks().FreeDiskBytes, b.marks().FreeDiskFraction = 0, max(f, math.SmallestNonzeroFloat64)
	})},
}

var nodeRules = []rule{
	{"load_definitions management.load_definitions definitions.local.path",
		set(nonEmpty, func(b *builder) *string { return &b.Node.Definitions })},
	{"default_queue_type", set(word("classic", "quorum"), func(b *builder) *string { return &b.Node.DefaultQueueType })},
	{"cluster_name", set(nonEmpty, func(b *builder) *string { return &b.Node.ClusterName })},
	{"log.console.level", setLevel(consoleLevel)},
	{"log.default.level", setLevel(defaultLevel)},
	{"log.file.level", setLevel(fileLevel)},
	{"log.console.formatter", set(choice(map[string]bool{"json": true, "plaintext": false}), func(b *builder) *bool { return &b.LogJSON })},
	{"log.console", with(boolean, func(b *builder, e entry, on bool) {
		if !on {
			b.notice(e, logsGoToStderr)
		}
	})},
}

var level = choice(map[string]slog.Level{
	"debug": slog.LevelDebug, "info": slog.LevelInfo, "notice": slog.LevelInfo, "warning": slog.LevelWarn,
	"error": slog.LevelError, "critical": slog.LevelError, "alert": slog.LevelError, "emergency": slog.LevelError,
	"none": math.MaxInt,
})

func setLevel(source int) action {
	return with(level, func(b *builder, _ entry, l slog.Level) { b.levels[source] = &l })
}

func (b *builder) marks() *alarm.Watermarks { return &b.Node.Watermarks }

// toggle adds or removes a name. Its result is never nil.
func toggle(names []string, name string, on bool) []string {
	names = slices.DeleteFunc(append([]string{}, names...), func(other string) bool { return other == name })
	if on {
		names = append(names, name)
	}
	return names
}

func (b *builder) addMechanism(e entry, name string) {
	b.Node.Mechanisms = toggle(b.Node.Mechanisms, strings.ToUpper(name), name != "anonymous")
	switch name {
	case "external":
		b.login.enabledBy = &e
	case "anonymous":
		b.notice(e, "skipped: every client must log in")
	}
}

func (b *builder) setFrameMax(e entry, wanted uint64) {
	highest := client.DefaultLimits.FrameMax
	if b.Node.Limits.FrameMax = highest; wanted != 0 {
		b.Node.Limits.FrameMax = uint32(min(max(wanted, minFrameMax), uint64(highest)))
	}
	if uint64(b.Node.Limits.FrameMax) != wanted {
		b.notice(e, "brought within the range from 8192 to 131072; the size of messages does not depend on it")
	}
}
