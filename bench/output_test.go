package bench_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/HdrHistogram/hdrhistogram-go"

	"leveret.example/leveret/bench"
)

func recordedRun(t *testing.T) *bench.Result {
	t.Helper()
	config := configFor(startBroker(t).address)
	config.Name = "<script>\x1b[2J"
	config.Rate, config.Confirm, config.Interval, config.IntervalHistograms = 10_000, 100, 20*millisecond, true
	return mustPass(t, config)
}

func TestJSONHasTheDocumentedKeysAndReadsBack(t *testing.T) {
	t.Parallel()
	result := recordedRun(t)
	var text bytes.Buffer
	check(t, result.WriteJSON(&text))

	var keys map[string]any
	check(t, json.Unmarshal(text.Bytes(), &keys))
	for key, want := range map[string]float64{"sent": 1000, "received": 1000, "lost": 0, "duplicated": 0, "per_second": result.PerSecond} {
		expect[any](t, key, keys[key], want)
	}
	l := result.Latency
	for key, want := range map[string]float64{"p50": l.P50, "p90": l.P90, "p99": l.P99, "p99_9": l.P999, "max": l.Max} {
		expect[any](t, key, keys["latency_us"].(map[string]any)[key], want)
	}

	read, err := bench.ReadResult(&text)
	check(t, err)
	expect(t, "summary", read.Summary(), result.Summary())
	if _, err := bench.ReadResult(strings.NewReader("{}")); err == nil {
		t.Error("an empty object was taken for a result")
	}
}

func TestHDRFilesHoldEveryMessage(t *testing.T) {
	t.Parallel()
	result := recordedRun(t)
	var table, log bytes.Buffer
	check(t, result.Latency.WriteHGRM(&table))
	expect(t, "total in the table", strings.Contains(strings.Join(strings.Fields(table.String()), " "), "Total count = 1000]"), true)

	check(t, result.WriteIntervalLog(&log))
	counts := map[string]int64{}
	for reader := hdrhistogram.NewHistogramLogReader(&log); ; {
		histogram, err := reader.NextIntervalHistogram()
		check(t, err)
		if histogram == nil {
			break
		}
		counts[histogram.Tag()] += histogram.TotalCount()
	}
	expect(t, "deliveries", counts[""], 1000)
	expect(t, "confirms", counts["confirm"], 1000)
}

func TestReportOverlaysRunsAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	result := recordedRun(t)
	var page strings.Builder
	check(t, bench.WriteReport(&page, result, result, &bench.Result{Lost: 1}))
	for part, want := range map[string]bool{
		`<g class="run0">`: true, `<g class="run1">`: true, "Confirm latency": true, "1 lost": true, "&lt;script&gt;": true,
		"<script": false, "://": false, "NaN": false, "Inf": false, "ZgotmplZ": false, "Churn latency": false,
	} {
		expect(t, part, strings.Contains(page.String(), part), want)
	}
	expect(t, "escape in the summary", strings.Contains(result.Summary(), "\x1b"), false)
}
