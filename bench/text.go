package bench

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"leveret.example/leveret/internal/amqpclient"
)

// Sliver reports whether the sample is a drain too short for its figures to mean anything.
func (s Sample) Sliver() bool { return s.Phase == Draining && s.Seconds < 0.1 }

// String returns the sample as a line of progress.
func (s Sample) String() string {
	rate := func(count int64) string { return groupedRate(perSecond(float64(count), s.Seconds)) }
	line := fmt.Sprintf("%6.1fs  sent %11s  received %11s", s.Elapsed, rate(s.Sent), rate(s.Received))
	if s.Churned > 0 {
		line += "  churned " + rate(s.Churned)
	}
	if l := s.Latency; l.Count > 0 {
		line += fmt.Sprintf("  p50 %7s  p99 %7s  max %7s", span(l.P50), span(l.P99), span(l.Max))
	}
	if l := s.ConfirmLatency; l.Count > 0 {
		line += fmt.Sprintf("  confirm p99 %7s", span(l.P99))
	}
	if events := listCounts(append(s.mishandled(), s.incidents()...), false); events != "" {
		line += "  " + events
	}
	if s.Phase != Measuring {
		line += "  (" + string(s.Phase) + ")"
	}
	return line
}

// Summary returns the result as a few lines of text.
func (r *Result) Summary() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n\n", amqpclient.Printable(r.Title()), amqpclient.Printable(r.Shape))
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, fact := range r.facts() {
		fmt.Fprintf(table, "%s\t%s\n", fact.Name, fact.Text)
	}
	table.Flush()
	if rows := r.latencyRows(); len(rows) > 0 {
		fmt.Fprintf(table, "\nlatency\t%s\n", strings.Join(latencyColumns, "\t"))
		for _, row := range rows {
			fmt.Fprintf(table, "%s\t%s\n", row.Name, strings.Join(row.Cells, "\t"))
		}
		table.Flush()
	}
	for _, notice := range r.Notices {
		fmt.Fprintf(&text, "\nNote: %s", amqpclient.Printable(notice))
	}
	return strings.TrimRight(text.String(), "\n") + "\n"
}

// Title is the run's name and its broker.
func (r *Result) Title() string {
	if r.Name == "" {
		return r.Broker
	}
	return r.Name + " on " + r.Broker
}

type fact struct{ Name, Text string }

func (r *Result) facts() []fact {
	var facts []fact
	add := func(applies bool, name, format string, args ...any) {
		if applies {
			facts = append(facts, fact{name, fmt.Sprintf(format, args...)})
		}
	}
	add(true, "rate", "%s over %.2f s", groupedRate(r.PerSecond), r.Seconds)
	if r.BytesPerSecond > 0 {
		facts[0].Text += fmt.Sprintf(", %.1f MiB/s of bodies", r.BytesPerSecond/(1<<20))
	}
	add(r.FillPerSecond > 0, "backlog", "in at %s, out at %s", groupedRate(r.FillPerSecond), groupedRate(r.DrainPerSecond))
	add(r.Churned > 0, "churn", "%s cycles, %s", grouped(r.Churned), groupedRate(r.ChurnPerSecond))
	totals := append([]namedCount{{"sent", r.Sent}, {"confirmed", r.Confirmed}, {"received", r.Received}}, r.incidents()...)
	add(r.Sent+r.Received > 0, "messages", "%s", listCounts(totals, false))
	add(r.Received+r.Lost > 0, "checks", "%s", listCounts(r.faults(), true))
	add(true, "own CPU", "%.2f of %s", r.CPU.Cores, counted(r.CPU.Available, "core"))
	return facts
}

var latencyColumns = []string{"min", "p50", "p90", "p99", "p99.9", "p99.99", "max"}

type latencyRow struct {
	Name  string
	Cells []string
}

func (r *Result) latencyRows() (rows []latencyRow) {
	for _, l := range namedLatencies(r.Latency, r.ConfirmLatency, r.ChurnLatency) {
		row := latencyRow{Name: l.name}
		for _, value := range []float64{l.Min, l.P50, l.P90, l.P99, l.P999, l.P9999, l.Max} {
			row.Cells = append(row.Cells, span(value))
		}
		rows = append(rows, row)
	}
	return rows
}

type namedLatency struct {
	name string
	Latency
}

// namedLatencies leaves out those that are empty.
func namedLatencies(delivery, confirm, churn Latency) (present []namedLatency) {
	for _, l := range []namedLatency{{"delivery", delivery}, {"confirm", confirm}, {"churn", churn}} {
		if l.Count > 0 {
			present = append(present, l)
		}
	}
	return present
}

// incidents are the counts that are no fault, but worth a mention.
func (c *Counts) incidents() []namedCount {
	return []namedCount{
		{"nacked", c.Nacked}, {"returned", c.Returned}, {"unconfirmed", c.Unconfirmed},
		{"redelivered", c.Redelivered}, {"foreign", c.Foreign}, {"reconnects", c.Reconnects},
	}
}

func listCounts(counts []namedCount, withZeros bool) string {
	var parts []string
	for _, c := range counts {
		if c.count > 0 || withZeros {
			parts = append(parts, grouped(c.count)+" "+c.name)
		}
	}
	return strings.Join(parts, ", ")
}

// grouped puts commas in a count.
func grouped(count int64) string {
	digits := strconv.FormatInt(count, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func groupedRate(rate float64) string {
	if rate > 0 && rate < 10 {
		return fmt.Sprintf("%.2g/s", rate)
	}
	return grouped(int64(math.Round(rate))) + "/s"
}

func counted[N int | int64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return grouped(int64(count)) + " " + noun + "s"
}

// span writes microseconds to three digits.
func span(microseconds float64) string {
	switch {
	case microseconds < 999.5:
		return fmt.Sprintf("%.0f µs", microseconds)
	case microseconds < 999_500:
		return fmt.Sprintf("%.3g ms", microseconds/1e3)
	case microseconds < 999_500_000:
		return fmt.Sprintf("%.3g s", microseconds/1e6)
	}
	return fmt.Sprintf("%.0f s", microseconds/1e6)
}
