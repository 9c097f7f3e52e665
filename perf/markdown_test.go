package perf

import (
	"errors"
	"strings"
	"testing"
)

func entryOf(name string, role Role, metric Metric, values ...float64) Entry {
	entry := Entry{Name: name, Role: role}
	for _, value := range values {
		entry.record(Trial{Figures: Figures{metric: value}, GeneratorBound: role == RoleRelay}, nil)
	}
	return entry
}

func TestRatiosAreToTheBestPeerThatDidTheWork(t *testing.T) {
	lossy := entryOf("lossy", RolePeer, Rate, 9e9)
	lossy.record(Trial{}, errors.New("7 lost"))
	report := &Report{Rows: []Row{
		{Scenario: "flood", Measure: MeasureRate, Pinning: Pinned, Length: "2s", Entries: []Entry{
			entryOf("leveret", RoleLeveret, Rate, 1e6, 1.2e6, 0.8e6), entryOf("relay", RoleRelay, Rate, 2e6),
			entryOf("slow", RolePeer, Rate, 1e4), entryOf("fast", RolePeer, Rate, 25e4), lossy,
		}},
		{Scenario: "ping", Measure: MeasureLatency, Pinning: Pinned, Length: "2s", Entries: []Entry{
			entryOf("leveret", RoleLeveret, P50, 40), entryOf("slow", RolePeer, P50, 2000), entryOf("fast", RolePeer, P50, 80),
		}},
	}}
	var out strings.Builder
	printMarkdown(&out, report)
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"| Scenario | Runs | Figure | leveret | relay | slow | fast | lossy | leveret ÷ peer | leveret ÷ relay |",
		"| flood | 3 × 2s | messages/s | 1.00M ±20% | 2.00M† | 10.0k | 250k | failed | 4.00× | 0.500× |",
		"| ping | 1 × 2s | p50 | 40.0 µs | | 2.00 ms | 80.0 µs | | 0.500× | |",
		"- flood, pinned: lossy failed: 7 lost",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, out.String())
		}
	}
	wantOneLine(t, report.firstFailure(), "flood, pinned: lossy failed: 7 lost")
}
