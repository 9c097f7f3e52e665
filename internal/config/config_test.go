package config

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"leveret.example/leveret/internal/alarm"
	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/node"
	"leveret.example/leveret/shard/client"
)

const secret = "hunter2"

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func writeFile(t testing.TB, folder, name, text string) string {
	path := filepath.Join(folder, name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(t testing.TB, text string, env environment) (*Settings, error) {
	return Load(writeFile(t, t.TempDir(), "rabbitmq.conf", text), env.get)
}

func mustLoad(t *testing.T, text string) *Settings {
	t.Helper()
	settings, err := load(t, text, nil)
	check(t, err)
	return settings
}

func expectFault(t *testing.T, text, want string) {
	t.Helper()
	if _, err := load(t, text, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Errorf("%q:\n got %v\nwant %s", text, err, want)
	}
}

func noticedKeys(s *Settings) (keys []string) {
	for _, notice := range s.Notices {
		keys = append(keys, strings.ToLower(notice.Key))
	}
	return keys
}

func sample(t testing.TB) string {
	text, err := os.ReadFile("testdata/rabbitmq.conf")
	check(t, err)
	return string(text)
}

func TestEverySettingArrivesHoweverTheFileWasSaved(t *testing.T) {
	want := node.Config{
		Listeners: []node.Listener{
			{Protocol: node.AMQP, Address: ":5672"}, {Protocol: node.AMQP, Address: "[::1]:5673"},
			{Protocol: node.HTTP, Address: "127.0.0.1:15673"},
		},
		ProxyProtocol: true, TLSTimeout: 2 * time.Second, Mechanisms: []string{"PLAIN"}, LoopbackUsers: []string{"ops.admin"},
		Seed: &catalog.Seed{
			VHost: "shop", User: "Alice", Password: "s3cr#t = word", Tags: []string{"management"}, Configure: `^alice\.`, Write: ".*",
		},
		Definitions: "/etc/rabbitmq/definitions.json", DefaultQueueType: "quorum", ClusterName: "Shop",
		Limits: client.Limits{
			FrameMax: 65536, ChannelMax: 128, Heartbeat: 30, MaxMessageSize: 1 << 20,
			ConsumerTimeout: time.Hour, HandshakeTimeout: 20 * time.Second,
		},
		Watermarks: alarm.Watermarks{MemoryFraction: 0.4, MemoryBytes: 2 << 30, FreeDiskBytes: 2e9, FreeDiskFraction: 1.5},
	}
	text := sample(t)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	check(t, err)
	for name, variant := range map[string]string{
		"as it is":    text,
		"CRLF":        strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(text, "\n", "\r"),
		"BOM":         "\ufeff" + text,
		"UTF-16":      wide,
		"no last end": strings.TrimSpace(text),
		"white space": strings.ReplaceAll(text, "\n", " \t\u00a0\n\n\t "),
		"letter case": strings.NewReplacer("true", "TRUE", "listeners", "Listeners", "management.", "MANAGEMENT.", "GiB", "gib",
			"PLAIN", "plain", "warning", "Warning").Replace(text),
	} {
		got := mustLoad(t, variant)
		expect(t, name, got.Node, want)
		expect(t, name, got.LogLevel, slog.LevelWarn)
		expect(t, name, noticedKeys(got), []string{"num_acceptors.tcp", "tcp_listen_options.linger.on"})
	}
}

func TestListeners(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "amqp 127.0.0.1:5672, http 127.0.0.1:15672",
		"listeners.tcp = none":        "http 127.0.0.1:15672",
		"management.tcp.port = 80":    "amqp 127.0.0.1:5672, http :80",
		"management.listener.ip = ::": "amqp 127.0.0.1:5672, http [::]:15672",
		"listeners.tcp.1 = :::1\nlisteners.tcp.2 = [::1]:2\nlisteners.tcp.1 = localhost:3": "amqp [::1]:2, amqp 127.0.0.1:3, http 127.0.0.1:15672",
	} {
		expect(t, text, listenersOf(mustLoad(t, text)), want)
	}
}

func listenersOf(s *Settings) string {
	var list []string
	for _, l := range s.Node.Listeners {
		list = append(list, fmt.Sprint(l.Protocol, " ", l.Address))
	}
	return strings.Join(list, ", ")
}

func TestGuestStaysOnLoopbackUnlessToldOtherwise(t *testing.T) {
	for text, want := range map[string][]string{
		"": {"guest"}, "loopback_users.bob = true": {"guest", "bob"}, "loopback_users = none": {}, "loopback_users.guest = false": {},
	} {
		expect(t, text, mustLoad(t, text).Node.LoopbackUsers, want)
	}
}

func TestSizesHaveRabbitMQsUnits(t *testing.T) {
	for text, want := range map[string]uint64{
		"0": 1, "123": 123, "5k": 5e3, "50MB": 50e6, "3G": 3e9, "2Gi": 2 << 30, "512MiB": 512 << 20, "1 TB": 1e12,
	} {
		expect(t, text, mustLoad(t, "disk_free_limit.absolute = "+text).Node.Watermarks.FreeDiskBytes, want)
	}
}

func TestFaultsNameTheLineAndNeverAValue(t *testing.T) {
	for text, want := range map[string]string{
		"\r\n# note\r\ndefault_pas = hunter2":       "rabbitmq.conf:3: unknown key default_pas: did you mean default_pass?",
		"listener.tcp.default = 5672":               "did you mean listeners.tcp.default?",
		"ssl_options.verfy = verify_peer":           "did you mean ssl_options.verify?",
		"some.other.thing = hunter2":                ":1: unknown key some.other.thing",
		"hunter2==":                                 ":1: unknown key",
		"default_pass hunter2":                      ":1: expected `key = value`",
		"default_pass: hunter2=":                    ":1: expected `key = value`",
		"[{rabbit, [{default_pass, hunter2}]}].":    "Erlang's format",
		"default_pass = # hunter2":                  "the value is missing",
		"default_pass = ''":                         "must not be empty",
		"default_pass = hunter2\xe9":                "not UTF-8",
		"default_pass = $(hunter2)":                 "is not set",
		"default_pass = encrypted:hunter2":          "encrypted values are not supported",
		"heartbeat = hunter2\nchannel_max = 65536":  ":2: channel_max: must be a whole number from 0 to 65535",
		`heartbeat = "5"`:                           "double quotes are part of a value",
		"proxy_protocol = yes":                      "must be false or true",
		"vm_memory_high_watermark.relative = 0,6":   "must be a number from 0 to 1",
		"vm_memory_high_watermark.relative = NaN":   "must be a number from 0 to 1",
		"disk_free_limit.absolute = 1.5GB":          "whole number of bytes",
		"disk_free_limit.absolute = 99999999999PB":  "whole number of bytes",
		"listeners.tcp.1 = :5672":                   "must be a port",
		"default_queue_type = stream":               "must be classic or quorum",
		"auth_backends.1 = ldap":                    ":1: auth_backends.1: must be internal",
		"auth_ldap.dn_lookup_bind.password=hunter2": "not supported",
		"ssl_options.password = hunter2":            "encrypted keys are not supported",
		"ssl_options.crl_check = true":              "revocation lists",
		"management.disable_basic_auth = true":      "not supported",
		"auth_mechanisms.1 = EXTERNAL":              "needs ssl_options.verify",
		"include rabbitmq.conf":                     "does one include itself?",
		"include absent.conf":                       "absent.conf",
		strings.Repeat("#", maxFileSize+1):          "is larger than",
	} {
		expectFault(t, text, want)
	}
}

func TestSurprisesAreNoticed(t *testing.T) {
	got := mustLoad(t, "default_pass = abc#def\nframe_max = 0\nauth_mechanisms.1 = ANONYMOUS\nheartbeat = 5 # fine")
	expect(t, "notices", noticedKeys(got), []string{"default_pass", "frame_max", "auth_mechanisms.1"})
	expect(t, "password", got.Node.Seed.Password, "abc")
	expect(t, "frame_max", got.Node.Limits.FrameMax, 131072)
	expect(t, "mechanisms", got.Node.Mechanisms, []string{})
}

func TestTheEnvironmentWinsAndFillsVariables(t *testing.T) {
	got, err := load(t, "default_user = file\ndefault_vhost = file\ndefault_pass = a-$(WORD)",
		environment{"RABBITMQ_DEFAULT_USER": "bob", "RABBITMQ_DEFAULT_VHOST": "v", "WORD": "#$(WORD)"})
	check(t, err)
	seed := got.Node.Seed
	expect(t, "seed", []string{seed.User, seed.VHost, seed.Password}, []string{"bob", "v", "a-#$(WORD)"})
}

func TestFoldersAndIncludesAreReadInOrder(t *testing.T) {
	folder := t.TempDir()
	writeFile(t, folder, "10-first.conf", "heartbeat = 1\nchannel_max = 1\ninclude *.more")
	writeFile(t, folder, "20-last.conf", "heartbeat = 2")
	writeFile(t, folder, "x.more", "channel_max = 3")
	writeFile(t, folder, "README", "not read")
	got, err := Load(folder, environment{}.get)
	check(t, err)
	expect(t, "limits", [2]uint16{got.Node.Limits.Heartbeat, got.Node.Limits.ChannelMax}, [2]uint16{2, 3})
}

func FuzzSettings(f *testing.F) {
	f.Add(sample(f))
	f.Add("a\\.b = '' #\r\nssl_options.ciphers.1 = x\nmanagement.ssl.ip = ::\nlog = $(A)")
	f.Fuzz(func(t *testing.T, text string) {
		if lower := strings.ToLower(text); strings.Contains(lower, "include") || strings.Contains(lower, "certfile") {
			t.Skip("it would open files")
		}
		r := reader{getenv: func(string) string { return "\x01" + secret }}
		r.parse("fuzz.conf", text)
		settings, err := r.settings()
		if err == nil {
			if strings.Contains(fmt.Sprint(settings.Notices), "\x01") || settings.Node.Limits.FrameMax < minFrameMax {
				t.Fatalf("%+v", settings)
			}
		} else if !strings.HasPrefix(err.Error(), "fuzz.conf:") || strings.Contains(err.Error(), "\x01") {
			t.Fatal(err)
		}
	})
}
