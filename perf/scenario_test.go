package perf

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/perf/internal/must"
)

const sampleScenario = `description = "A sample"

[load]
size = "1KiB"
confirm = 10
warmup = "250ms"
duration = 2
`

func TestAScenarioReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := must.Get(parseScenario("s.toml", "s", []byte(sampleScenario)))
	if load := want.Load; load.Size.String() != "1024" || load.Confirm != 10 || load.Duration != bench.Duration(2*time.Second) {
		t.Fatalf("read %+v", load)
	}
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(sampleScenario, "\n", "\r\n"),
		"byte order mark": "\ufeff" + sampleScenario,
		"blank lines":     "\n" + strings.ReplaceAll(sampleScenario, "\n", "  \n\n"),
		"capitals":        strings.NewReplacer("[load]", "[LOAD]", "confirm", "Confirm").Replace(sampleScenario),
		"other units":     strings.NewReplacer(`"1KiB"`, "1024", `"250ms"`, "0.25").Replace(sampleScenario),
	} {
		if got, err := parseScenario("s.toml", "s", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestABadScenarioGivesOneLineWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                         "s.toml: description",
		`description = "x"`:                                        "needs a duration",
		sampleScenario + "prefech = 1":                             `s.toml:8: unknown key "load.prefech"`,
		sampleScenario + "[lode]":                                  `s.toml:8: unknown key "lode"`,
		sampleScenario + "prefetch 1":                              "s.toml:8: ",
		sampleScenario + `prefetch = "many"`:                       "s.toml:8: ",
		sampleScenario + `drain = "soon"`:                          `s.toml:8: "soon" is not`,
		sampleScenario + "confirm = 1":                             "confirm",
		sampleScenario + "prefetch = -1":                           "load.prefetch: -1 is not between",
		sampleScenario + "[idle]\nqueues = 1":                      `idle: needs measure = "idle"`,
		`measure = "speed"` + "\n" + sampleScenario:                `measure: "speed" is not one of`,
		"cold = true\n" + sampleScenario:                           "cold: needs",
		"relay = true\ntls = true\n" + sampleScenario:              "does not speak TLS",
		"pace = 0.5\n" + sampleScenario:                            "pace: needs",
		"beside = 'storm'\n" + sampleScenario:                      `beside: "storm" is not one of`,
		"beside = 'flood'\n" + sampleScenario:                      "beside: needs",
		"measure = 'latency'\nbeside = 'purge'\n" + sampleScenario: "background.messages",
		sampleScenario + "[background]\nconfirm = -1":              "background.confirm: -1",
		"runs = 0\n" + sampleScenario:                              "runs: 0",
		sampleScenario + `uris = ["amqp://ann:s3cret@host"]`:       "load.uris",
	} {
		_, err := parseScenario("s.toml", "s", []byte(text))
		wantOneLine(t, err, want)
	}
}

func names(scenarios []Scenario) string {
	var list []string
	for _, s := range scenarios {
		list = append(list, s.Name)
	}
	return strings.Join(list, " ")
}

func TestSelectionTakesNamesAndPaths(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.toml")
	must.Do(t, os.WriteFile(path, []byte(sampleScenario), 0o600))
	if got := names(must.Get(selectScenarios([]string{"Topic", path, "queued-10gb"}, Overrides{}, nil))); got != "topic mine queued-10gb" {
		t.Errorf("selected %s", got)
	}
	for name, want := range map[string]string{
		"tropic": `no scenario is named "tropic"`, "gone.toml": "gone.toml: no such file", "amqp://ann:s3cret@host": "--peer",
	} {
		_, err := selectScenarios([]string{name}, Overrides{}, nil)
		wantOneLine(t, err, want)
	}
}

func TestOverridesChangeOnlyWhatAScenarioUses(t *testing.T) {
	second := bench.Duration(time.Second)
	selected := must.Get(selectScenarios([]string{"small", "backlog"}, Overrides{Runs: 7, Warmup: second, Duration: second, Count: 9}, nil))
	if small := selected[0]; small.Runs != 7 || small.Load.Warmup != second || small.Load.Duration != second || small.Load.Messages != 0 {
		t.Errorf("small became %+v", small)
	}
	if backlog := selected[1].Load; backlog.Warmup != 0 || backlog.Duration != 0 || backlog.Messages != 9 {
		t.Errorf("backlog became %+v", backlog)
	}
}
