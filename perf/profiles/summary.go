package profiles

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

const viewer = "go tool pprof -http=localhost:0"

// Summarise prints the top entries of each profile in a capture, and the commands that open it.
func Summarise(out io.Writer, dir string, top int) error {
	for _, k := range kinds() {
		c, err := readCosts(filepath.Join(dir, k.file()))
		if err != nil {
			return err
		}
		if c.total == 0 {
			fmt.Fprintf(out, "%s: no samples\n\n", k.name)
			continue
		}
		fmt.Fprintf(out, "%s: %s\n", k.name, c.format(c.total))
		c.printShards(out)
		fmt.Fprintf(out, "%16s %7s %7s\n", "own", "share", "in all")
		for _, function := range largest(c.own, top) {
			fmt.Fprintf(out, "%16s %7s %7s  %s\n",
				c.format(c.own[function]), c.share(c.own[function]), c.share(c.cumulative[function]), function)
		}
		fmt.Fprintln(out)
	}
	cpu := filepath.Join(dir, kinds()[0].file())
	fmt.Fprintf(out, "Flame graph:  %s %s\n", viewer, cpu)
	fmt.Fprintf(out, "By shard:     %s -tagroot=%s %s\n", viewer, shardLabel, cpu)
	fmt.Fprintf(out, "Trace:        go tool trace %s\n", filepath.Join(dir, traceFile))
	return nil
}

func (c *costs) printShards(out io.Writer) {
	if c.byShard[""] == c.total {
		return
	}
	for _, shard := range slices.Sorted(maps.Keys(c.byShard)) {
		name := "shard " + shard
		if shard == "" {
			name = "outside the shards"
		}
		fmt.Fprintf(out, "%16s %7s %7s  [%s]\n", c.format(c.byShard[shard]), c.share(c.byShard[shard]), "", name)
	}
}

// Diff prints the functions whose cost changed most. It takes two profiles or two captures' folders.
func Diff(out io.Writer, before, after string, top int) error {
	if info, err := os.Stat(before); err != nil || !info.IsDir() {
		return diffFiles(out, before, after, top)
	}
	for _, k := range kinds() {
		if err := diffFiles(out, filepath.Join(before, k.file()), filepath.Join(after, k.file()), top); err != nil {
			return err
		}
	}
	return nil
}

func diffFiles(out io.Writer, beforePath, afterPath string, top int) error {
	before, err := readCosts(beforePath)
	if err != nil {
		return err
	}
	after, err := readCosts(afterPath)
	if err != nil {
		return err
	}
	if before.measure != after.measure {
		return fmt.Errorf("%s measures %s, but %s measures %s", beforePath, before.measure.Type, afterPath, after.measure.Type)
	}
	changes := maps.Clone(after.own)
	for function, cost := range before.own {
		changes[function] -= cost
	}
	fmt.Fprintf(out, "%s: %s -> %s\n", filepath.Base(afterPath), before.format(before.total), after.format(after.total))
	changed := largest(changes, top)
	if len(changed) == 0 {
		fmt.Fprint(out, "no change\n\n")
		return nil
	}
	fmt.Fprintf(out, "%16s %16s %16s\n", "change", "before", "after")
	for _, function := range changed {
		change := after.format(changes[function])
		if changes[function] > 0 {
			change = "+" + change
		}
		fmt.Fprintf(out, "%16s %16s %16s  %s\n", change, before.format(before.own[function]), after.format(after.own[function]), function)
	}
	fmt.Fprintf(out, "Flame graph:  %s -diff_base=%s %s\n\n", viewer, beforePath, afterPath)
	return nil
}
