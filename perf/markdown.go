package perf

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

const generatorBoundMark = "†"

// PrintReports prints the results of earlier runs, from their JSON files, as one set of tables.
func PrintReports(out io.Writer, paths []string) (err error) {
	reports := make([]*Report, len(paths))
	for i, path := range paths {
		if reports[i], err = readReport(path); err != nil {
			return err
		}
	}
	printMarkdown(out, reports...)
	return nil
}

func printMarkdown(out io.Writer, reports ...*Report) {
	var origins, notes []string
	var rows []Row
	for _, report := range reports {
		origins = appendNew(origins, report.origin())
		notes = appendNew(notes, report.Notes...)
		rows = append(rows, report.Rows...)
	}
	fmt.Fprintln(out, strings.Join(origins, "\n"))
	for _, pinning := range []Pinning{Pinned, Unpinned} {
		section := slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return row.Pinning != pinning })
		printTable(out, fmt.Sprintf("Results, %s", pinning), resultsTable(section))
		printTable(out, fmt.Sprintf("The broker's CPU per message and anonymous memory, %s", pinning), costsTable(section))
	}

	fmt.Fprintf(out, "\nFigures are medians, and ± is half their runs' range. A ratio divides by the best peer's figure, "+
		"or by the relay's.\n%s marks a load generator so busy that the broker may be faster. "+
		"\"apart\" is Leveret with publisher, queue and consumer on different shards.\n", generatorBoundMark)
	for _, row := range rows {
		for _, note := range append(row.failures(), row.Notes...) {
			notes = appendNew(notes, fmt.Sprintf("%s, %s: %s", row.Scenario, row.Pinning, note))
		}
	}
	if len(notes) > 0 {
		fmt.Fprintf(out, "\n- %s\n", strings.Join(notes, "\n- "))
	}
}

func (r *Report) origin() string {
	origin := fmt.Sprintf("Measured on %s at %s: %s.", r.Started.Format(time.DateOnly), r.Commit, r.Machine)
	for _, name := range slices.Sorted(maps.Keys(r.Peers)) {
		origin += fmt.Sprintf(" %s is %s.", name, r.Peers[name])
	}
	return origin
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func printTable(out io.Writer, title string, t table) {
	if len(t.rows) > 0 {
		fmt.Fprintf(out, "\n### %s\n\n", title)
		t.print(out)
	}
}

func brokerNames(rows []Row) (names []string) {
	for _, role := range []Role{RoleLeveret, RoleApart, RoleRelay, RolePeer} {
		for _, row := range rows {
			for _, entry := range row.Entries {
				if entry.Role == role {
					names = appendNew(names, entry.Name)
				}
			}
		}
	}
	return names
}

func resultsTable(rows []Row) table {
	names := brokerNames(rows)
	t := table{textColumns: 3, header: slices.Concat(
		[]string{"Scenario", "Runs", "Figure"}, names, []string{"leveret ÷ peer", "apart ÷ peer", "leveret ÷ relay"})}
	for _, row := range rows {
		lead := []string{row.Scenario, row.runs()}
		for i, metric := range row.Measure.headline() {
			cells := row.cells(names, metric, func(e *Entry) string { return e.doubts(metric) })
			if i > 0 && !slices.ContainsFunc(row.Entries, func(e Entry) bool { return e.values(metric) != nil }) {
				continue
			}
			t.rows = append(t.rows, slices.Concat(lead, []string{metric.label()}, cells, []string{
				row.ratio(metric, RoleLeveret, RolePeer), row.ratio(metric, RoleApart, RolePeer), row.ratio(metric, RoleLeveret, RoleRelay),
			}))
			lead = []string{"", ""}
		}
	}
	return t
}

func costsTable(rows []Row) table {
	names := brokerNames(rows)
	t := table{textColumns: 1, header: []string{"Scenario"}}
	for _, metric := range []Metric{CPUPerMessage, Memory} {
		for _, name := range names {
			t.header = append(t.header, name+" "+strings.TrimSuffix(metric.label(), "/message"))
		}
	}
	plain := func(*Entry) string { return "" }
	for _, row := range rows {
		if slices.ContainsFunc(row.Entries, func(e Entry) bool { return e.Median[CPUPerMessage] > 0 }) {
			t.rows = append(t.rows, slices.Concat([]string{row.Scenario}, row.cells(names, CPUPerMessage, plain), row.cells(names, Memory, plain)))
		}
	}
	return t
}

func (r Row) runs() string {
	runs := 0
	for _, entry := range r.Entries {
		runs = max(runs, len(entry.Trials))
	}
	return strings.TrimSuffix(fmt.Sprintf("%d × %s", runs, r.Length), " × ")
}

func (r Row) cells(names []string, metric Metric, suffix func(*Entry) string) []string {
	cells := make([]string, len(names))
	for _, entry := range r.Entries {
		column := slices.Index(names, entry.Name)
		if value, measured := entry.Median[metric]; measured && column >= 0 {
			cells[column] = metric.format(value) + suffix(&entry)
		} else if entry.Failure != "" && column >= 0 {
			cells[column] = "failed"
		}
	}
	return cells
}

// doubts returns the spread of a figure's runs, and the mark of a busy generator.
func (e *Entry) doubts(metric Metric) (text string) {
	if values := e.values(metric); len(values) > 1 && metric != IdleCPU {
		text = fmt.Sprintf(" ±%.0f%%", 50*(slices.Max(values)-slices.Min(values))/e.Median[metric])
	}
	if slices.ContainsFunc(e.Trials, func(trial Trial) bool { return trial.GeneratorBound }) {
		text += generatorBoundMark
	}
	return text
}

func (r Row) ratio(metric Metric, of, to Role) string {
	ours, theirs := best(r.Entries, of, metric), best(r.Entries, to, metric)
	if ours == nil || theirs == nil || metric == IdleCPU { // too near zero for a ratio
		return ""
	}
	return threeDigits(ours.Median[metric]/theirs.Median[metric]) + "×"
}
